"""The manual as one piece of HTML: its frame, its contents, and a template for each page of docs/."""

from collections.abc import Iterator
from html import escape

from orthofit_app.site.downloads import Files
from orthofit_app.site.markdown import Page, address, parser, plain_text, render
from orthofit_app.site.shell import DOCS, PUBLIC, fill

HOME = "README.md"
"""The first page. Its lists of links, under their headings, are the table of contents."""


def manual_sources() -> Files:
    """Everything that the manual is made from."""
    paths = sorted(path for path in DOCS.rglob("*") if path.suffix in (".md", ".svg"))
    frame = {name: (PUBLIC / name).read_bytes() for name in ["manual.html", "manual.css"]}
    return frame | {path.relative_to(DOCS).as_posix(): path.read_bytes() for path in paths}


def manual_html(sources: Files) -> str:
    pages = {path: render(path, sources) for path in sources if path.endswith(".md")}
    return fill(
        "manual.html",
        css=sources["manual.css"].decode(),
        contents="".join(_contents(sources[HOME].decode(), pages)),
        pages="".join(
            f'<template data-page="{path.removesuffix(".md")}">{page.html}</template>' for path, page in pages.items()
        ),
    )


def _contents(home: str, pages: dict[str, Page]) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    tokens, title = parser().parse(home), ""
    for place, token in enumerate(tokens):
        if token.type == "heading_open":
            title = plain_text(tokens[place + 1])
        elif token.type == "list_item_open":
            item = tokens[place + 2].children or []  # A link's opening, and then its text.
            if item and (path := str(item[0].attrs.get("href"))) in pages:
                groups.setdefault(title, []).append(_entry(path, item[1].content, pages[path]))
    for title, entries in groups.items():
        yield f"<p>{escape(title)}</p><ul>{''.join(entries)}</ul>"


def _entry(path: str, title: str, page: Page) -> str:
    sections = (each for each in page.headings if each.level == 2)
    inner = "".join(f'<li><a href="{address(path, each.anchor)}">{escape(each.text)}</a></li>' for each in sections)
    return f'<li><a href="{address(path)}">{escape(title)}</a>{inner and f"<ul>{inner}</ul>"}</li>'
