"""A typed column, whether it came from a file, a data frame or an array."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.calendar_units import CalendarUnit
from orthofit.data.short_floats import as_typed
from orthofit.errors import DataError, Finding, Fix, quoted

Kind: TypeAlias = Literal["number", "category", "date"]
Severity: TypeAlias = Literal["note", "warning"]

SECONDS_A_DAY = 86_400
_MOST_LEVELS_SORTED = 20_000
_FEWEST_CODES = 20
_MIXED_CASE = re.compile(r"[a-z][\d_-]*[A-Z]")
_WORD = re.compile(r"[^\W\d_]{3}")
LEADING_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+$)?", re.ASCII)


@dataclass(frozen=True)
class Assumption:
    """A choice that the reader made for the user."""

    message: str
    option: str
    """The field of ReadOptions that changes it, if one does."""
    columns: tuple[str, ...] = ()
    """The columns it bears on; none for the whole file."""
    severity: Severity | None = None
    """If set, it is repeated as a finding beside any result that it bears on."""
    fixes: tuple[Fix, ...] = ()
    quotes_cells: bool = False
    discreet: str = ""
    """What to say where no cell may be shown, if the usual words for one that `quotes_cells` would say too little."""
    rows: tuple[int, ...] = ()
    """The places of the rows it bears on; none for all of them."""

    def as_finding(self) -> Finding:
        option = f"the reading option '{self.option.replace('_', ' ')}'"
        discreet = self.discreet
        if self.quotes_cells and not discreet:
            discreet = f"How some cells of {quoted(self.columns) or 'the file'} were read depends on {option}."
        remedy = f"If that is wrong, set {option}." if self.option else ""
        return Finding("reading_assumption", self.severity or "note", self.message, remedy, self.fixes, discreet)


@dataclass(frozen=True, eq=False)
class Obstacle:
    """Why a column cannot be used until the user decides something."""

    problem: str
    remedy: str
    fixes: tuple[Fix, ...] = ()
    cells: Mapping[int, str] | None = None
    """The text of the offending cells by position, unless the whole column is in doubt."""

    def message(self, row_name: Callable[[int], str], kept: Mask | None = None) -> str | None:
        """None if every offending cell is in a row that is not kept."""
        if self.cells is None:
            return f"{self.problem} {self.remedy}".strip()
        rows = np.fromiter(self.cells, np.intp, len(self.cells))
        rows = rows if kept is None else rows[kept[rows]]
        shown = ", ".join(f"'{self.cells[at][:40]}' in {row_name(at)}" for at in rows[:5].tolist())
        more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
        return f"{self.problem}: {shown}{more}. {self.remedy}" if shown else None


@dataclass(frozen=True, eq=False)
class Written:
    """A column's numbers as its source has them, in case they are identifiers. They are fetched only if needed."""

    fetch: Callable[[], tuple[Ints, Sequence[str]]]
    """Gives each row's place among the distinct texts, and those texts."""
    is_measure: bool = False
    """Whether the user has set the column's type to number."""

    @cached_property
    def cells(self) -> tuple[Ints, Sequence[str]]:
        return self.fetch()


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Kind
    values: Floats
    """Numbers, days since 1970, or positions in `levels`. NaN where there is no value."""
    levels: tuple[str, ...] = ()
    obstacles: tuple[Obstacle, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    origins: tuple[str, ...] = ()
    """For a derived column, the file's columns that it goes back to."""
    codes: tuple[float, ...] = ()
    """For a category that was made from numbers, the number of each level."""
    value_labels: Mapping[float, str] = field(default_factory=dict)
    """What the file calls some of a column's numbers."""
    shift: int = 0
    """For a lag or a lead, how many periods after the row's own its latest input was observed."""
    log_of: str = ""
    """For a column derived as a natural logarithm, the column that it is the logarithm of."""
    written: Written | None = None
    """For numbers that were text, or that have more digits than a double holds."""
    float_bytes: int = 8
    """The size of the floats that the source stored its numbers in."""
    calendar: CalendarUnit | None = None
    """For dates that stand for whole years, quarters and so on. Each value is then the first day of its period."""

    @property
    def sources(self) -> tuple[str, ...]:
        return self.origins or (self.name,)

    def comes_from(self, other: "Column") -> bool:
        """Whether all that went into the other column went into this one. A change may be adjusted for its start."""
        return set(other.sources) <= set(self.sources) and self.shift >= other.shift

    @cached_property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.values.min(initial=0)))

    @property
    def missing(self) -> Mask:
        return np.isnan(self.values)

    def take(self, rows: Ints | slice) -> "Column":
        return replace(self, values=self.values[rows], obstacles=(), assumptions=(), origins=(), written=None)

    def check_usable(self, row_name: Callable[[int], str], kept: Mask | None = None) -> None:
        for obstacle in self.obstacles:
            if message := obstacle.message(row_name, kept):
                raise DataError(message, obstacle.fixes)

    def label(self, value: float) -> str:
        """One value as the user would write it."""
        if np.isnan(value):
            return ""
        if self.kind == "category":
            return self.levels[int(value)]
        if self.kind == "date" and self.calendar:
            return self.calendar.label(value)
        if self.kind == "date":
            moment = np.datetime64(round(value * SECONDS_A_DAY), "s")
            return str(moment).removesuffix("T00:00:00").replace("T", " ")
        return number_label(value)

    def held(self, number: float) -> float:
        """The value that a number would have if it were typed into the column's source, as 99999999 becomes 1e8."""
        with np.errstate(over="ignore"):
            return float(as_typed(np.array([number], f"f{self.float_bytes}"))[0])

    def first_day_of(self, label: str) -> float:
        """The date that a label such as 2026-04-03 stands for, or 2026Q2 in a column of quarters."""
        day = self.calendar.first_day_of(label) if self.calendar else None
        return float(days_since_1970(np.array(label.strip(), "datetime64[us]"))) if day is None else day

    def level_place(self, text: str) -> int | None:
        """Of the level with that label or, failing that, with that number: 11 finds 11.0, and a labelled code."""
        if text in self.levels:
            return self.levels.index(text)
        keys = [level_key(level) for level in self.levels]
        if level_key(text) in keys:
            return keys.index(level_key(text))
        if not LEADING_NUMBER.fullmatch(text.strip()):
            return None
        written = [
            float(key) if LEADING_NUMBER.fullmatch(key) else np.nan for key in (key.replace(",", ".") for key in keys)
        ]
        places = [place for place, number in enumerate(self.codes or written) if number == self.held(float(text))]
        return places[0] if len(places) == 1 else None

    def as_category(self) -> "Column":
        """The same column with each distinct value as a level, and no unused levels."""
        present = ~self.missing
        if self.kind == "category":
            codes = self.values[present].astype(np.intp)
            used = np.bincount(codes, minlength=len(self.levels)) > 0
            if used.all():
                return self
            distinct, codes = np.flatnonzero(used), (np.cumsum(used) - 1)[codes]
        else:
            distinct, codes = np.unique(self.values[present], return_inverse=True)
        values = np.full(len(self.values), np.nan)
        values[present] = codes
        numbers = distinct if self.kind == "number" else np.array(self.codes)[distinct] if self.codes else distinct[:0]
        levels = tuple(map(self.label, distinct.tolist()))
        return replace(self, kind="category", values=values, levels=levels, codes=tuple(numbers.tolist()), written=None)

    def as_number(self) -> "Column":
        """A category as the numbers that it was made from, if it was."""
        if not self.codes:
            return self
        labels = dict(zip(self.codes, self.levels, strict=True))
        return replace(self, kind="number", values=self.by_level(self.codes), levels=(), codes=(), value_labels=labels)

    def by_level(self, numbers: Sequence[float]) -> Floats:
        """For each row of a category, the number that is given for its level; NaN for a gap."""
        return np.append(numbers, np.nan)[np.nan_to_num(self.values, nan=-1).astype(np.intp)]

    def two_values(self) -> tuple[float, float] | None:
        """The lower and higher value, if there are exactly two."""
        start = self.values[:64]
        if not len(start) or len(set(start[~np.isnan(start)].tolist())) > 2:
            return None
        low, high = np.fmin.reduce(self.values), np.fmax.reduce(self.values)
        if not low < high or np.any((self.values > low) & (self.values < high)):
            return None
        return float(low), float(high)


