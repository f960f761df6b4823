"""CSV and its relatives, read a chunk at a time."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, pairwise

from orthofit.data.column import Assumption
from orthofit.data.options import Limits, ReadOptions, option_fix
from orthofit.data.table import DataTable
from orthofit.data.type_inference import TextNeededError
from orthofit.errors import DataError
from orthofit.io.dialect import DELIMITER_NAMES, decoded, find_delimiter, head_rows, records, without_comments
from orthofit.io.fast_csv import QuickParser
from orthofit.io.html_table import html_rows
from orthofit.io.layout import HEAD_ROWS, Layout, filled, find_layout, is_value
from orthofit.io.rows import AFTER_LAST, Body, table_of_rows
from orthofit.work import Progress

CHUNK_CHARACTERS = 1 << 18
CHUNK_CHARACTERS_A_COLUMN = 1000
_SPLITTING_SHARE = 0.6
_NAMES_ROWS = re.compile(
    r"id$|^id|name|no\.?$|n(um|r)|index|row|case|obs|subject|participant|person|patient|respondent|unit|key|code|label"
    r"|country|state|city|time|period|day|week|month|year|date|trial|seq|^[#nit]?$",
    re.IGNORECASE,
)
_ROW_NAMES = {"first": "The first column holds row names", "none": "Rows end in a separator"}
_HTML = re.compile(r"<(!doctype|html|table|meta|head|style|body|div)")
_HTML_CELL = re.compile(r"</t[dh]>", re.IGNORECASE)
_UNCLOSED = "unexpected end of data"


def read_delimited(content: bytes, name: str, options: ReadOptions, limits: Limits, progress: Progress) -> DataTable:
    text, encoding = decoded(content, name, options.encoding)
    start = text[:200].lstrip().lower()
    if _HTML.match(start) or (start.startswith("<") and _HTML_CELL.search(text, 0, 1 << 20)):
        rows, notes = html_rows(text, name, limits)
        table = table_of_rows(iter(rows), len(rows), name, options, progress)
        return replace(table, layout=(*table.layout, *notes))
    if start.startswith(('{"', "{\n", "[{", "[\n", "<?xml")):
        raise DataError(f"'{name}' holds JSON or XML, not a table. Save the data as CSV.")
    text, comments = without_comments(text) if options.header_row is None else (text, 0)
    delimiter, text = find_delimiter(text, options)
    head = head_rows(text, delimiter, HEAD_ROWS + min(options.header_row or 0, len(text)))
    limits.check_shape(name, text.count("\n"), max(map(len, head), default=0))
    layout = _with_row_names(find_layout(name, head, options), head, delimiter, text, options)
    separator = Assumption(f"Cells are separated by {DELIMITER_NAMES[delimiter]}.", "delimiter")
    layout = replace(layout, assumptions=(encoding, separator, *layout.assumptions), above=layout.above + comments)

    def read(quick: bool) -> DataTable:
        body = Body(name, layout, options)
        _read_chunks(text, delimiter, body, quick, progress)
        return body.table(
            delimiter,
            lambda share: progress(_SPLITTING_SHARE + share * (1 - _SPLITTING_SHARE), "Reading values"),
        )

    with suppress(TextNeededError):
        return read(quick=True)
    return read(quick=False)


def _with_row_names(layout: Layout, head: list[list[str]], delimiter: str, text: str, options: ReadOptions) -> Layout:
    """R's write.table gives the column of row names no place in the header."""
    rows = [row for row in head[layout.first_row - 1 :] if row]
    one_longer = rows and all(len(row) == len(layout.header) + 1 for row in rows)
    if not one_longer or options.row_names == "none":
        return layout
    named = replace(layout, header=["", *layout.header])
    if options.row_names:
        return named
    # Among commas, the extra cell is more often half of an unquoted number.
    quoted = f'\n"{rows[0][0]}"{delimiter}' in text[: 1 << 20]
    last_is_empty = not filled([row[-1] for row in rows])
    if len({row[0] for row in rows}) < len(rows) or (delimiter == "," and not (quoted or last_is_empty)):
        return layout
    # With nothing in the last cell, each row may just end in a separator.
    if last_is_empty and not _counts_rows(rows, layout.header[0]):
        if all(is_value(row[0]) for row in rows) or _NAMES_ROWS.search(layout.header[0]):
            return layout
        raise DataError(
            "Each row has one cell more than the header, and the last is empty. Either the first column holds row "
            "names, or every row ends in a separator. Set the reading option 'row names' to first or none.",
            [option_fix(label, "row_names", value) for value, label in _ROW_NAMES.items()],
        )
    message = "The header has one name fewer than the rows have cells, so the first column is taken as row names."
    fixes = (option_fix(_ROW_NAMES["none"], "row_names", "none"),) if last_is_empty else ()
    note = Assumption(message, "row_names", (), "warning" if last_is_empty else "note", fixes)
    return replace(named, assumptions=(*layout.assumptions, note))


