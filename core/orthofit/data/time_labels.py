"""Times that are written as text, such as Q1 2011, Sep-19, 2015-W02, 2019/20 or wave 9."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from orthofit.arrays import Ints
from orthofit.data.clocks import PARTS_A_YEAR, Clock, commonest, in_bulk, is_year, steps_between
from orthofit.data.dates import month_named
from orthofit.data.time_codes import (
    UnclearTimeError,
    check_rest,
    clock_of_numbers,
    clock_of_parts,
    clock_of_weeks,
    whole_years,
)

_MARKS = {
    "half-year": "h|hy|half|s|sem|semester",
    "quarter": "q|qtr|quarter|t|trim",
    "month": "m|mo|month",
    "week": "w|wk|week|kw|cw",
}
_NUMERALS = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}
_SEASONS = {"spring": "q2", "summer": "q3", "autumn": "q4", "fall": "q4"}
"""Winter is left out, since it may come first in its year or last."""

_FILLERS = ("fy", "cy", "ay", "sy", "y", "yr", "year", "of", "st", "nd", "rd", "th")
_YEAR = r"(?P<year>\d{4}|\d\d)"
_STAGES = (
    r"(pre|before|prior|base|start|begin|initial|first|entry).*",
    r"(mid|during|interim|second).*",
    r"(post|after|end|final|last|exit|follow).*",
)
"""Words for the waves of a study, in their order."""

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?", re.ASCII)


def clock_of_labels(labels: Sequence[str], counts: Ints) -> Clock | None:
    """None if the labels hold no numbers, months or words by which to order them."""
    texts = [_simplified(label) for label in labels]
    readings, doubts = [], []
    for unit, matches in _matches(texts):
        if in_bulk(fitting := np.array([each is not None for each in matches]), counts):
            try:
                check_rest(fitting)
                readings.append(_reading(unit, [each for each in matches if each], counts, labels[0]))
            except UnclearTimeError as doubt:
                doubts.append(doubt)
    if readings:
        return _likeliest([each for each in readings if not each.doubt] or readings)
    if doubts:
        raise doubts[0]
    return _numbered(labels, counts) or _by_month(labels) or _by_stage(labels)


def part_in_label(label: str) -> tuple[str, float] | None:
    """The unit and the number of a part of a year that stands alone, such as Q3 or March. A bare number has no unit."""
    text = _simplified(re.sub(r"\.0+$", "", label))
    if re.fullmatch(r"\d+", text, re.ASCII) and label[0].isalnum() and not re.match("[fas]y", label.casefold()):
        return "", float(text)
    if named := re.fullmatch(r"(?:\d+ )?n(\d+)(?: \d\d?)?", text):
        return "month", float(named[1])
    for unit, marks in _MARKS.items():
        if match := re.fullmatch(rf"(?:{marks}) ?(\d+)|(\d+) (?:{marks})", text, re.ASCII):
            return unit, float(match[1] or match[2])
    return None


def _simplified(label: str) -> str:
    """Numbers and marks with single spaces between them. A month's name becomes "n" and its number."""
    words = []
    for word in re.findall(r"\d+|[^\W\d_]+", label.casefold()):
        month = month_named(word)
        words.append(f"n{month}" if month else _SEASONS.get(word) or _NUMERALS.get(word, word))
    return " ".join(word for word in words if word not in _FILLERS)


def _matches(texts: Sequence[str]) -> Iterator[tuple[str, list[re.Match[str] | None]]]:
    """Each label's year and part, under each way of writing them. The unit is empty where no mark names it."""
    forms = [("named month", r"n(?P<part>\d\d?)", " "), ("", r"(?P<part>\d\d?)", " ")]
    for unit, marks in _MARKS.items():
        digits = r"(?P<part>\d\d?)" if unit in ("month", "week") else r"0?(?P<part>\d)"
        # Q111 is a quarter of 2011, but t111 or month 111 is only a count.
        joined = r"(?: |(?=\d{4}$)|(?<=q \d))"
        forms += [(unit, rf"(?:{marks}) ?{digits}", joined), (unit, rf"{digits} (?:{marks})", " ")]
    for unit, part, gap in forms:
        for pattern in (rf"{_YEAR}(?: \d\d(?= \D))? {part}", f"{part}{gap}{_YEAR}"):
            yield unit, list(map(re.compile(pattern).fullmatch, texts))
    yield "span", list(map(re.compile(rf"{_YEAR} (?:to )?(?P<part>\d{{4}}|\d\d)").fullmatch, texts))


