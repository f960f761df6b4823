"""Values such as 9, 99 or −8 that a survey may use for "no answer".

A code is made of the digits that surveys use for codes, and also lies apart from the column's real values. An honest 9
in a count is no code, since the counts thin out towards it; nor is 99 in a score, since other scores are next to it;
nor is −1 at the end of a tail that was already dwindling.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data.column import LEADING_NUMBER, Column, number_label
from orthofit.errors import counted

_HIGH = re.compile(r"[6-9]|9+[5-8]|(9{2,}|8{2,}|7{2,}|6{2,})(\.[789]+)?|9\.9+")
_LOW = re.compile(r"-([1-9]|9+[0-8]|9{2,}(\.9+)?|8{2,}|7{2,}|6{2,})")
_NO_ANSWER = re.compile(
    r"refus|declin|don.?t know|do not know|no (answer|response|opinion)|not (applicable|asked|answered|stated|known)"
    r"|missing|unknown|prefer not|inapplicable|^(dk|na|n/a|iap)$",
    re.IGNORECASE,
)
_AMONG_AMOUNTS = (-99999.0, -9999.0, -999.0, -99.0, -9.0, 99.0, 999.0, 9999.0, 99999.0, 999999.0, 9999999.0)
_FEWEST_ROWS = 20
_MOST_CODES = 6
_MOST_LEVELS = 20_000
_FIRST_SIGNS = tuple("-−6789")
_TAIL_ROWS, _RUN = 20, 6
_THIN = 0.6
"""A value with a smaller share of the commonest value's rows is in a tail."""

_SPARSE, _SKIPPED = 0.25, 3
"""Beyond a value with under that share, the next real one may lie this far away."""


def may_be_code(value: float) -> bool:
    return bool((_HIGH if value > 0 else _LOW).fullmatch(number_label(value)))


def means_no_answer(label: str) -> bool:
    """Whether a level's words say so, as "Refused" and "Don't know" do."""
    return bool(_NO_ANSWER.search(label))


def as_numbers(column: Column) -> Column:
    """The numbers in a column, even if it is a category. Levels that are only words become gaps."""
    if column.kind != "category" or column.codes:
        return column.as_number()
    texts = (level.replace("−", "-") for level in column.levels)
    values = column.by_level([float(text) if LEADING_NUMBER.fullmatch(text) else np.nan for text in texts])
    return Column(column.name, "number", np.where(np.isfinite(values), values, np.nan))


def suspected_codes(column: Column) -> tuple[float, ...]:
    """The values that look like codes, in a column of numbers or among the levels of a category."""
    if column.kind == "date" or len(column.values) < _FEWEST_ROWS:
        return ()
    if column.kind == "number" or column.codes:
        return _among_numbers(column.as_number())
    if len(column.levels) > _MOST_LEVELS or not any(level.startswith(_FIRST_SIGNS) for level in column.levels):
        return ()
    numbers = as_numbers(column)
    distinct = np.unique(numbers.values[~numbers.missing]).tolist()
    # Among words, a number such as −1 or 99 stands apart by being a number at all.
    if len(distinct) < len(column.levels) and all(may_be_code(each) and not 0 < each < 10 for each in distinct):
        return tuple(distinct)
    return _among_numbers(numbers)


def _among_numbers(column: Column) -> tuple[float, ...]:
    values, labelled = column.values, _labelled(column.value_labels)
    ends = np.fmin.reduce(values), np.fmax.reduce(values)
    inner = [code for code in _AMONG_AMOUNTS if ends[0] <= code < ends[1] and (values == code).any()]
    if not (labelled or inner or any(map(may_be_code, ends))):
        return ()
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    found = [code for code in labelled if code in distinct]
    # Among amounts that are otherwise seldom repeated, a heap at 999 is a code even though amounts lie around it.
    usual = counts[~np.isin(distinct, [0, *inner])].max(initial=0)
    found += [code for code in inner if code not in found and counts[distinct == code] >= max(5, 3 * usual)]
    rest = ~np.isin(distinct, found)
    distinct, counts = distinct[rest], counts[rest]
    low, high = _block(distinct), _block(distinct[::-1])
    lows = next((size for size in range(low, 0, -1) if _low_codes(distinct, counts, size, high)), 0)
    highs = next((size for size in range(high, 0, -1) if _high_codes(distinct[lows:], counts[lows:], size)), 0)
    return tuple(sorted([*found, *distinct[:lows].tolist(), *distinct[len(distinct) - highs :].tolist()]))


def code_words(column: Column, code: float) -> str:
    """What the file calls a code, unless that is only the number again."""
    label = (dict(zip(column.codes, column.levels, strict=False)) or column.value_labels).get(code, "")
    return "" if LEADING_NUMBER.fullmatch(label) else label