def _counts_rows(rows: list[list[str]], name: str) -> bool:
    """Whether the first cells count the rows, although the first name is not that of a counter."""

    def counts(at: int) -> bool:
        numbers = [int(row[at]) if row[at].isdecimal() and len(row[at]) < 12 else -1 for row in rows]
        return 0 <= numbers[0] <= 100 and all(first < second for first, second in pairwise(numbers))

    return len(rows) > 5 and counts(0) and (counts(1) or not _NAMES_ROWS.search(name))


def _read_chunks(text: str, delimiter: str, body: Body, quick: bool, progress: Progress) -> None:
    """The first and last chunks go through the csv module, and the rest through NumPy where they can."""
    parser = QuickParser(body.names, delimiter, body.options) if quick else None
    size = max(CHUNK_CHARACTERS, CHUNK_CHARACTERS_A_COLUMN * len(body.names))
    start = begin = _start_of_row(text, delimiter, body.next_row)
    while start < len(text) and not body.is_complete:
        end = _line_end(text, start + size) if len(text) - start > 2 * size else len(text)
        if parser and start > begin and end < len(text) and (parsed := parser.parse(text, slice(start, end))):
            body.add_pieces(*parsed)
        else:
            rows, end = _rows(text, start, end, delimiter, body, body.next_row)
            body.add_rows(rows, is_end=end == len(text))
            if parser and end < len(text):
                parser.learn(rows, body.header)
        start = end
        progress(_SPLITTING_SHARE * start / len(text), "Reading rows")
    if body.is_complete:
        body.skipped[AFTER_LAST] = _rows_after(text, delimiter, body.options.last_row or 0)


def _start_of_row(text: str, delimiter: str, number: int) -> int:
    """Rows above the data are passed over leniently, since a title need not follow the rules for quotes."""
    position = 0

    def lines() -> Iterator[str]:
        nonlocal position
        while position < len(text):
            start, position = position, _line_end(text, position)
            yield text[start:position]

    with suppress(csv.Error):
        deque(islice(csv.reader(lines(), delimiter=delimiter, skipinitialspace=True), min(number - 1, len(text))), 0)
    return position


def _rows_after(text: str, delimiter: str, last: int) -> int:
    lines = io.StringIO(text[_start_of_row(text, delimiter, last + 1) :])
    return sum(bool(line.strip(f' \t\n"{delimiter}')) for line in lines)


def _line_end(text: str, position: int) -> int:
    return text.find("\n", position) + 1 or len(text)


def _rows(text: str, start: int, end: int, delimiter: str, body: Body, first: int) -> tuple[list[list[str]], int]:
    """The rows from `start`, and where they end: later than `end` if that falls inside quotes."""
    last = body.options.last_row
    while True:
        rows: list[list[str]] = []
        try:
            wanted = None if last is None else min(last - first + 1, end - start)
            rows.extend(islice(records(text[start:end], delimiter), wanted))
            return rows, end
        except csv.Error as error:
            if str(error) != _UNCLOSED or end == len(text):
                raise _quoting_error(body.name, first + len(rows), str(error)) from None
        closing = text.find('"', end)
        end = len(text) if closing < 0 else _line_end(text, closing + (end - start) // 16)


def _quoting_error(name: str, row: int, cause: str) -> DataError:
    if cause == _UNCLOSED:
        problem = "opens a quotation mark that is never closed, so the file may be cut short"
    elif "field limit" in cause:
        problem = f"has a cell of more than {csv.field_size_limit():,} characters, or a quotation mark left open"
    else:
        problem = "has a stray quotation mark; one inside a quoted cell must be doubled"
    return DataError(f"Row {row} of '{name}' {problem}. Correct the row, or export the file again.")