def _reading(unit: str, matches: Sequence[re.Match[str]], counts: Ints, example: str) -> Clock:
    written, part = (np.array([int(each[name]) for each in matches], np.int64) for name in ("year", "part"))
    year = whole_years(written)
    if not is_year(year).all():
        raise UnclearTimeError("they hold no year")
    if unit == "span":
        if np.ptp((part - year) % 100) or not 0 < (part[0] - year[0]) % 100 <= 25:
            raise UnclearTimeError("they are spans of years that differ in length")
        return Clock("year", year)
    if unit == "named month" and _may_be_days(written, part):
        raise UnclearTimeError("their numbers may be days of the month, with no year")
    if unit == "week":
        return clock_of_weeks(year, part, iso="-W" in example)
    padded = all(len(each["part"]) == 2 for each in matches)
    return clock_of_parts(year, part, counts, unit.removeprefix("named "), padded)


def _may_be_days(numbers: Ints, months: Ints) -> bool:
    """Whether labels such as Sep-19 are more regular as the 19th of September than as September 2019."""
    if numbers.min() < 1 or numbers.max() > 31 or len(numbers) < 3:
        return False
    days, years = (steps_between(each) for each in (31 * months + numbers, 12 * numbers + months))
    return bool(np.ptp(numbers) == 30 or np.sum(days == commonest(days)) > np.sum(years == commonest(years)))


def _likeliest(readings: Sequence[Clock]) -> Clock:
    """A label such as 09/19 can be read in several ways. One must leave far fewer gaps than any that differs."""

    def places(clock: Clock) -> Ints:
        elapsed = clock.ticks - clock.ticks.min()
        return elapsed // max(np.gcd.reduce(elapsed), 1)

    best, *others = sorted(readings, key=lambda clock: (places(clock).max(), clock.unit not in PARTS_A_YEAR))
    if any((places(each) != places(best)).any() and places(each).max() < 2 * places(best).max() for each in others):
        raise UnclearTimeError("either of their two numbers could be the year")
    return best


def _by_month(labels: Sequence[str]) -> Clock | None:
    """An unbroken run of months with no year, such as November to March. All twelve could begin with any of them."""
    months = np.array([month_named(label.strip(". ")) for label in labels], np.int64)
    firsts = months[~np.isin((months - 2) % 12 + 1, months)]
    if not months.all() or len(firsts) != 1 or len(set(months.tolist())) < len(months):
        return None
    return Clock("", (months - firsts[0]) % 12)


def _by_stage(labels: Sequence[str]) -> Clock | None:
    """Labels such as pretest and posttest, or baseline, midline and endline."""
    words = [label.casefold() for label in labels]
    stages = [next((at for at, stage in enumerate(_STAGES) if re.fullmatch(stage, word)), -1) for word in words]
    if min(stages) < 0 or len(set(stages)) < len(stages):
        return None
    return Clock("", np.argsort(np.argsort(stages)).astype(np.int64))


def _numbered(labels: Sequence[str], counts: Ints) -> Clock | None:
    """Labels that differ only in one number, such as wave 9 and wave 10, or t-1 and t+1."""
    if any(map(_NUMBER.search, labels)):
        # A baseline beside "Month 1" and "Month 3" is month 0.
        zero = _NUMBER.sub("0", next(filter(_NUMBER.search, labels)))
        labels = [zero if label.casefold() == "baseline" and zero not in labels else label for label in labels]
    found = [_NUMBER.findall(label.casefold()) for label in labels]
    frames = [re.sub(r"[\W_]+|s\b|(?<=\d)(st|nd|rd|th)\b|\d+", "", label.casefold()) for label in labels]
    frame = frames[int(counts.argmax()) if np.ptp(counts) else len(frames) // 2]
    fitting = np.array([len(own) == 1 and each == frame for own, each in zip(found, frames, strict=True)])
    if not in_bulk(fitting, counts):
        return None
    check_rest(fitting)
    numbers = np.array([float(own) for (own,) in found])
    # Where every number follows a word and a hyphen, as in wave-9, the hyphen is no minus sign.
    hyphenated = all(re.search(r"[^\W\d]-\d", label) for label in labels)
    return clock_of_numbers(np.abs(numbers) if hyphenated else numbers, counts)
