"""Finding the header and the first row of data among titles, notes and units."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import TypeAlias

from orthofit.data.cells import missing_marks, packed, shapes_of
from orthofit.data.column import Assumption
from orthofit.data.dates import date_shape
from orthofit.data.numerals import numeral
from orthofit.data.options import ReadOptions, option_fix
from orthofit.data.table import row_list
from orthofit.errors import DataError

Row: TypeAlias = Sequence[str]

HEAD_ROWS = 200
"""How many of a file's first rows decide its layout."""
_MOST_ROWS_OF_LABELS = 2


@dataclass(frozen=True)
class Layout:
    header: Row
    """Blank for a file that has none."""
    first_row: int
    assumptions: tuple[Assumption, ...]
    above: int = 0
    """How many rows that are not empty lie above the header."""
    between: int = 0
    """And between it and the data."""


def is_value(cell: str) -> bool:
    shape = shapes_of(packed([cell]))[0]
    return b"9" in shape and bool(numeral(shape) or date_shape(shape))


def filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def find_layout(name: str, head: Sequence[Row], options: ReadOptions) -> Layout:
    rows = {number: row for number, row in enumerate(head, 1) if filled(row)}
    if not rows:
        raise DataError(f"'{name}' is empty: it holds no column names and no data.")
    marks = missing_marks(options)
    numeric = _numeric_columns(list(rows.values()), marks)
    data = _first_data_row(rows, numeric, marks)
    header = options.header_row
    assumptions = []
    if header is None:
        header = _header_row(rows, data)
        assumptions += _about_header(header, rows)
    elif header and header not in rows:
        raise DataError(f"Row {header} of '{name}' is empty, so it cannot be the header. Choose another row.")
    first = options.first_row
    if first is None:
        labels = _rows_of_labels(rows, header, numeric, marks) if header else []
        first = (labels or [header])[-1] + 1
        if labels:
            message = f"The reader skipped {row_list(labels)} under the header, which held labels or units."
            fix = option_fix("Read it as data", "first_row", header + 1)
            rename = option_fix(f"Take the names from row {labels[0]}", "header_row", labels[0])
            assumptions.append(Assumption(message, "first_row", (), "note", (fix, rename)))
        elif options.header_row is None and not header:
            first = data or first
    names = rows[header] if header else [""] * Counter(map(len, rows.values())).most_common(1)[0][0]
    unread = sum(header < number < first for number in rows) + max(first - 1 - len(head), 0)
    return Layout(names, first, tuple(assumptions), sum(number < header for number in rows), unread)


def _numeric_columns(rows: Sequence[Row], marks: set[str]) -> list[int]:
    """Judged on the later rows, which are past any title."""
    later = rows[len(rows) // 2 :]
    numeric = []
    for at, cells in enumerate(zip_longest(*later[:: 1 + len(later) // 20], fillvalue="")):
        present = [cell for cell in cells if cell.strip().casefold() not in marks]
        if sum(map(is_value, present)) > len(present) / 2:
            numeric.append(at)
    return numeric


def _values_in(row: Row, numeric: Sequence[int]) -> list[str]:
    return [row[at] for at in numeric if at < len(row) and is_value(row[at])]


def _is_run_of_labels(values: Sequence[str], row: Row) -> bool:
    """Years across the top, or the 0, 1, 2 that pandas gives to unnamed columns."""
    if len(values) < 2 or not all(value.strip().isdecimal() for value in values):
        return False
    numbers = [int(value.strip()) for value in values]
    years = numbers[0] >= 1800 and numbers[-1] <= 2200 and all(a < b for a, b in pairwise(numbers))
    return years or (numbers == list(range(len(numbers))) and len(numbers) >= max(3, len(row) - 1))


def _words_in(row: Row, numeric: Sequence[int], marks: set[str]) -> int:
    cells = [row[at] for at in numeric if at < len(row)]
    return sum(cell.strip().casefold() not in marks and not is_value(cell) for cell in cells)


def _first_data_row(rows: dict[int, Row], numeric: Sequence[int], marks: set[str]) -> int | None:
    widest = max(map(filled, rows.values()))
    seen_header = False
    for number, row in rows.items():
        values = _values_in(row, numeric)
        wide = filled(row) > widest / 2
        if seen_header and values and (wide or len(values) == filled(row)):
            return number
        names_columns = _words_in(row, numeric, marks) or _is_run_of_labels(values, row)
        if wide and len(values) > len(numeric) / 2 and not names_columns:
            return number
        seen_header = seen_header or filled(row) >= max(widest - 1, 3)
    return None


def _header_row(rows: dict[int, Row], data: int | None) -> int:
    """The fullest row above the data, or 0 if nothing there could name the columns."""
    widest = max(map(filled, rows.values()))
    above = [number for number in rows if data is None or number < data]
    if data is None:
        return next(number for number in above if filled(rows[number]) > widest / 2)
    # An unnamed index column leaves the header one name short of a row of labels beneath it.
    sizes = {number: 1 + filled(rows[number][1:]) for number in above}
    fullest = [number for number in above if sizes[number] == max(sizes.values())]
    if not fullest or sizes[fullest[0]] <= filled(rows[data]) / 2:
        return 0
    # Of equally full rows, names are those that repeat least and stand in the block that touches the data.
    return min(fullest, key=lambda n: (any(k not in rows for k in range(n, above[-1])), _repeats(rows[n]) > 0.3))


def _repeats(row: Row) -> float:
    return 1 - len({cell for cell in row if cell.strip()}) / filled(row)


def _about_header(header: int, rows: dict[int, Row]) -> list[Assumption]:
    top = next(iter(rows))
    if not header:
        message = "The file seems to have no header, so its columns are named 'Column 1', 'Column 2' and so on."
        fix = option_fix(f"Take the names from row {top}", "header_row", top)
        return [Assumption(message, "header_row", (), "note", (fix,))]
    skipped = "; the rows above it were skipped" if header > top else ""
    return [Assumption(f"The column names are in row {header}{skipped}.", "header_row")]


def _stands_alone(row: Row, others: Sequence[Row]) -> bool:
    columns = [set(cells) for cells in zip_longest(*others, fillvalue="")]
    repeating = [(cell, seen) for cell, seen in zip(row, columns, strict=False) if len(seen) < len(others) / 4]
    return filled(row) == len(row) and bool(repeating) and not any(cell in seen for cell, seen in repeating)


def _rows_of_labels(rows: dict[int, Row], header: int, numeric: Sequence[int], marks: set[str]) -> list[int]:
    """Units, or a survey tool's question texts: words, and no value, where the numbers belong."""
    labels: list[int] = []
    below = [number for number in rows if number > header]
    for number in below[: _MOST_ROWS_OF_LABELS + 1]:
        row = rows[number]
        # One word may be a refusal to answer, unless the row's other cells are like none in their columns either.
        fewest = 1 if len(numeric) == 1 and _stands_alone(row, [rows[other] for other in below[3:]]) else 2
        if _values_in(row, numeric) or _words_in(row, numeric, marks) < max(fewest, len(numeric) / 2):
            return labels
        labels.append(number)
    return []
