"""Taking the names of rare levels out of whatever is shown without row-level data.

The report and the kept runs pass through here whole, so a new finding or table needs nothing of its own. To be caught
for certain, a message puts a level in quotes and names its column, and a table gives it a cell to itself.
"""

import re
from dataclasses import fields, is_dataclass, replace
from typing import Any, Literal, TypeVar, get_origin

import numpy as np

from orthofit.analysis.stand_ins import columns_used, labels_without
from orthofit.data.column import Column, level_key
from orthofit.data.rare_levels import RARE_LEVEL, Level, Names, RareLevels, is_distinctive
from orthofit.data.roles import Roles, role_called
from orthofit.data.table import DataTable
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render.document import References
from orthofit.render.numbers import Number

T = TypeVar("T")

_QUOTED = re.compile(r"(?<!\w)'(.+?)'(?!\w)")
_CITED = re.compile(r"(,? (and )?[A-Z][\w'’-]+| et al\.)*,? \(?(19|20)\d\d\b|'s\b|–[A-Z]")


class Discretion:
    """Rewrites text about one result, so that it names no level that fewer than five people have."""

    def __init__(self, result: StudyFit) -> None:
        sample = result.unlabelled.sample
        table = sample.file_table or DataTable("", (), np.arange(0))
        roles, steps = sample.roles or Roles("", ()), sample.preparation
        self._rare = rare = RareLevels.of(table, roles, steps)
        table = rare.table
        names = set(map(level_key, columns_used(roles, steps, result.spec)))
        used = [column for column in table.columns if level_key(column.name) in names]
        grouping = [
            name for role, own in roles.by_role().items() if role_called(role).holds == "groups" for name in own
        ]
        self._naming = [each for each in used if each.kind == "category" or each.name in grouping]
        self._names = Names(rare.levels_in(used))
        self._labels = dict(result.labels)
        self._columns = {self._labels.get(name, name): table.column(name) for name in table.names}
        self._columns |= dict(zip(table.names, table.columns, strict=True))
        self._phrases = self._own_words()

    def __call__(self, value: T) -> T:
        """A copy of a text, or of any table, chart, document or collection, with all its text rewritten."""
        return self._rewritten(value)

    def _rewritten(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._text(value)
        if type(value) in (tuple, list):
            return type(value)(map(self._rewritten, value))
        if isinstance(value, dict):
            return {key: self._rewritten(item) for key, item in value.items()}
        if is_dataclass(value) and not isinstance(value, type | Number | References):
            # A field with fixed choices, such as a mark's colour, holds no text of the data's.
            names = (each.name for each in fields(value) if get_origin(each.type) is not Literal)
            return replace(value, **{name: self._rewritten(getattr(value, name)) for name in names})
        return value

    def _own_words(self) -> dict[str, str]:
        """The steps and labels that name a rare level, with what to put instead."""
        steps, hidden = self._rare.preparation, self._rare.steps_without(_unnamed)
        pairs = [
            *((old.condition, new.condition) for old, new in zip(steps.filters, hidden.filters, strict=True)),
            *((old.describe(), new.describe()) for old, new in zip(steps.references, hidden.references, strict=True)),
            *(
                (old.level, new.level)
                for old, new in zip(steps.merged, hidden.merged, strict=True)
                if is_distinctive(old.level)
            ),
            *zip(self._labels.values(), labels_without(self._names, self._labels.values(), _unnamed), strict=True),
        ]
        return dict(sorted(((old, new) for old, new in pairs if old != new), key=lambda pair: -len(pair[0])))

    def _text(self, text: str) -> str:
        for old, new in self._phrases.items():
            if old in text:
                text = re.sub(rf"(?<!\w){re.escape(old)}(?!\w)", new.replace("\\", r"\\"), text)
        named = [self._columns[name] for name in _QUOTED.findall(text) if name in self._columns]
        text = self._names.replaced(text, _unnamed, self._is_meant)
        text = _QUOTED.sub(lambda match: RARE_LEVEL if self._is_quoted_level(match[1], named) else match[0], text)
        return text.replace(f"'{RARE_LEVEL}'", RARE_LEVEL)

    def _is_quoted_level(self, text: str, named: list[Column]) -> bool:
        """Whether quoted text is a rare level. It is looked for first in the columns that the same message names."""
        if text in self._columns:
            return False
        levels = self._levels(text, named) or self._levels(text, self._naming)
        return any(map(self._rare.is_rare, levels))

    def _levels(self, text: str, columns: list[Column]) -> list[Level]:
        return [level for column in columns if (level := self._rare.level(column, text))]

    def _is_meant(self, level: Level, text: str, start: int, end: int) -> bool:
        """Whether words that are a rare level's name stand for that level, and are not just those words."""
        name, column = text[start:end], level.column.name
        called = (column, self._labels.get(column, column))
        if name != level.name or name in self._columns:
            return False
        if text.endswith(tuple(f"{each}{link}" for each in called for link in (" = ", " is ", " is not ")), 0, start):
            return not text.startswith(".", end) or not text[end + 1 : end + 2].isdigit()
        if not is_distinctive(name) or text.endswith("–", 0, start) or _CITED.match(text, end):
            return False
        if not all(map(self._rare.is_rare, self._levels(name, self._naming))):
            return False
        is_plain_word = name.isalpha() and name.islower()
        return not is_plain_word or name == text or any(each in text for each in called)


def _unnamed(_: Level) -> str:
    return RARE_LEVEL
