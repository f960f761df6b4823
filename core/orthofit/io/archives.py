"""A data file inside a gzip or zip archive."""

import gzip
import io
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import IO

from orthofit.data.options import Limits, sheet_fixes
from orthofit.errors import DataError, quoted

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
_PARTS_OF_WORKBOOKS = {"[Content_Types].xml", "mimetype"}
_DATA_SUFFIXES = {".csv", ".tsv", ".tab", ".dat", ".xlsx", ".xls", ".ods", ".dta", ".sav", ".zsav", ".parquet", ".gz"}
_MOST_LAYERS = 3


def unpacked(
    content: bytes, name: str, member: str | None, limits: Limits
) -> tuple[bytes, tuple[str, ...], str | None]:
    """The file itself and, if it was one of several in a zip archive, all their names and its own."""
    members: tuple[str, ...] = ()
    chosen = None
    try:
        for _ in range(_MOST_LAYERS):
            if content.startswith(GZIP):
                content = _within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)), name, limits)
            elif content.startswith(ZIP) and (files := _data_files(archive := zipfile.ZipFile(io.BytesIO(content)))):
                if len(files) > 1:
                    members, chosen = files, _chosen(files, name, member)
                content = _within_limit(archive.open(chosen if chosen in files else files[0]), name, limits)
            else:
                break
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        if isinstance(error, DataError):
            raise
        raise DataError(
            f"'{name}' cannot be unpacked: it is damaged, cut short or protected by a password. Download it again, or "
            "unpack it yourself."
        ) from None
    return content, members, chosen


def _data_files(archive: zipfile.ZipFile) -> tuple[str, ...]:
    """None for a workbook, which is a zip file too. Read-me files and the like count only if nothing else does."""
    if _PARTS_OF_WORKBOOKS & set(archive.namelist()):
        return ()
    paths = [PurePosixPath(each.filename) for each in archive.infolist() if not each.is_dir()]
    shown = [path for path in paths if not any(part.startswith((".", "__MACOSX")) for part in path.parts)]
    data = [path for path in shown if path.suffix.lower() in _DATA_SUFFIXES]
    return tuple(map(str, data or [path for path in shown if path.suffix.lower() == ".txt"] or shown))


def _chosen(files: tuple[str, ...], name: str, member: str | None) -> str:
    if member is None or member not in files:
        raise DataError(
            f"'{name}' holds several files: {quoted(files, 12)}. Choose one as the sheet.", sheet_fixes(files)
        )
    return member


def _within_limit(file: IO[bytes] | gzip.GzipFile, name: str, limits: Limits) -> bytes:
    """Sizes that an archive states may be false, so the limit is applied to what comes out."""
    out = io.BytesIO()
    while piece := file.read(1 << 22):
        out.write(piece)
        limits.check_file(name, out.tell(), "unpacks to over")
    return out.getvalue()
