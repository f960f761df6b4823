"""The formats that tables and documents can be saved in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from orthofit.render.document import Document
from orthofit.render.html import document_html, table_html, table_word
from orthofit.render.latex import document_latex, table_latex
from orthofit.render.plain import table_csv, table_markdown, table_text
from orthofit.render.table import Table
from orthofit.render.typst import document_typst, table_typst

Subject = TypeVar("Subject", Table, Document)


@dataclass(frozen=True)
class Format(Generic[Subject]):
    label: str
    suffix: str
    mime: str
    render: Callable[[Subject], str]


TABLE_FORMATS: dict[str, Format[Table]] = {
    "text": Format("Text", ".txt", "text/plain", table_text),
    "markdown": Format("Markdown", ".md", "text/markdown", table_markdown),
    "latex": Format("LaTeX", ".tex", "application/x-tex", table_latex),
    "typst": Format("Typst", ".typ", "text/plain", table_typst),
    "csv": Format("CSV", ".csv", "text/csv", table_csv),
    "html": Format("HTML", ".html", "text/html", table_html),
    "word": Format("Word", ".html", "text/html", table_word),
}
DOCUMENT_FORMATS: dict[str, Format[Document]] = {
    "html": Format("HTML", ".html", "text/html", document_html),
    "typst": Format("Typst", ".typ", "text/plain", document_typst),
    "latex": Format("LaTeX", ".tex", "application/x-tex", document_latex),
}
