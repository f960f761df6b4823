"""CSV and its relatives, read a chunk at a time."""

import csv
from dataclasses import replace
from itertools import islice

from orthofit.data.body import Body
from orthofit.data.column import Assumption
from orthofit.data.dialect import DELIMITER_NAMES, decoded, find_delimiter, head_rows, records
from orthofit.data.layout import HEAD_ROWS, Layout, filled, find_layout
from orthofit.data.options import Limits, ReadOptions
from orthofit.data.quick import QuickParser
from orthofit.data.table import DataTable
from orthofit.data.typed import TextNeededError
from orthofit.errors import DataError
from orthofit.work import Progress

CHUNK_CHARACTERS = 1 << 18
CHUNK_CHARACTERS_A_COLUMN = 1000
_SPLITTING_SHARE = 0.6
_UNCLOSED = "unexpected end of data"


def read_delimited(content: bytes, name: str, options: ReadOptions, limits: Limits, progress: Progress) -> DataTable:
    text, encoding = decoded(content, name, options.encoding)
    if text.lstrip()[:1] in ("{", "[", "<") and text[:200].lstrip().lower().startswith(
        ('{"', "{\n", "[{", "[\n", "<!doctype", "<html", "<?xml")
    ):
        raise DataError(f"'{name}' holds JSON, HTML or XML, not a table. Save the data as CSV.")
    delimiter, text = find_delimiter(text, options)
    head = head_rows(text, delimiter, HEAD_ROWS + min(options.header_row or 0, len(text)))
    limits.check_shape(name, text.count("\n"), max(map(len, head), default=0))
    layout = _with_row_names(find_layout(name, head, options), head, delimiter, text)
    separator = Assumption(f"Cells are separated by {DELIMITER_NAMES[delimiter]}.", "delimiter")
    layout = replace(layout, assumptions=(encoding, separator, *layout.assumptions))

    def read(quick: bool) -> DataTable:
        body = Body(name, layout, options)
        _read_chunks(text, delimiter, body, quick, progress)
        return body.table(
            delimiter,
            lambda share: progress(_SPLITTING_SHARE + share * (1 - _SPLITTING_SHARE), "Reading values"),
        )

    try:
        return read(quick=True)
    except TextNeededError:
        pass
    return read(quick=False)


def _with_row_names(layout: Layout, head: list[list[str]], delimiter: str, text: str) -> Layout:
    """R's write.table gives the column of row names no place in the header."""
    rows = [row for row in head[layout.first_row - 1 :] if row]
    one_longer = rows and all(len(row) == len(layout.header) + 1 for row in rows)
    if not one_longer or not filled([row[-1] for row in rows]) or len({row[0] for row in rows}) < len(rows):
        return layout
    # Among commas, the extra cell is more often half of an unquoted number.
    if delimiter == "," and f'\n"{rows[0][0]}",' not in text[: 1 << 20]:
        return layout
    message = "The header has one name fewer than the rows have cells, so the first column is taken as row names."
    note = Assumption(message, "header_row", (), "note")
    return replace(layout, header=["", *layout.header], assumptions=(*layout.assumptions, note))


def _read_chunks(text: str, delimiter: str, body: Body, quick: bool, progress: Progress) -> None:
    """The first and last chunks go through the csv module, and the rest through NumPy where they can."""
    parser = QuickParser(body.names, delimiter, body.options) if quick else None
    size = max(CHUNK_CHARACTERS, CHUNK_CHARACTERS_A_COLUMN * len(body.names))
    start, skip = 0, body.next_row - 1
    while start < len(text) and not body.is_complete:
        end = _line_end(text, start + size) if len(text) - start > 2 * size else len(text)
        if parser and start and not skip and end < len(text) and (parsed := parser.parse(text[start:end])):
            body.add_pieces(*parsed)
        else:
            rows, end = _rows(text, start, end, delimiter, body, body.next_row - skip)
            rows, skip = rows[skip:], max(0, skip - len(rows))
            body.add_rows(rows, is_end=end == len(text))
            if parser and end < len(text):
                parser.learn(rows, body.header)
        start = end
        progress(_SPLITTING_SHARE * start / len(text), "Reading rows")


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
