"""How a view is built: Panel components are made once, and their parameters then follow the store.

A view is a function from a `Scope` to a Panel object. Wherever a scope's methods take a component's parameter, a
function of no arguments may stand for the value, and is called again after each change to the store:

    ui.button("Estimate", estimate, disabled=lambda: not ui.store.complete)

`when=` hides a component. `ui.when` and `ui.each` also put off building it until it is wanted, and leave it alone
while it is not, which is what keeps the page quick.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from importlib.resources import files
from typing import Any, TypeAlias, TypeVar

import panel as pn
import param

from orthofit.render.html import TABLE_CSS
from orthofit_app.components import Box, Group, Notice, Notices
from orthofit_app.session import Session
from orthofit_app.views.html import Content, join

Key = TypeVar("Key", bound=Hashable)
View: TypeAlias = Any
"""Anything that Panel can show."""
Text: TypeAlias = str | Callable[[], str]
Condition: TypeAlias = Callable[[], object]

_STYLES = ("app.css", "learn.css")


class Visit:
    """What all the scopes of one page share."""

    def __init__(self, session: Session) -> None:
        self.session = session
        styles = (files(__package__).joinpath(name).read_text("utf-8") for name in _STYLES)
        self.stylesheet = "".join([TABLE_CSS, *styles])
        self.is_drawing = False
        self.chart_width = 720 if session.store.page.width() > 600 else 340


class Scope(param.Parameterized):
    redraw = param.Event()

    def __init__(self, visit: Visit, form: Any = None) -> None:
        """Fields are made from `form`, which is the workbench's unless another is given."""
        super().__init__()
        self.visit, self.store, self.form = visit, visit.session.store, form or visit.session.form

    def draw(self, *_: object) -> None:
        was_drawing, self.visit.is_drawing = self.visit.is_drawing, True
        try:
            self.param.trigger("redraw")
        finally:
            self.visit.is_drawing = was_drawing

    def inner(self, condition: Condition, form: Any = None) -> "Scope":
        """A scope that follows the store only while the condition holds."""
        scope = Scope(self.visit, form or self.form)
        self.param.watch(lambda _: scope.draw() if condition() else None, "redraw")
        return scope

    def make(self, kind: Callable[..., View], css: Text = "", when: Condition | None = None, **parameters: Any) -> View:
        """Any Panel component, with the app's styles."""

        def current() -> dict[str, Any]:
            classes = ["part", *["box"] * (kind is Box), *(css() if callable(css) else css).split()]
            # Not `visible`, which any rule that sets the display of these classes would override.
            if when and not when():
                return {"css_classes": [*classes, "gone"]}
            return {"css_classes": classes} | {name: read() for name, read in live.items()}

        def follow(_: object) -> None:
            if changes := {name: value for name, value in current().items() if value != getattr(component, name)}:
                component.param.update(changes)

        live = {name: value for name, value in parameters.items() if callable(value)}
        fixed = {name: value for name, value in parameters.items() if name not in live}
        component = kind(margin=0, stylesheets=[self.visit.stylesheet], **fixed, **current())
        if live or when or callable(css):
            self.param.watch(follow, "redraw")
        return component

    def input(
        self, kind: Callable[..., View], read: Callable[[], Any], write: Callable[[Any], object], **more: Any
    ) -> View:
        """A widget for something that is no parameter. It shows `read()`, and gives `write` what the person enters."""
        task = None

        def entered(event: Any) -> None:
            nonlocal task
            if not self.visit.is_drawing:
                task = self.store.act(write, event.new)

        widget: View = self.make(kind, value=lambda: widget.value if task and not task.done() else read(), **more)
        widget.param.watch(entered, "value")
        return widget

    def select(
        self,
        label: Text,
        choices: Callable[[], Mapping[str, str]],
        read: Callable[[], str],
        write: Callable[[str], object],
        **more: Any,
    ) -> View:
        """`choices` gives the text of each value. A value in force that is not among them is added."""

        def options() -> dict[str, str]:
            texts = dict(choices())
            return {
                text: value
                for value, text in (
                    {read(): f"{read()} (not available)"} | texts if read() not in texts else texts
                ).items()
            }

        return self.input(pn.widgets.Select, read, write, label=label, options=options, width=None, **more)

    def button(self, label: Text, deed: Callable[[], object] | None, css: Text = "", **more: Any) -> View:
        button = self.make(pn.widgets.Button, css, label=label, **more)
        if deed:
            button.on_click(lambda _: self.store.act(deed))
        return button

    def file_button(self, label: str, css: str = "", **more: Any) -> View:
        """The page itself opens the file dialog for a button of this class."""
        return self.button(label, None, f"opens-file {css}", **more)

    def html(self, content: "Content | Callable[[], Content]", css: Text = "", when: Condition | None = None) -> View:
        """Plain strings are escaped. While there is nothing to show, the pane takes no room."""
        if not callable(content):
            return self.make(pn.pane.HTML, css, when, object=str(join(content)), disable_math=True)
        text = ""

        def has_text() -> bool:
            nonlocal text
            text = str(join(content())) if not when or when() else ""
            return bool(text)

        return self.make(pn.pane.HTML, css, has_text, object=lambda: text, disable_math=True)

    def notices(self, listed: Callable[[], Iterable[Notice | None]], css: Text = "") -> View:
        shown: list[Notice] = []

        def items() -> list[dict[str, Any]]:
            shown[:] = filter(None, listed())
            return Notices.items_of(shown)

        def pressed(event: Any) -> None:
            offers = (offer for each in shown for offer in each.offers if [each.html, offer.label] == event.data)
            if offer := next(offers, None):
                self.store.act(offer.deed)

        component = self.make(Notices, css, items=items)
        component.on_msg(pressed)
        return component

    def box(self, *children: View, css: Text = "", when: Condition | None = None) -> View:
        """A column, unless its classes lay it out otherwise."""
        return self.make(Box, css, when, objects=list(children))

    def when(self, condition: Condition, build: Callable[["Scope"], Iterable[View]], css: Text = "") -> View:
        """A box whose contents are built when the condition first holds, and follow the store only while it does."""
        scope, children = self.inner(condition), list[View]()

        def contents() -> list[View]:
            children[:] = children or build(scope)
            return list(children)

        return self.make(Box, css, condition, objects=contents)

    def each(self, keys: Callable[[], Iterable[Key]], build: Callable[["Scope", Key], View], css: Text = "") -> View:
        """A box with a view for each key. One that leaves is kept for its return."""
        wanted: list[Key] = []
        made: dict[Key, tuple[Scope, View]] = {}

        def any_wanted() -> bool:
            wanted[:] = keys()
            return bool(wanted)

        def contents() -> list[View]:
            for key in wanted:
                if key in made:
                    made[key][0].draw()
                else:
                    scope = Scope(self.visit, self.form)
                    made[key] = scope, build(scope, key)
            return [made[key][1] for key in wanted]

        return self.make(Box, css, any_wanted, objects=contents)

    def group(
        self, title: Text, build: Callable[["Scope"], Iterable[View]], note: Text = "", when: Condition | None = None
    ) -> View:
        """Folded until the person opens it."""
        group: View = None
        body = self.when(lambda: group is not None and group.open and (not when or when()), build, "group-body")
        group = self.make(lambda **given: Group(body=body, **given), "group", when, title=title, note=note)
        group.param.watch(lambda _: self.store.changed(), "open")
        return group