def number_label(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def level_key(label: str) -> str:
    """What two spellings of one level have in common."""
    return unicodedata.normalize("NFC", " ".join(label.split()).casefold().replace("’", "'"))


def new_codebook() -> defaultdict[Any, int]:
    """Gives each new item the next code."""
    return defaultdict(count().__next__)


def coded(items: Sequence[Hashable], codebook: defaultdict[Any, int]) -> Ints:
    return np.fromiter(map(codebook.__getitem__, items), np.intp, len(items))


def first_appearance_codes(labels: NDArray[Any]) -> Ints:
    if labels.dtype.kind == "O":
        return coded(labels.tolist(), new_codebook())
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def category_column(
    name: str, codes: Ints, labels: Sequence[str], absent: Mask | None = None, keep_order: bool = False
) -> Column:
    """Merge the labels that differ only in case or padding. Blank and `absent` labels are missing."""
    # One call for all the labels, since there may be a million.
    keys = list(map(str.strip, labels if _case_matters(labels, codes) else level_key("\0".join(labels)).split("\0")))
    if absent is not None:
        for position in np.flatnonzero(absent).tolist():
            keys[position] = ""
    first_spelling = dict(zip(reversed(keys), reversed(labels), strict=True))
    order = list(filter(None, dict.fromkeys(keys)))
    if not keep_order and len(order) <= _MOST_LEVELS_SORTED:
        order.sort(key=_numbers_first)
    positions: dict[str, float] = dict(zip(order, count()))
    positions[""] = np.nan
    recoded = np.fromiter(map(positions.__getitem__, keys), float, len(keys))
    levels = tuple(map(str.strip, map(first_spelling.__getitem__, order)))
    return Column(name, "category", recoded[codes], levels)


def _case_matters(labels: Sequence[str], codes: Ints) -> bool:
    """Whether these are codes that a program made from capitals and small letters, such as a7Xk, or a0 and A0."""
    start = labels[:1000]
    if len(start) < _FEWEST_CODES:
        return False
    words = {label.strip(): place for place, label in enumerate(start) if " " not in label.strip()}
    mixed, numbered = set(filter(_MIXED_CASE.search, words)), {word for word in words if any(map(str.isdigit, word))}
    if numbered and len(mixed) > len(start) / 8:
        return True
    spellings = defaultdict[str, set[str]](set)
    for word in words:
        spellings[word.casefold()].add(word)
    # Leeds 1 and LEEDS 1 are one word typed in two ways.
    coded_words = mixed | {word for word in numbered if not _WORD.search(word)}
    twins = [[words[word] for word in own] for own in spellings.values() if len(own) > 1 and own & coded_words]
    if len(twins) <= len(start) / 16:
        return False
    # A slip of the shift key is rare beside the usual spelling. Two different codes are about equally common.
    counts = np.bincount(codes % len(labels), minlength=len(labels))
    return bool(3 * sum(counts[each].min() for each in twins) > sum(counts[each].max() for each in twins))


def _numbers_first(key: str) -> tuple[float, str]:
    """So that 5 mg comes before 10 mg."""
    number = LEADING_NUMBER.match(key)
    return (float(number[0]) if number else np.inf), key


def days_since_1970(moments: NDArray[np.datetime64]) -> Floats:
    return (moments.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def obstacle_at(rows: Mask, column: Column, problem: str, remedy: str) -> tuple[Obstacle, ...]:
    """An obstacle that quotes the column's values in those rows, if there are any."""
    cells = {at: column.label(column.values[at]) for at in np.flatnonzero(rows).tolist()}
    return (Obstacle(problem, remedy, cells=cells),) if cells else ()
