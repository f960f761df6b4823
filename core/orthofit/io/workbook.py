"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from orthofit.data.column import Assumption, number_label
from orthofit.data.options import Limits, ReadOptions, sheet_fixes
from orthofit.data.table import DataTable
from orthofit.errors import DataError, OrthofitError, quoted
from orthofit.io.archives import ZIP
from orthofit.io.layout import is_value
from orthofit.io.rows import table_of_rows
from orthofit.work import Progress

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>(?!</)')
_DIMENSION = re.compile(rb'dimension ref="(?:[A-Z]+\d+:)?([A-Z]{1,3})(\d{1,7})"')
_SMALL_SHEET = 2_000_000
"""Cells that take little memory even if they are all empty."""


def read_workbook(content: bytes, name: str, options: ReadOptions, limits: Limits, progress: Progress) -> DataTable:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(ZIP) else None
        if archive:
            limits.check_unpacked(name, sum(part.file_size for part in archive.infolist()))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets, outcomes = tuple(book.sheet_names), {}
        for sheet in _candidates(book, name, options.sheet):
            outcomes[sheet] = found = _tried(book, archive, sheet, name, options, limits, progress)
            if isinstance(found, DataTable) and _is_substantial(found):
                break
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError, ElementTree.ParseError):
        raise DataError(
            f"'{name}' cannot be opened as a workbook: it is damaged, cut short, protected by a password, or "
            "another kind of archive. Unpack it, or save it again as .xlsx or CSV."
        ) from None
    chosen = max(outcomes, key=lambda sheet: _promise(outcomes[sheet]))
    table = outcomes[chosen]
    if not isinstance(table, DataTable):
        where = f" That is sheet '{chosen}', of {quoted(sheets)}." if len(sheets) > 1 else ""
        raise type(table)(f"{table}{where}", [*table.fixes, *sheet_fixes(each for each in sheets if each != chosen)])
    if len(sheets) > 1 and options.sheet is None:
        note = Assumption(f"Of the sheets {quoted(sheets)}, '{chosen}' was read.", "sheet", (), "note")
        table = replace(table, layout=(note, *table.layout))
    return replace(table, sheets=sheets, sheet=chosen)


def _candidates(book: CalamineWorkbook, name: str, wanted: str | None) -> list[str]:
    if wanted is not None and wanted not in book.sheet_names:
        message = f"'{name}' has no sheet named '{wanted}'. It has {quoted(book.sheet_names, 20)}."
        raise DataError(message, sheet_fixes(book.sheet_names))
    shown = (each for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible)
    names = [each.name for each in shown if each.typ == SheetTypeEnum.WorkSheet] if wanted is None else [wanted]
    if not names:
        raise DataError(f"'{name}' has no visible sheet of data.", sheet_fixes(book.sheet_names))
    return names


def _is_substantial(table: DataTable) -> bool:
    """More than a cover page, a read-me or a codebook."""
    return (
        table.n_rows >= 10
        and len(table.columns) > 1
        and any(
            (column.kind != "category" and column.missing.mean() < 0.5) or 1 < len(column.levels) < table.n_rows / 5
            for column in table.columns
        )
    )


def _promise(outcome: DataTable | OrthofitError) -> int:
    return (
        _is_substantial(outcome) * 10**12 + outcome.n_rows * len(outcome.columns)
        if isinstance(outcome, DataTable)
        else 0
    )


def _tried(
    book: CalamineWorkbook,
    archive: zipfile.ZipFile | None,
    title: str,
    name: str,
    options: ReadOptions,
    limits: Limits,
    progress: Progress,
) -> DataTable | OrthofitError:
    has_merges = not (archive and "mimetype" in archive.namelist())
    try:
        if archive:
            _check_extent(archive, title, name)
        sheet = book.get_sheet_by_name(title, load_merged_cells=has_merges)
        limits.check_shape(name, sheet.height, sheet.width)
        rows = _text_rows(sheet, options.decimal or ".")
        return table_of_rows(
            _merges_filled(sheet, rows) if has_merges else rows, sheet.total_height, name, options, progress
        )
    except OrthofitError as refusal:
        return refusal
    except OverflowError:
        return DataError(
            f"'{name}' has a cell that is formatted as a date or duration, but is too large to be one. Give that "
            "column a number format."
        )


