"""A saved analysis that names no rare level, and yet replays.

Where a step names one, the saved form has a stand-in such as "(rare level 17:3fa9c2d4e1f0)". The number is the place
of the level's first row among the data. The rest is an HMAC of its name, whose key is a digest of the data themselves,
so a guessed name can be tried only by someone who has the data. The key does not depend on the order of the rows.
"""

import hmac
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from orthofit.analysis.plan import Analysis
from orthofit.data.column import Column
from orthofit.data.fingerprint import changed_columns, differences, secret_of
from orthofit.data.missing_codes import may_be_code
from orthofit.data.options import ReadOptions
from orthofit.data.rare_levels import RARE_LEVEL, Level, Names, RareLevels, StandIn, is_distinctive, with_levels
from orthofit.data.roles import Roles
from orthofit.data.steps import Preparation
from orthofit.data.table import DataTable
from orthofit.errors import DataError
from orthofit.spec.specification import Specification

STAND_IN = re.compile(r"\(rare level (?P<place>[1-9]\d{0,11}):(?P<tag>[0-9a-f]{12})\)")


def columns_used(roles: Roles, steps: Preparation, spec: Specification) -> list[str]:
    """The file's columns that an analysis reads, each once."""
    asked = spec.follow_ups
    names = [
        *(name for names in roles.by_role().values() for name in names),
        *(step.column for step in steps.filters),
        *(name for step in steps.derived for name in step.inputs),
        *(step.column for step in steps.merged),
        *(step.column for step in steps.references),
        *(asked.subgroups, asked.curve, *asked.modifiers, *asked.policy),
    ]
    derived = {step.name for step in steps.derived}
    return [name for name in dict.fromkeys(names) if name and name not in derived]


def has_stand_ins(analysis: Analysis) -> bool:
    return bool(STAND_IN.search(repr((analysis.read, analysis.preparation, analysis.labels))))


def concealed(analysis: Analysis, table: DataTable) -> Analysis:
    """Replace each rare level in the steps, labels and missing marks by a stand-in. It needs the fingerprint."""
    assert analysis.data
    names = [each.name for each in analysis.data.columns]
    rare = RareLevels.of(table, analysis.roles, analysis.preparation)
    marks = _rare_marks(analysis, table)

    @cache
    def key() -> bytes:
        """Digest the table as it is read without the rare marks, which is all that a replay can do at first."""
        usual = tuple(mark for mark in analysis.read.missing_marks if mark not in marks)
        return secret_of(_reread(table, replace(analysis.read, missing_marks=usual)) if marks else table, names)

    def stand_in(level: Level) -> str:
        return f"(rare level {np.argmax(level.column.values == level.value) + 1}:{_tag(key(), level.name)})"

    texts = [label.text for label in analysis.labels]
    if texts:
        texts = labels_without(Names(rare.levels_in([*map(table.column, names)])), texts, stand_in)
    hidden_marks = tuple(stand_in(marks[mark]) if mark in marks else mark for mark in analysis.read.missing_marks)
    return _with(analysis, hidden_marks, rare.steps_without(stand_in), texts)


def labels_without(names: Names, labels: Iterable[str], stand_in: StandIn) -> list[str]:
    """Labels with a stand-in for any rare level's name, apart from numbers and initials."""

    def is_a_word(level: Level, *_: object) -> bool:
        return is_distinctive(level.name)

    return [names.replaced(text, stand_in, is_a_word) for text in labels]


def revealed(analysis: Analysis, table: DataTable) -> tuple[Analysis, DataTable]:
    """Replace any stand-ins by the real names. If one was a mark for a missing value, read the table again."""
    if not has_stand_ins(analysis):
        return analysis, table
    finder = _Finder(analysis, table)
    marks = tuple(STAND_IN.sub(finder.mark, mark) for mark in analysis.read.missing_marks)
    if marks != analysis.read.missing_marks:
        finder.table = _reread(table, replace(analysis.read, missing_marks=marks))
    steps = with_levels(analysis.preparation, lambda column, text: STAND_IN.sub(partial(finder.level, column), text))
    texts = [STAND_IN.sub(finder.word, label.text) for label in analysis.labels]
    return _with(analysis, marks, steps, texts), finder.table


