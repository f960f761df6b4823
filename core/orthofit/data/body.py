"""Gathering the rows under a header into columns, whatever file they come from."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orthofit.arrays import Ints
from orthofit.data.cells import Piece, packed
from orthofit.data.column import Assumption, Column
from orthofit.data.layout import Layout, Row, filled, is_value
from orthofit.data.options import ReadOptions, option_fix
from orthofit.data.table import DataTable, distinct_names, row_list
from orthofit.data.typed import check_types, typed_columns
from orthofit.errors import DataError
from orthofit.work import Tick

_SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average|summe|gesamt|totaal|totale", re.IGNORECASE)
_SUBTOTAL = re.compile(r"(^| )(sub-?)?totals?:?$", re.IGNORECASE)
_NOTE = re.compile(r"[#*`(]|(source|note)s?\b|\S+\s+\S+\s+\S", re.IGNORECASE)


class Body:
    def __init__(self, name: str, layout: Layout, options: ReadOptions) -> None:
        self.name = name
        self.options = options
        self.header = list(layout.header)
        self.names, renamed = distinct_names(self.header)
        self.assumptions = [*layout.assumptions, *renamed]
        self.next_row = layout.first_row
        self._pieces: list[list[Piece]] = [[] for _ in self.header]
        self._numbers: list[Ints] = []
        self._repeated_headers: list[int] = []
        check_types(options, self.names)

    @property
    def is_complete(self) -> bool:
        return self.options.last_row is not None and self.next_row > self.options.last_row

    def add_pieces(self, pieces: Sequence[Piece], rows: int) -> None:
        """Add consecutive rows that are known to be regular."""
        self._store(pieces, np.arange(self.next_row, self.next_row + rows))
        self.next_row += rows

    def add_rows(self, rows: Sequence[Row], is_end: bool) -> None:
        numbers: Sequence[int] = range(self.next_row, self.next_row + len(rows))
        self.next_row += len(rows)
        if self.options.last_row is not None:
            rows = rows[: max(0, self.options.last_row + 1 - numbers[0])] if rows else rows
            is_end = False
        if is_end or set(map(len, rows)) != {len(self.header)} or not all(map(any, rows)) or self.header in rows:
            kept = self._data_rows(dict(zip(numbers, rows, strict=False)), is_end)
            numbers, rows = list(kept), list(kept.values())
        if rows:
            self._store([packed(cells) for cells in zip(*rows, strict=True)], np.array(numbers[: len(rows)], np.intp))

    def _store(self, pieces: Sequence[Piece], numbers: Ints) -> None:
        for column, piece in zip(self._pieces, pieces, strict=True):
            column.append(piece)
        self._numbers.append(numbers)

    def _data_rows(self, rows: dict[int, Row], is_end: bool) -> dict[int, Row]:
        rows = {number: row for number, row in rows.items() if "".join(row).strip()}
        for number in [number for number, row in rows.items() if row == self.header]:
            # A row of data can look like a header made of numbers.
            if not all(map(is_value, filter(None, self.header))):
                self._repeated_headers.append(number)
                del rows[number]
        if is_end:
            self._drop_footer(rows)
        last = next(reversed(rows), None) if is_end else None
        width = len(self.header)
        return {n: row if len(row) == width else self._fitted(n, row, n == last) for n, row in rows.items()}

    def _drop_footer(self, rows: dict[int, Row]) -> None:
        """Notes and totals under the table."""
        footer: list[int] = []
        numbers = list(rows)
        width = len(self.header)
        while numbers and width > 1:
            number = numbers.pop()
            row = rows[number]
            label = next(filter(None, map(str.strip, row)))
            sparse = filled(row) <= max(1, width // 3) and not any(map(is_value, row))
            set_apart = any(above not in rows for above in range(number - 3, number)) and len(numbers) > 3
            summary = _SUMMARY.fullmatch(label.rstrip(":")) and not any(label in rows[n] for n in numbers)
            if not (summary or (sparse and (set_apart or _NOTE.match(label)))):
                break
            footer.insert(0, number)
        if footer:
            self._note_footer(footer, f"notes or totals ('{' '.join(rows[footer[0]]).strip()[:40]}')")
        for number in footer:
            del rows[number]

    def _note_footer(self, numbers: Sequence[int], content: str) -> None:
        message = f"At the end of the file, {row_list(numbers)} held {content} and was skipped."
        fix = option_fix("Read it as data", "last_row", numbers[-1])
        self.assumptions.append(Assumption(message, "last_row", (), "note", (fix,)))

    def _fitted(self, number: int, row: Row, is_last: bool) -> Row:
        width = len(self.header)
        counts = f"it has {len(row):,} cells where the header has {width:,}"
        if filled(row[width:]):
            raise DataError(
                f"Row {number} of '{self.name}' is too long: {counts}. A cell may hold the separator without "
                "quotes around it. Correct the row, or set the separator and header row."
            )
        if (not filled(self.header[len(row) :]) and filled(self.header)) or len(row) > width:
            return [*row, *[""] * width][:width]
        if self.options.short_rows == "pad":
            return [*row, *[""] * (width - len(row))]
        if is_last:
            raise DataError(
                f"'{self.name}' seems to be cut short in its last row, row {number}: {counts}. "
                "Export or download it again, or set the last row to read.",
                [option_fix("Leave out the last row", "last_row", number - 1)],
            )
        raise DataError(
            f"Row {number} of '{self.name}' is too short: {counts}, so values may be in the wrong columns. "
            "Correct the row, or set short rows to be padded with missing values.",
            [option_fix("Pad short rows with missing values", "short_rows", "pad")],
        )

    def table(self, delimiter: str | None, tick: Tick) -> DataTable:
        if not self._numbers:
            raise DataError(f"'{self.name}' has a header but no rows of data under it.")
        if self._repeated_headers:
            message = f"The header appears again in {row_list(self._repeated_headers)}, which was skipped."
            self.assumptions.append(Assumption(message, "header_row", (), "note"))
        typed = typed_columns(self.names, self._pieces, self.options, delimiter, tick)
        columns = [
            column
            for column, header in zip(typed, self.header, strict=True)
            if header.strip() or column.obstacles or not column.missing.all()
        ]
        numbers = np.concatenate(self._numbers)
        if self.options.last_row is None and _ends_in_totals(columns):
            self._note_footer([int(numbers[-1])], "the sums of the rows above")
            columns, numbers = [_without_last(column) for column in columns], numbers[:-1]
        return DataTable(self.name, tuple(columns), numbers, (*self.assumptions, *_subtotals(columns, numbers)))


def _subtotals(columns: Sequence[Column], numbers: Ints) -> list[Assumption]:
    """Totals among the rows cannot be told from data for certain, so they stay, with a warning."""
    for column in columns[:3]:
        codes = [at for at, level in enumerate(column.levels[:20_000]) if _SUBTOTAL.search(level)]
        if codes and 0 < len(rows := numbers[np.isin(column.values, codes)]) < len(numbers) / 2:
            message = (
                f"'{column.name}' is '{column.levels[codes[0]]}' or the like in {row_list(rows.tolist())}, "
                "read as data. Totals of other rows must be filtered out."
            )
            return [Assumption(message, "last_row", (), "warning")]
    return []


def _ends_in_totals(columns: Sequence[Column]) -> bool:
    """A row of sums with no label, or one in a language that we do not know."""
    totals = 0
    for column in columns:
        last, above = column.values[-1], column.values[:-1]
        if column.kind == "number" and last and not np.isnan(last):
            with np.errstate(over="ignore", invalid="ignore"):
                if np.count_nonzero(np.nan_to_num(above)) < 5 or not abs(np.nansum(above) - last) <= 1e-6 * abs(last):
                    return False
            totals += 1
    return totals >= 2


def _without_last(column: Column) -> Column:
    last = len(column.values) - 1
    obstacles = tuple(
        replace(obstacle, cells={at: text for at, text in obstacle.cells.items() if at != last})
        if obstacle.cells
        else obstacle
        for obstacle in column.obstacles
    )
    shorter = replace(column, values=column.values[:-1], obstacles=obstacles)
    return shorter.as_category() if column.kind == "category" else shorter
