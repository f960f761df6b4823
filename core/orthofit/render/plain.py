"""Tables as aligned text, GitHub-flavoured Markdown and CSV."""

import csv
import io
import math
import re
import textwrap
from collections.abc import Callable

from orthofit.render.table import Align, Cell, Table, shown
from orthofit.render.text import clean, terminal_width

_MARKDOWN_SPECIAL = re.compile(
    r"[\\`*_|&~$#@>^]"
    r"|<(?!\d)|\[(?![-\d])|(?<=\])[(\[:]"  # tags and links, but not "<0.001" or "[1.2, 3.4]"
    r"|:(?=\S)|(?<=www)\.",  # bare addresses and emoji codes
    re.IGNORECASE,
)
_MARKDOWN_LIST_MARKER = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+]))")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def _padded(text: str, width: int, align: Align) -> str:
    spare = width - terminal_width(text)
    before = {"left": 0, "center": spare // 2, "right": spare}[align]
    return " " * before + text + " " * (spare - before)


def _grid(table: Table, write: Callable[[str], str]) -> list[list[str]]:
    """The header and the rows, with each column padded to one width."""
    rows = [[write(shown(cell)) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(3, *map(terminal_width, column)) for column in zip(*rows, strict=True)]
    aligns = [column.align for column in table.columns]
    return [list(map(_padded, row, widths, aligns)) for row in rows]


def table_text(table: Table) -> str:
    header, *rows = ["  ".join(row) for row in _grid(table, clean)]
    width = terminal_width(header)
    lines = [clean(table.caption)] if table.caption else []
    lines += ["=" * width, header, "-" * width]
    for index, row in enumerate(rows):
        lines += ["-" * width, row] if index and index in table.rules else [row]
    lines.append("=" * width)
    lines += [textwrap.fill(clean(note), max(width, 72)) for note in table.notes]
    return "".join(line.rstrip() + "\n" for line in lines)


def _markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", clean(text))


def table_markdown(table: Table) -> str:
    header, *rows = _grid(table, _markdown)
    delimiters = [
        ("-" if column.align == "right" else ":")
        + "-" * (terminal_width(title) - 2)
        + ("-" if column.align == "left" else ":")
        for column, title in zip(table.columns, header, strict=True)
    ]
    caption = _markdown(table.caption)
    blocks = [
        caption and f"**{caption}**",
        "\n".join(f"| {' | '.join(row)} |" for row in (header, delimiters, *rows)),
        *(_MARKDOWN_LIST_MARKER.sub(r"\1\\", _markdown(note)) for note in table.notes),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    text = clean(text)
    return "'" + text if text.startswith(_FORMULA_STARTS) else text


def _csv_field(cell: Cell) -> str | float:
    if isinstance(cell, str):
        return spreadsheet_text(cell)
    if isinstance(cell.value, tuple):
        return str([float(end) for end in cell.value])
    return "" if math.isnan(cell.value) else cell.value


def table_csv(table: Table) -> str:
    """The header and the rows at full precision, without caption or notes."""
    out = io.StringIO()
    # Quoted text stays whole in a spreadsheet that splits on semicolons.
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(_csv_field, row) for row in (table.header, *table.rows))
    return out.getvalue()
