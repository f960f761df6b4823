"""Excel and OpenDocument workbooks."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import chain, islice
from typing import TYPE_CHECKING

from orthofit.data.body import Body
from orthofit.data.column import Assumption, number_label
from orthofit.data.layout import HEAD_ROWS, find_layout
from orthofit.data.options import Limits, ReadOptions
from orthofit.data.table import DataTable
from orthofit.errors import DataError, quoted
from orthofit.work import Progress

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_CHUNK_ROWS = 4000


def read_workbook(content: bytes, name: str, options: ReadOptions, limits: Limits, progress: Progress) -> DataTable:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(b"PK"):
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
            limits.check_workbook(name, sum(part.file_size for part in parts))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet = _chosen_sheet(book, name, options.sheet)
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise DataError(
            f"'{name}' cannot be opened as a workbook: it is damaged, cut short, protected by a password, or "
            "another kind of archive. Unpack it, or save it again as .xlsx or CSV."
        ) from None
    limits.check_shape(name, sheet.height, sheet.width)
    sheets = tuple(book.sheet_names)
    try:
        table = _sheet_table(sheet, name, options, progress)
    except DataError as error:
        others = f" That is sheet '{sheet.name}', of {quoted(sheets)}." if len(sheets) > 1 else ""
        raise DataError(f"{error}{others}", error.fixes) from None
    if len(sheets) > 1 and options.sheet is None:
        note = Assumption(f"Of the sheets {quoted(sheets)}, '{sheet.name}' was read.", "sheet", (), "note")
        table = replace(table, layout=(note, *table.layout))
    return replace(table, sheets=sheets, sheet=sheet.name)


def _chosen_sheet(book: "CalamineWorkbook", name: str, wanted: str | None) -> "CalamineSheet":
    """Unless one is named, the first visible sheet that is more than a cover page."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    if wanted is not None:
        if wanted not in book.sheet_names:
            raise DataError(f"'{name}' has no sheet named '{wanted}'. It has {quoted(book.sheet_names, 20)}.")
        return book.get_sheet_by_name(wanted, load_merged_cells=False)
    small = []
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            if sheet.height > 10 and sheet.width > 1:
                return sheet
            small.append(sheet)
    if not small:
        raise DataError(f"'{name}' has no visible sheet of data.")
    return max(small, key=lambda sheet: sheet.height * sheet.width)


def _sheet_table(sheet: "CalamineSheet", name: str, options: ReadOptions, progress: Progress) -> DataTable:
    rows = _text_rows(sheet, options.decimal or ".")
    head = list(islice(rows, HEAD_ROWS + min(options.header_row or 0, sheet.total_height)))
    layout = find_layout(name, head, options)
    body = Body(name, layout, options)
    rows = islice(chain(head, rows), min(layout.first_row - 1, sheet.total_height + 1), None)
    chunk = list(islice(rows, _CHUNK_ROWS))
    while following := list(islice(rows, _CHUNK_ROWS)):
        if len(following) < _CHUNK_ROWS:
            chunk += following
            break
        body.add_rows(chunk, is_end=False)
        chunk = following
        progress(0.7 * body.next_row / (sheet.total_height + 1), "Reading rows")
    body.add_rows(chunk, is_end=True)
    return body.table(None, lambda share: progress(0.7 + 0.3 * share, "Reading values"))


def _text_rows(sheet: "CalamineSheet", decimal: str) -> Iterator[list[str]]:
    """Cells as text, so that a sheet is understood exactly as a CSV file is."""
    from python_calamine import CellError

    def text(cell: object) -> str:
        if isinstance(cell, CellError):
            return cell.value
        if isinstance(cell, timedelta):
            cell = cell / timedelta(days=1)
        if not isinstance(cell, float):
            return str(cell).replace("\0", "")
        label = number_label(cell)
        # A fourth decimal shows that 1.234 is not a thousand and more.
        return (label + "0" if label[-4:-3] == "." and "e" not in label else label).replace(".", decimal)

    if sheet.height:
        for row in sheet.iter_rows(preserve_errors=True):
            yield list(map(text, row))