class _Finder:
    """Looks in a table for the levels that stand-ins were made from."""

    def __init__(self, analysis: Analysis, table: DataTable) -> None:
        self._analysis, self.table, saved = analysis, table, analysis.data
        self._names = [each.name for each in saved.columns] if saved else []
        self._key = cache(partial(secret_of, table, self._names))
        self._in_steps: dict[str, str] = {}

    def level(self, name: str, match: re.Match[str]) -> str:
        column = self._levels.column(name)
        if not (found := column and (self._among([column], match) or self._by_row(column, match))):
            raise self._lost(f"A step names a rare level of '{name}'", match)
        self._in_steps[match[0]] = found
        return found

    @cached_property
    def _levels(self) -> RareLevels:
        return RareLevels.of(self.table, self._analysis.roles, self._analysis.preparation)

    def mark(self, match: re.Match[str]) -> str:
        if found := self._among(_as_typed(self.table, self._analysis.read), match):
            return found
        raise self._lost("A mark for a missing value is a rare value", match)

    def word(self, match: re.Match[str]) -> str:
        """Find a level that a label names. A label changes no number, so a lost level is simply left unnamed."""
        categories = [each for each in self.table.columns if each.kind == "category"]
        return self._in_steps.get(match[0]) or self._among(categories, match) or RARE_LEVEL

    def _by_row(self, column: Column, match: re.Match[str]) -> str | None:
        """Find a level by its row, when a change to other columns has changed the key but left this column alone."""
        changed = changed_columns(self._analysis.data, self.table) if self._analysis.data else []
        return _cell(column, match) if changed and column.name in set(self._names) - set(changed) else None

    def _among(self, columns: list[Column], match: re.Match[str]) -> str | None:
        if not self._names or any(name not in self.table.names for name in self._names):
            return None

        def candidates() -> Iterator[str]:
            yield from (_cell(column, match) for column in columns)
            for column in columns:
                yield from column.as_category().levels if column.name in self._names else column.levels

        return next((name for name in candidates() if _tag(self._key(), name) == match["tag"]), None)

    def _lost(self, subject: str, match: re.Match[str]) -> DataError:
        saved = self._analysis.data
        changes = " ".join(differences(saved, self.table)) if saved else ""
        cause = (
            f"These are not the data that the analysis was saved with, so that level cannot be found. {changes}"
            if changes
            else "These data no longer have that level."
        )
        return DataError(
            f"{subject}, which the saved analysis keeps secret. {cause} It was first held by row "
            f"{int(match['place']):,} of the data, not counting the header. Use the original data, or write the "
            f"level's name in place of {match[0]}."
        )


def _tag(key: bytes, name: str) -> str:
    return hmac.new(key, name.encode(errors="replace"), "sha256").hexdigest()[:12]


def _cell(column: Column, match: re.Match[str]) -> str:
    place = int(match["place"]) - 1
    return column.label(column.values[place]) if place < len(column.values) else ""


def _with(analysis: Analysis, marks: tuple[str, ...], steps: Preparation, texts: list[str]) -> Analysis:
    labels = tuple(replace(label, text=text) for label, text in zip(analysis.labels, texts, strict=True))
    return replace(analysis, read=replace(analysis.read, missing_marks=marks), preparation=steps, labels=labels)


def _reread(table: DataTable, options: ReadOptions) -> DataTable:
    if table.reread is None:
        raise DataError("This table was not read with the analysis's reading options. Pass `analysis.read` as those.")
    return replace(table.reread(options), index=table.index)


def _as_typed(table: DataTable, options: ReadOptions) -> list[Column]:
    """Read the columns without the user's missing marks. Stray words among numbers become further columns."""
    columns = list(_reread(table, replace(options, missing_marks=(), types=())).columns)
    for column, cells in [(each, obstacle.cells) for each in columns for obstacle in each.obstacles if obstacle.cells]:
        words, values = list(dict.fromkeys(cells.values())), np.full(len(column.values), np.nan)
        places = {word: place for place, word in enumerate(words)}
        values[list(cells)] = [places[word] for word in cells.values()]
        columns.append(Column(f"{column.name}\0strays", "category", values, tuple(words)))
    return columns


def _rare_marks(analysis: Analysis, table: DataTable) -> dict[str, Level]:
    """The user's marks for a missing value that are rare wherever they occur. A usual code such as -99 is no secret."""
    marks = [mark for mark in analysis.read.missing_marks if not _is_usual_code(mark)]
    if not marks or table.reread is None:
        return {}
    columns = _as_typed(table, analysis.read)
    rare = RareLevels(replace(table, columns=tuple(columns)), analysis.roles, analysis.preparation)
    found = {mark: [level for column in columns if (level := rare.level(column, mark))] for mark in marks}
    return {mark: levels[0] for mark, levels in found.items() if levels and all(map(rare.is_rare, levels))}


def _is_usual_code(mark: str) -> bool:
    try:
        return may_be_code(float(mark))
    except ValueError:
        return False