def code_text(column: Column, role: str, codes: Sequence[float]) -> str:
    count, words = int(np.isin(as_numbers(column).values, codes).sum()), [code_words(column, code) for code in codes]
    labels = map(number_label, codes)
    shown = " or ".join(f"{label} ('{own}')" if own else label for label, own in zip(labels, words, strict=True))
    return (
        f"The {role} '{column.name}' is {shown} in {counted(count, 'row')}, which looks like a code for a "
        "missing value."
    )


def _labelled(labels: Mapping[float, str]) -> list[float]:
    return [float(code) for code, text in labels.items() if means_no_answer(text)]


def _block(ordered: Floats) -> int:
    """How many values at this end could be codes, leaving at least two that are not."""
    ends = ordered[: min(_MOST_CODES, max(len(ordered) - 2, 0))].tolist()
    return next((at for at, value in enumerate(ends) if not may_be_code(value)), len(ends))


def _high_codes(distinct: Floats, counts: Ints, size: int) -> bool:
    real, held = distinct[:-size], counts[:-size]
    if len(real) < 2 or distinct[-size] < 0 or distinct[-1] == 6:
        return False
    gap, heap = distinct[-size] - real[-1], counts[-size:].sum()
    least, steps = 5 if distinct[-size] > 10 else 2, np.diff(real[-6:])
    if distinct[-size] > 10 and gap > max(np.ptp(real), least):
        return True
    if gap < least or gap <= 1.5 * np.median(steps) or gap <= steps.max():
        return False
    # A scale stops short with many rows at its top. A count or an amount thins out, and then a heap is what tells.
    in_order = len(real) <= 11 and (real == np.floor(real)).all() and real[-1] - real[0] <= len(real)
    stops_short = held[-1] >= max(0.05 * held.sum(), 5) or (gap >= 3 and heap >= 5)
    is_scale = in_order and (len(real) == 2 or (steps[-1] == 1 and stops_short))
    # One or two rows just beyond a dwindling count are its tail.
    is_tail = len(real) > 2 and heap < 3 and gap < 4 and held[-1] < _THIN * held.max()
    return bool((is_scale and not is_tail) or heap >= max(5, 3 * held[-3:].mean()))


def _low_codes(distinct: Floats, counts: Ints, size: int, high: int) -> bool:
    real, held = distinct[size : len(distinct) - high * (len(distinct) - high - size > 1)], counts[size:]
    top = distinct[size - 1]
    if len(real) < 2 or top > 0:
        return False
    if real[0] < 0:
        return bool(real[0] - top > np.ptp(real))
    if distinct[0] == -distinct[-1] and (distinct[0] > -7 or real[0] - top <= np.diff(real).max()):
        # A scale such as −2 to 2, unless it is yes and no with a few at −1.
        return bool(len(distinct) == 3 and 3 < 3 * counts[0] < counts[1:].min())
    if _is_low_tail(distinct, counts, size) or _is_even_run(distinct, counts, size):
        return False
    # Next to zero, −1 is an ordinary difference unless the real values reach far, with nothing at −2.
    stops_short = size == 1 and counts[0] >= 3 and real[-1] >= 4
    is_far = real[-1] >= 20 and np.median(np.repeat(distinct[size:], np.minimum(held, 1000))) > 10
    return bool(real[0] - top > 1 or stops_short or is_far)


def _is_low_tail(distinct: Floats, counts: Ints, size: int) -> bool:
    """Whether whole numbers dwindle towards zero, and the `size` values below it carry on with no gap or heap."""
    real, held = distinct[size:], counts[size:]
    if distinct[0] < -9 or real[0] > 20 or len(real) < 3 or (real != np.floor(real)).any():
        return False
    lowest = np.repeat(real[:_TAIL_ROWS], np.minimum(held[:_TAIL_ROWS], _TAIL_ROWS))[:_TAIL_ROWS]
    # Where few rows reach down to zero, one or two may well skip a few values.
    skipped = _SKIPPED if held[0] < _SPARSE * held.max() and counts[size - 1] <= 2 else 1
    wide = np.diff(distinct[: size + 1]) > max(1.5 * np.ptp(lowest), skipped)
    if wide[-1] or (counts[:size][wide] > 2).any():
        return False
    expected = held[0] * min(held[:2].sum() / held[1:3].sum(), 1)
    return bool(held[0] < max(_THIN * held.max(), 3) and counts[:size].max() <= expected + 3 * np.sqrt(expected) + 1)


def _is_even_run(distinct: Floats, counts: Ints, size: int) -> bool:
    """Whether whole numbers run on through zero with much the same count for each, as days around an event do."""
    run, held = distinct[: size + _RUN], counts[: size + _RUN]
    if size < 2 or len(run) < size + _RUN or (np.diff(run) != 1).any():
        return False
    return bool(np.abs(held[:size] - held[size:].mean()).max() <= 4 * np.sqrt(held[size:].mean()))
