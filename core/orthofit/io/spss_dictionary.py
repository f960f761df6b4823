"""The first part of an SPSS system file, which describes its variables."""

import codecs
import struct
from dataclasses import dataclass, field

from orthofit.io.binary import Cursor, text_of

_VARIABLE, _VALUE_LABELS, _THEIR_VARIABLES, _DOCUMENT, _EXTENSION, _END = 2, 3, 4, 6, 7, 999
_MACHINE, _LONG_NAMES, _VERY_LONG_TEXTS, _ENCODING, _TEXT_LABELS, _TEXT_MISSING = 3, 13, 14, 20, 21, 22
_SEGMENT = 252
"""Text wider than 255 bytes is stored as one variable for each this many bytes of its width."""


@dataclass(eq=False)
class Variable:
    name: bytes
    width: int
    """Of text, in bytes; 0 for a number."""
    word: int
    """Its place among the eight-byte words of a row."""
    format: int
    label: bytes = b""
    missing: list[bytes] = field(default_factory=list)
    missing_range: list[bytes] = field(default_factory=list)
    value_labels: dict[bytes, bytes] = field(default_factory=dict)
    """Like the missing values, these are as the file holds them: text, or the bytes of a number."""
    continued: list["Variable"] = field(default_factory=list)
    """The further segments of very long text."""


@dataclass(frozen=True, eq=False)
class Dictionary:
    variables: list[Variable]
    words: int
    rows: int
    """Negative if the writer did not know."""
    compression: int
    """0 for none, 1 for byte codes, 2 for those and zlib."""
    bias: float
    weight: Variable | None
    encoding: str


def read_dictionary(file: Cursor) -> Dictionary:
    file.skip(64)
    file.order = "<" if file.take(4)[0] else ">"
    _, compression, weight, rows, bias = file.unpack("4id")
    file.skip(9 + 8 + 64 + 3)
    by_word: dict[int, Variable] = {}
    extensions: dict[int, bytes] = {}
    words = 0
    while (record := file.number("i")) != _END:
        if record == _VARIABLE:
            if (variable := _variable(file, words)).width >= 0:
                by_word[words] = variable
            words += 1
        elif record == _VALUE_LABELS:
            _add_value_labels(file, by_word)
        elif record == _DOCUMENT:
            file.skip(80 * file.number("I"))
        elif record == _EXTENSION:
            kind, size, count = file.unpack("3I")
            extensions[kind] = extensions.get(kind, b"") + file.take(size * count)
        else:
            raise file.damaged("it has a record of no known type")
    file.skip(4)
    variables = list(by_word.values())
    ends = [each.word + max(-(-each.width // 8), 1) for each in variables]
    if compression not in (0, 1, 2) or not variables or ends != [*list(by_word)[1:], words]:
        raise file.damaged("its variables do not fit its rows")
    variables = _extended(file, variables, extensions)
    return Dictionary(variables, words, rows, compression, bias, by_word.get(weight - 1), _encoding(file, extensions))


def _variable(file: Cursor, word: int) -> Variable:
    width, has_label, missing, form, _, name = file.unpack("5i8s")
    if not (-1 <= width <= 255 and -3 <= missing <= 3 and missing != -1):
        raise file.damaged("a variable is of no known type")
    size = file.number("I") if has_label else 0
    label, values = file.take(size + -size % 4)[:size], [file.take(8) for _ in range(abs(missing))]
    ends = 2 * (missing < 0)
    return Variable(name.rstrip(b" \0"), width, word, form >> 16 & 255, label, values[ends:], values[:ends])


def _add_value_labels(file: Cursor, by_word: dict[int, Variable]) -> None:
    labels = {}
    for _ in range(file.number("I")):
        value, size = file.unpack("8sB")
        labels[value] = file.take(size + (7 - size) % 8)[:size]
    if file.number("i") != _THEIR_VARIABLES:
        raise file.damaged("some value labels belong to no variable")
    for word in file.array("i4", file.number("I")).tolist():
        if word - 1 in by_word:
            by_word[word - 1].value_labels = labels


def _extended(file: Cursor, variables: list[Variable], extensions: dict[int, bytes]) -> list[Variable]:
    """With very long text joined, long names, and the labels and missing values of text wider than eight bytes."""

    def pairs(kind: int) -> dict[bytes, bytes]:
        items = (item.strip(b"\0").partition(b"=") for item in extensions.get(kind, b"").split(b"\t"))
        return {name.upper(): value for name, _, value in items}

    widths, names, joined = pairs(_VERY_LONG_TEXTS), pairs(_LONG_NAMES), []
    remaining = iter(variables)
    for variable in remaining:
        width = widths.get(variable.name.upper(), b"").strip()[:5]
        segments = -(-int(width) // _SEGMENT) if width.isdigit() and variable.width else 1
        variable.continued = [each for _, each in zip(range(segments - 1), remaining, strict=False)]
        variable.name = names.get(variable.name.upper()) or variable.name
        joined.append(variable)
    by_name = {variable.name.upper(): variable for variable in joined if variable.width}
    for kind in (_TEXT_LABELS, _TEXT_MISSING):
        record = Cursor(extensions.get(kind, b""), file.description, file.order)
        while record.position < len(record.content):
            variable = by_name.get(_counted(record).upper()) or Variable(b"", 0, 0, 0)
            if kind == _TEXT_LABELS:
                variable.value_labels = {_counted(record): _counted(record) for _ in range(record.unpack("2I")[1])}
            else:
                count, size = record.unpack("BI")
                variable.missing = [record.take(size) for _ in range(count)]
    return joined


def _counted(record: Cursor) -> bytes:
    return record.take(record.number("I"))


def _encoding(file: Cursor, extensions: dict[int, bytes]) -> str:
    """By its name if the file gives one, and otherwise by its Windows code page."""
    machine = extensions.get(_MACHINE, b"")
    page = struct.unpack(file.order + "8i", machine)[7] if len(machine) == 32 else 0
    for name in (text_of(extensions.get(_ENCODING, b""), "ascii"), f"cp{page}"):
        try:
            b"a".decode(name, errors="replace")
            return codecs.lookup(name).name
        except (LookupError, ValueError):
            continue
    return "cp1252"
