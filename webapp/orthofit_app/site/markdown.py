"""One page of the manual, from the Markdown that GitHub shows to the HTML that the site does."""

import posixpath
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from html import escape
from typing import TYPE_CHECKING

from orthofit_app.site.downloads import Files, wheel
from orthofit_app.site.tools import BuildError

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_APP_ADDRESS = re.compile(r"#(example|lesson|learn)=[\w-]+")
_LONG_CELL = 70
"""A table with a longer cell is prose, which a phone shows row by row. Others scroll sideways."""


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    anchor: str


@dataclass(frozen=True)
class Page:
    html: str
    headings: list[Heading]


@cache
def parser() -> "MarkdownIt":
    """Imported from the wheels that the site pins for Panel, so that nothing has to be installed."""
    usual = sys.path[:]
    sys.path[:0] = [str(wheel(name)) for name in ["markdown_it_py", "mdurl"]]
    try:
        from markdown_it import MarkdownIt
    finally:
        sys.path[:] = usual
    return MarkdownIt("commonmark").enable("table")


def address(path: str, anchor: str = "") -> str:
    """Where the site shows a page of docs/, such as "#manual=data:limits"."""
    return f"#manual={path.removesuffix('.md')}" + f":{anchor}" * bool(anchor)


def plain_text(inline: "Token") -> str:
    return "".join(each.content for each in inline.children or () if each.type in ("text", "code_inline"))


def render(path: str, sources: Files) -> Page:
    """`path` is the page's name among `sources`, which also hold the pages and pictures that it refers to."""
    tokens = parser().parse(sources[path].decode())
    headings = list(_anchored(tokens))
    _label_cells(tokens)
    for token in tokens:
        _rewrite_inline(token.children or [], path, sources)
    html = parser().renderer.render(tokens, parser().options, {})
    html = re.sub(r"<!--.*?-->", "", html, flags=re.DOTALL)
    # Whatever may scroll sideways has to be reachable by keyboard.
    html = html.replace("<table", '<div class="manual-table" tabindex="0"><table').replace("</table>", "</table></div>")
    return Page(html.replace("<pre>", '<pre tabindex="0">'), headings)


def _anchored(tokens: list["Token"]) -> Iterator[Heading]:
    """Anchors follow GitHub's rule, so that one link serves in both places. As ids, they would clash with the app's."""
    slugs: list[str] = []
    for place, token in enumerate(tokens):
        if token.type == "heading_open":
            text = plain_text(tokens[place + 1])
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            anchor = slug + f"-{slugs.count(slug)}" * (slug in slugs)
            slugs.append(slug)
            token.attrs.update({"data-anchor": anchor, "tabindex": "-1"})
            yield Heading(int(token.tag[1]), text, anchor)


def _label_cells(tokens: list["Token"]) -> None:
    """Give each cell its column's heading, for when rows are shown one by one."""
    heads: list[str] = []
    column = 0
    for place, token in enumerate(tokens):
        if token.type == "table_open":
            table, heads, column = token, [], 0
        elif token.type == "th_open":
            heads.append(plain_text(tokens[place + 1]))
        elif token.type == "td_open":
            token.attrSet("data-label", heads[column % len(heads)])
            column += 1
            if len(plain_text(tokens[place + 1])) > _LONG_CELL:
                table.attrSet("class", "manual-prose")


def _rewrite_inline(tokens: list["Token"], path: str, sources: Files) -> None:
    def beside(name: str) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) if name else path

    for place, token in enumerate(tokens):
        if token.type == "code_inline" and _APP_ADDRESS.fullmatch(token.content):
            _make_html(token, f'<a href="{token.content}"><code>{token.content}</code></a>')
        elif token.type == "image":
            _make_html(token, _picture(beside(str(token.attrs["src"])), token.content, sources))
        elif token.type == "link_open" and re.match("https?:", str(token.attrs["href"])):
            token.attrs.update({"target": "_blank", "rel": "noopener"})
        elif token.type == "link_open":
            name, _, anchor = str(token.attrs["href"]).partition("#")
            if beside(name) in sources:
                token.attrSet("href", address(beside(name), anchor))
            else:  # The site does not carry the rest of the repository.
                end = next(each for each in tokens[place:] if each.type == "link_close")
                _make_html(token, "")
                _make_html(end, f" (<code>{escape(posixpath.normpath(f'docs/{beside(name)}'))}</code> in the source)")


def _make_html(token: "Token", html: str) -> None:
    token.type, token.content = "html_inline", html


def _picture(name: str, description: str, sources: Files) -> str:
    """Inline, so that it takes the theme's colours."""
    if name not in sources:
        raise BuildError(f"The manual shows docs/{name}, which is missing or is not an SVG file.")
    svg = sources[name].decode().replace("<svg ", f'<svg aria-label="{escape(description)}" ', 1)
    return f'<span class="manual-picture">{svg}</span>'
