"""Gathering the rows under a header into columns, whatever file they come from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from orthofit.arrays import Ints
from orthofit.data.cells import Piece, packed
from orthofit.data.column import Assumption, Column
from orthofit.data.options import ReadOptions, option_fix
from orthofit.data.table import DataTable, LedgerEntry, distinct_names, row_list
from orthofit.data.type_inference import check_types, typed_columns
from orthofit.errors import DataError, counted
from orthofit.io.footers import computed_rows, footer_rows, subtotals
from orthofit.io.layout import HEAD_ROWS, Layout, Row, filled, find_layout, is_value
from orthofit.work import Progress, Tick

AFTER_LAST = "After the last row to read"
_CHUNK_ROWS = 4000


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
        self.skipped = Counter({"Above the header": layout.above, "Between the header and the data": layout.between})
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
            wanted = max(0, self.options.last_row + 1 - numbers[0]) if rows else 0
            self.skipped[AFTER_LAST] += sum(bool(filled(row)) for row in rows[wanted:])
            rows = rows[:wanted]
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
        for number in [n for n, row in rows.items() if row[0].startswith("# ") and len(row) != len(self.header)]:
            self.skipped["Comments"] += 1
            del rows[number]
        if is_end:
            self._drop_footer(rows)
        last = next(reversed(rows), None) if is_end else None
        width = len(self.header)
        return {n: row if len(row) == width else self._fitted(n, row, n == last) for n, row in rows.items()}

    def _drop_footer(self, rows: dict[int, Row]) -> None:
        """Notes and totals under the table."""
        footer = footer_rows(rows, len(self.header))
        if footer:
            self._note_footer(footer, f"notes or summaries ('{' '.join(rows[footer[0]]).strip()[:40]}')")
        for number in footer:
            del rows[number]

    def _note_footer(self, numbers: Sequence[int], content: str) -> None:
        message = f"The reader skipped {row_list(numbers)} at the end of the file, which held {content}."
        fix = option_fix("Read it as data", "last_row", numbers[-1])
        self.assumptions.append(Assumption(message, "last_row", (), "note", (fix,), quotes_cells=True))
        self.skipped["Notes or summaries under the table"] += len(numbers)

    def _fitted(self, number: int, row: Row, is_last: bool) -> Row:
        width = len(self.header)
        counts = f"it has {counted(len(row), 'cell')} where the header has {width:,}"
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
            self.skipped["Repeats of the header"] = len(self._repeated_headers)
        typed = typed_columns(self.names, self._pieces, self.options, delimiter, tick)
        columns = [
            column
            for column, header in zip(typed, self.header, strict=True)
            if header.strip() or column.obstacles or not column.missing.all()
        ]
        numbers = np.concatenate(self._numbers)
        if self.options.last_row is None and (count := computed_rows(columns)):
            self._note_footer(numbers[-count:].tolist(), "sums, means or spreads of the rows above")
            columns, numbers = [_without_last(column, count) for column in columns], numbers[:-count]
        skipped = tuple(LedgerEntry(reason, count) for reason, count in self.skipped.items() if count)
        notes = (*self.assumptions, *subtotals(columns, numbers))
        return DataTable(self.name, tuple(columns), numbers, notes, skipped=skipped)


def table_of_rows(
    rows: Iterator[list[str]], height: int, name: str, options: ReadOptions, progress: Progress
) -> DataTable:
    """From cells that are already apart, such as a sheet's. They are understood exactly as a CSV file's are."""
    head = list(islice(rows, HEAD_ROWS + min(options.header_row or 0, height)))
    layout = find_layout(name, head, options)
    body = Body(name, layout, options)
    rows = islice(chain(head, rows), min(layout.first_row - 1, height + 1), None)
    chunk = list(islice(rows, _CHUNK_ROWS))
    while following := list(islice(rows, _CHUNK_ROWS)):
        if len(following) < _CHUNK_ROWS:
            chunk += following
            break
        body.add_rows(chunk, is_end=False)
        chunk = following
        progress(0.7 * body.next_row / (height + 1), "Reading rows")
    body.add_rows(chunk, is_end=True)
    return body.table(None, lambda share: progress(0.7 + 0.3 * share, "Reading values"))


def _without_last(column: Column, count: int) -> Column:
    kept = len(column.values) - count
    obstacles = tuple(
        replace(obstacle, cells={at: text for at, text in obstacle.cells.items() if at < kept})
        if obstacle.cells
        else obstacle
        for obstacle in column.obstacles
    )
    shorter = replace(column, values=column.values[:kept], obstacles=obstacles)
    return shorter.as_category() if column.kind == "category" else shorter
