"""The Panel pieces that every view is made of."""

from collections.abc import Callable

import panel as pn

from orthofit.render.html import TABLE_CSS
from orthofit_app.state.store import Store
from orthofit_app.views.html import Content, join


class Region(pn.viewable.Viewer):  # type: ignore[misc]
    """One reused pane that shows a function of the store, and is blank while another view is open."""

    def __init__(
        self, store: Store, draw: Callable[[Store], Content], css: str = "", view: str = "", stylesheet: str = ""
    ) -> None:
        super().__init__()
        self._store, self._draw, self._view = store, draw, view
        self._pane = pn.pane.HTML(
            margin=0, disable_math=True, css_classes=["region", *css.split()], stylesheets=[TABLE_CSS + stylesheet]
        )
        self.redraw()
        store.watchers.append(self.redraw)

    def redraw(self) -> None:
        self._pane.object = str(join(self._view in ("", self._store.view) and self._draw(self._store)))

    def __panel__(self) -> object:
        return self._pane


def stack(*viewables: object, css: str = "", stylesheet: str = "") -> pn.Column:
    sheets = [stylesheet] if stylesheet else []
    return pn.Column(*viewables, margin=0, css_classes=["stack", *css.split()], stylesheets=sheets)
