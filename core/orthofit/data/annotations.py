"""Numbers with something written beside them: a unit, a statistical office's flag, or an accountant's dash for zero."""

import re
from collections import Counter
from collections.abc import Sequence

from orthofit.data.cells import END, Cells, Piece
from orthofit.data.column import Assumption
from orthofit.data.numerals import CURRENCY, numeral
from orthofit.errors import quoted

_SUFFIXED = re.compile(r"(?P<number>.*9|\s*:)(?P<suffix>\s*(?:°|[^\W\d_])(?:[^\W\d_]|[/.²³]){0,14})\s*")
_FLAGS = re.compile(r" [bcdefnprsuz]{1,3}")
"""Eurostat's: a break, confidential, estimated, provisional and so on."""

_NO_UNITS = {"st", "nd", "rd", "th"}
_ZERO = re.compile(rf"\s*({CURRENCY}\s*-\s*|-\s*{CURRENCY}\s*)")
_FEW_VALUES = 10
"""As few doses as 5 mg, 10 mg and 20 mg are more likely to be arms than amounts."""


def without_annotations(name: str, cells: Cells, is_number: bool) -> tuple[Sequence[Piece], tuple[Assumption, ...]]:
    """The same pieces, unless something was taken off. `is_number` says that the user has set that type."""
    odd = {shape: shape.decode() for shape in cells.shapes if not numeral(shape)}
    zeros = [shape for shape, text in odd.items() if _ZERO.fullmatch(text)]
    suffixes: Counter[str] = Counter()
    for shape, text in odd.items():
        if (match := _SUFFIXED.fullmatch(text)) and (
            match["number"].strip() == ":" or numeral(match["number"].encode())
        ):
            suffixes[match["suffix"]] += cells.shapes[shape]
    units, message = {suffix.strip().casefold().removesuffix("s") for suffix in suffixes}, ""
    shown = quoted(dict.fromkeys(map(str.strip, suffixes)))
    if len(units) == 1 and suffixes.total() > 0.9 * cells.filled and not units & _NO_UNITS:
        if is_number or len({cell for piece in cells.texts[:1] for cell in piece.split(END)}) > _FEW_VALUES:
            message = f"'{name}' is read as numbers, in units of {shown}."
    elif suffixes and all(map(_FLAGS.fullmatch, suffixes)) and suffixes.total() < cells.filled:
        message = f"In '{name}', {shown} after a number is taken as a flag, such as provisional, and ignored."
    edits = (
        [(b"(?<=[\\d:])(?:%b) *" % b"|".join(re.escape(each.encode()) for each in suffixes), b"")] if message else []
    )
    edits += [(b"(?<![^\\0])%b" % re.escape(shape), b"0") for shape in zeros]
    pieces = cells.pieces
    for old, new in edits:
        pieces = [re.sub(old + rb"(?![^\0])", new, each) if isinstance(each, bytes) else each for each in pieces]
    return pieces, (Assumption(message, "types", (name,), "note"),) if message else ()
