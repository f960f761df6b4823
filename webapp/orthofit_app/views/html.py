"""The one way in which the page makes HTML. Text is escaped unless it is already Markup."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from markupsafe import Markup, escape

Content: TypeAlias = "str | Iterable[Content] | Literal[False] | None"

_VOID = {"input", "br"}


def h(tag: str, /, *children: Content, **attributes: object) -> Markup:
    """An element. The tag may carry classes, as in "p.hint"; `aria_label` and `for_` become `aria-label` and `for`."""
    name, *classes = tag.split(".")
    written = f' class="{" ".join(classes).strip()}"' if any(classes) else ""
    for key, value in attributes.items():
        if value is not None and value is not False:
            written += f' {key.rstrip("_").replace("_", "-")}="{"" if value is True else escape(value)}"'
    return Markup(f"<{name}{written}>" if name in _VOID else f"<{name}{written}>{_text(children)}</{name}>")


def join(*children: Content) -> Markup:
    return Markup(_text(children))


def _text(children: Iterable[Content]) -> str:
    return "".join([escape(child) if isinstance(child, str) else _text(child) for child in children if child])


def link(tag: str, fragment: str, *children: Content, **attributes: object) -> Markup:
    """To an address within the app. Browsers ignore the space; without it, Panel would look for such an element."""
    return h(tag, children, href=f" #{fragment}", **attributes)
