"""Fitting a table on paper: long text is wrapped, and columns that still do not fit are carried over."""

from collections.abc import Callable
from dataclasses import replace

from orthofit.render.numbers import Number
from orthofit.render.table import Cell, Column, Table, shown
from orthofit.render.text import clean, em_width, wrap

_ROOM = 52.0  # ems of small type across a page
_GAP = 1.2
_TEXT_WIDTHS = (40.0, 30.0, 22.0, 16.0, 12.0)
_SERIF = 0.88  # book faces are narrower than `em_width` supposes


def _widths(table: Table) -> list[float]:
    by_column = zip(table.header, *table.rows, strict=True)
    return [_SERIF * max(em_width(shown(cell)) for cell in column) + _GAP for column in by_column]


def starred_columns(table: Table) -> list[bool]:
    """Stars hang to the right of the digits, so these columns need a wider gap after them."""
    by_column = zip(table.header, *table.rows, strict=True)
    return [any(isinstance(cell, Number) and cell.text.endswith("*") for cell in cells) for cells in by_column]


def paper_width(table: Table) -> float:
    return sum(_widths(table))


def notes_width(table: Table) -> float:
    return max(paper_width(table), 22)


def _rewritten(table: Table, text: Callable[[str], str], title: Callable[[str], str]) -> Table:
    def rewrite(cell: Cell) -> Cell:
        return text(cell) if isinstance(cell, str) else cell

    return replace(
        table,
        columns=tuple(Column(title(column.title), column.align) for column in table.columns),
        rows=tuple(tuple(map(rewrite, row)) for row in table.rows),
    )


def _wrapped(table: Table, room: float) -> Table:
    def title(text: str) -> str:
        longest_word = max(map(em_width, text.split()), default=0)
        return wrap(text, min(room, max(room / 2, longest_word)))

    return _rewritten(table, lambda text: wrap(text, room), title)


def panels(table: Table, spell: Callable[[str], str] = clean) -> list[Table]:
    """Tables that each fit across a page, and repeat the first column. Their text may hold line breaks."""
    spelt = _rewritten(table, spell, spell)
    for room in _TEXT_WIDTHS:
        fitted = _wrapped(spelt, room)
        if paper_width(fitted) <= _ROOM:
            return [fitted]
    widths = _widths(fitted)
    groups = [[0]]
    for index in range(1, len(widths)):
        if len(groups[-1]) > 1 and sum(widths[i] for i in groups[-1]) + widths[index] > _ROOM:
            groups.append([0])
        groups[-1].append(index)
    return [
        replace(
            fitted,
            columns=tuple(fitted.columns[i] for i in group),
            rows=tuple(tuple(row[i] for i in group) for row in fitted.rows),
            notes=table.notes if group is groups[-1] else (),
        )
        for group in groups
    ]


def pages(table: Table, most_lines: int = 36) -> list[Table]:
    """A panel cut into pieces that each fit down a page."""
    starts, lines = [0], 0
    for index, row in enumerate(table.rows):
        height = 1 + max(shown(cell).count("\n") for cell in row)
        # A row with no name, such as a standard error, stays with the one above if it can.
        if index and lines + height > most_lines + 2 * (row[0] == ""):
            starts.append(index)
            lines = 0
        lines += height
    return [
        replace(
            table,
            rows=table.rows[start:stop],
            rules=tuple(rule - start for rule in table.rules),
            notes=table.notes if stop is None else (),
        )
        for start, stop in zip(starts, [*starts[1:], None], strict=True)
    ]
