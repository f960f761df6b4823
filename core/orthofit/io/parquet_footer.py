"""The footer of a Parquet file, mended where arro3 would misread the file or crash on it.

The footer describes the columns, in Thrift's compact protocol. It is followed by its length and by the signature.
"""

import base64
import io
from collections.abc import Iterator

from arro3.core import DataType, Schema, Table
from arro3.io import write_ipc_stream

from orthofit.io.binary import Cursor

SIGNATURE = b"PAR1"

_TRUE, _FALSE, _BYTE, _SHORT, _INT, _LONG, _DOUBLE, _BINARY, _LIST, _SET, _STRUCT = (*range(1, 11), 12)
_SCHEMA_FIELD, _TYPE_FIELD, _NAME_FIELD = 2, 1, 4
_INT96, _FIXED_BYTES, _LENGTH_OF_12 = b"\x06", b"\x0e", b"\x05\x04\x18"
"""Two types of column as the footer writes them, and a field that gives the second a length of 12 bytes."""

_ARROW_SCHEMA = b"\x0cARROW:schema\x18"
_DEEPEST = 20


def footer_of(file: Cursor) -> Cursor:
    content = file.content
    size = int.from_bytes(content[-8:-4], "little")
    if not (content.endswith(SIGNATURE) and 0 < size <= len(content) - 12):
        raise file.damaged("the description of its columns, which comes last, is missing")
    return Cursor(content[-8 - size : -8], file.description)


def with_int96_as_bytes(file: Cursor) -> tuple[Cursor, set[str]]:
    """The file with its INT96 times declared as plain bytes, and the names of those columns.

    arro3 would turn them into nanoseconds, which wrap round outside the years 1677 to 2262.
    """
    footer, names, edits = footer_of(file), set(), []
    for number, kind in _fields(footer):
        if (number, kind) == (_SCHEMA_FIELD, _LIST):
            break
        _skip(footer, kind)
    else:
        raise file.damaged("it describes no columns")
    for _ in range(_list_header(footer)[0]):
        spans = {}
        for number, kind in _fields(footer):
            start = footer.position
            _skip(footer, kind)
            spans[number] = slice(start, footer.position)
        if {_TYPE_FIELD, _NAME_FIELD} <= spans.keys() and footer.content[spans[_TYPE_FIELD]] == _INT96:
            name = Cursor(footer.content[spans[_NAME_FIELD]], file.description)
            names.add(name.take(_varint(name)).decode(errors="replace"))
            end = footer.position - 1
            edits += [(spans[_TYPE_FIELD], _FIXED_BYTES), (slice(end, end), _LENGTH_OF_12)]
    return _edited(file, edits), names


def with_plain_flags(file: Cursor, schema: Schema) -> Cursor:
    """The file with its categories of True and False declared as plain flags. arro3 aborts the program on those."""

    def is_coded_flag(kind: DataType) -> bool:
        return DataType.is_dictionary(kind) and kind.value_type == DataType.bool()

    footer = footer_of(file)
    if not any(map(is_coded_flag, schema.types)) or _ARROW_SCHEMA not in footer.content:
        return file
    own = map(schema.field, range(len(schema.names)))
    fields = [field.with_type(DataType.bool()) if is_coded_flag(field.type) else field for field in own]
    write_ipc_stream(Table.from_batches([], schema=Schema(fields)), stream := io.BytesIO())
    encoded = base64.b64encode(stream.getvalue())
    start = footer.position = footer.content.rindex(_ARROW_SCHEMA) + len(_ARROW_SCHEMA)
    _skip(footer, _BINARY)
    return _edited(file, [(slice(start, footer.position), _as_varint(len(encoded)) + encoded)])


def _edited(file: Cursor, edits: list[tuple[slice, bytes]]) -> Cursor:
    """The edits are in order, and their places count from the start of the footer."""
    if not edits:
        return file
    footer = bytearray(footer_of(file).content)
    data = memoryview(file.content)[: -8 - len(footer)]
    for place, new in reversed(edits):
        footer[place] = new
    return Cursor(b"".join((data, footer, len(footer).to_bytes(4, "little"), SIGNATURE)), file.description)


def _varint(footer: Cursor) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = footer.number("B")
        number |= (byte & 127) << shift
        if byte < 128:
            return number
    raise footer.damaged("the description of its columns is garbled")


def _as_varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _as_varint(number >> 7)


def _fields(footer: Cursor) -> Iterator[tuple[int, int]]:
    """The number and the type of each field of a record. The caller must pass over each value."""
    number = 0
    while header := footer.number("B"):
        number = number + (header >> 4) if header >> 4 else _varint(footer) >> 1
        yield number, header & 15


def _list_header(footer: Cursor) -> tuple[int, int]:
    size, kind = divmod(footer.number("B"), 16)
    return (_varint(footer) if size == 15 else size), (_BYTE if kind in (_TRUE, _FALSE) else kind)


def _skip(footer: Cursor, kind: int, depth: int = 0) -> None:
    if kind in (_SHORT, _INT, _LONG):
        _varint(footer)
    elif kind in (_TRUE, _FALSE, _BYTE, _DOUBLE):
        footer.skip({_BYTE: 1, _DOUBLE: 8}.get(kind, 0))
    elif kind == _BINARY:
        footer.skip(_varint(footer))
    elif kind in (_LIST, _SET) and depth < _DEEPEST:
        size, inner = _list_header(footer)
        for _ in range(size):
            _skip(footer, inner, depth + 1)
    elif kind == _STRUCT and depth < _DEEPEST:
        for _, inner in _fields(footer):
            _skip(footer, inner, depth + 1)
    else:
        raise footer.damaged("the description of its columns is garbled")