def _check_extent(archive: zipfile.ZipFile, title: str, name: str) -> None:
    """The reader sets aside memory for every cell up to the last, so one stray cell can take gigabytes."""
    if (path := _sheet_path(archive, title)) is None:
        return
    size = archive.getinfo(path).file_size
    with archive.open(path) as file:
        stated = _DIMENSION.search(file.read(4096))
    # Going through a large sheet is slow, so there its own word is taken, unless that is alarming.
    if size > 10 * _SMALL_SHEET and stated and _column_number(stated[1]) * int(stated[2]) < size:
        return
    cells = [(int(row), letters) for letters, row in _FILLED_CELL.findall(archive.read(path))]
    lowest, widest = (
        max(cells, default=(0, b"")),
        max(cells, key=lambda cell: (len(cell[1]), cell[1]), default=(0, b"")),
    )
    if lowest[0] * _column_number(widest[1]) > max(_SMALL_SHEET, 50 * len(cells)):
        places = " or ".join(dict.fromkeys(f"{letters.decode()}{row}" for row, letters in (lowest, widest)))
        raise DataError(
            f"'{name}' has a stray cell far from the rest, at {places}. Delete it, and save the file again."
        )


def _sheet_path(archive: zipfile.ZipFile, title: str) -> str | None:
    parts = ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    if not set(parts) <= set(archive.namelist()):
        return None
    book, relations = (ElementTree.fromstring(archive.read(part)) for part in parts)
    sheet = next((each for each in book.iterfind(".//{*}sheet") if each.get("name") == title), book)
    ids = [value for key, value in sheet.items() if key.endswith("}id")]
    target = next((each.get("Target", "") for each in relations if each.get("Id") in ids), "")
    path = target[1:] if target.startswith("/") else f"xl/{target}"
    return path if path in archive.namelist() else None


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _merges_filled(sheet: CalamineSheet, rows: Iterator[list[str]]) -> Iterator[list[str]]:
    """A cell that is merged over several rows belongs to every place that it covers."""
    first_column = sheet.start[1] if sheet.start else 0
    starts: dict[int, list[tuple[int, int, int]]] = {}
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        if bottom > top and left >= first_column:
            starts.setdefault(top, []).append((left - first_column, right - first_column, bottom))
    running: dict[int, tuple[int, str]] = {}
    for number, row in enumerate(rows):
        running = {at: each for at, each in running.items() if each[0] >= number}
        for left, right, bottom in starts.get(number, ()):
            running |= (
                dict.fromkeys(range(left, min(right + 1, len(row))), (bottom, row[left])) if left < len(row) else {}
            )
        # A name merged over two rows of heading is no value, and nothing else in that row would be.
        for at, (_, text) in running.items() if running and any(map(is_value, row)) else ():
            row[at] = text
        yield row


def _text_rows(sheet: CalamineSheet, decimal: str) -> Iterator[list[str]]:
    """Cells as text."""

    def text(cell: object) -> str:
        if isinstance(cell, CellError):
            return cell.value
        if isinstance(cell, timedelta):
            cell = cell / timedelta(days=1)
        if not isinstance(cell, float):
            return str(cell).replace("\0", "")
        label = number_label(cell)
        # Excel keeps 15 digits, and the exponent shows that any further zeros may not be real.
        if abs(cell) >= 1e15 and float(rounded := f"{cell:.14e}") == cell:
            label = rounded
        # A fourth decimal shows that 1.234 is not a thousand and more.
        return (label + "0" if label[-4:-3] == "." and "e" not in label else label).replace(".", decimal)

    if sheet.height:
        for row in sheet.iter_rows(preserve_errors=True):
            yield list(map(text, row))
