"""Asking what a suspected code for no answer means, before anything reads it as a number or as a level.

Nothing is asked where the answer could change nothing, as when a filter removes every row that holds the code.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from orthofit.arrays import Ints
from orthofit.data.column import Column, level_key, number_label
from orthofit.data.missing_codes import as_numbers, code_text, code_words, suspected_codes
from orthofit.data.roles import Roles, role_called
from orthofit.data.steps import OVER_TIME, Code, Preparation
from orthofit.data.table import DataTable
from orthofit.data.time_codes import years_before_2000
from orthofit.data.transforms import is_in_file, kept_before_deriving, recoded
from orthofit.errors import DataError, Finding, Fix

_LABELS = {"missing": "Treat {} as missing", "real": "Keep {} as real"}
_STEP = "column"
"""What a message calls a column that a step or a follow-up reads."""


@dataclass(frozen=True, eq=False)
class _Doubt:
    """The codes of one column that nobody has explained."""

    column: Column
    """In the rows that are read."""
    role: str
    codes: tuple[float, ...]

    @property
    def message(self) -> str:
        return code_text(self.column, _STEP if _groups_rows(self.role) else self.role, self.codes)

    @property
    def remedy(self) -> str:
        return f"Say whether it is missing or real in '{self.column.name}'."

    @property
    def finding(self) -> Finding:
        discreet = f"'{self.column.name}' may hold a code for a missing value."
        return Finding("missing_code", "warning", self.message, self.remedy, code_fixes(*self.subject), discreet)

    @property
    def subject(self) -> tuple[str, tuple[float, ...]]:
        return self.column.name, self.codes


def _holds_numbers(role: str) -> bool:
    return role != _STEP and role_called(role).holds == "numbers"


def _groups_rows(role: str) -> bool:
    return role != _STEP and role_called(role).holds in ("groups", "times")


def code_fixes(column: str, codes: Sequence[float], where: str = "") -> tuple[Fix, Fix]:
    """The two answers: that these values are missing, and that they are real."""
    shown = " and ".join(map(number_label, codes))

    def answer(meaning: Literal["missing", "real"]) -> Fix:
        steps = tuple(("preparation.codes", Code(column, code, meaning)) for code in codes)
        return Fix(_LABELS[meaning].format(shown) + where, additions=steps)

    return answer("missing"), answer("real")


def settle_for_steps(table: DataTable, roles: Roles, preparation: Preparation) -> list[Finding]:
    """Ask about the file's columns that a merge, a filter or a derived column reads."""
    derived = [name for step in preparation.derived if step.operation != "begun" for name in step.inputs]
    names = [*(step.column for step in preparation.merged), *(rule.column for rule in preparation.filters), *derived]
    if not names:
        return []
    kept = np.flatnonzero(kept_before_deriving(recoded(table, preparation), preparation))
    uses = dict.fromkeys(names, (_STEP, kept))
    if any(step.operation in OVER_TIME for step in preparation.derived):
        # Rows that the filters remove still lend their values to other periods.
        uses |= dict.fromkeys(derived, (_STEP, np.arange(table.n_rows)))
        uses |= dict.fromkeys(roles.times, ("time", kept)) | ({roles.unit: ("unit", kept)} if roles.unit else {})
    unmerged = recoded(table, replace(preparation, merged=()))
    doubts = (
        _doubt(unmerged, unmerged.column(name), role, rows, preparation)
        for name, (role, rows) in uses.items()
        if is_in_file(name, table, preparation)
    )
    return _settled(doubts, preparation)


def settle_for_roles(
    table: DataTable, columns: Mapping[str, Sequence[Column]], rows: Ints, preparation: Preparation
) -> list[Finding]:
    """Ask about the columns in each role, in the rows analysed. A derived one is asked about through its sources."""
    uses: dict[str, str] = {}
    for role in sorted(columns, key=lambda role: (not _holds_numbers(role), not _groups_rows(role))):
        for name in (name for column in columns[role] for name in _read_as_values(column, table, preparation)):
            uses.setdefault(name, "time" if role_called(role).holds == "times" else role)
    return _settled(_doubts_after_steps(table, uses, rows, preparation), preparation)


def settle_for_follow_up(table: DataTable, column: Column, rows: Ints, preparation: Preparation) -> None:
    """Ask about a column that effects may vary with."""
    uses = dict.fromkeys(_read_as_values(column, table, preparation), _STEP)
    _settled(_doubts_after_steps(table, uses, rows, preparation), preparation)


def _read_as_values(column: Column, table: DataTable, preparation: Preparation) -> Iterator[str]:
    """The file's columns whose codes would distort this one. Among start dates, a code only means never."""
    step = next((step for step in preparation.derived if step.name == column.name), None)
    if step is None:
        yield from column.sources
    elif step.operation != "begun":
        for name in step.inputs:
            yield from _read_as_values(table.column(name), table, preparation)


def _doubts_after_steps(
    table: DataTable, uses: Mapping[str, str], rows: Ints, preparation: Preparation
) -> Iterator[_Doubt | None]:
    """A merged column was settled before the merge, and its levels' numbers no longer mean what they did."""
    merged = {table.column(step.column).name for step in preparation.merged}
    for name, role in uses.items():
        if name not in merged:
            yield _doubt(table, table.column(name), role, rows, preparation)


def _doubt(table: DataTable, column: Column, role: str, rows: Ints, preparation: Preparation) -> _Doubt | None:
    read = column if len(rows) == table.n_rows else column.take(rows)
    codes = set(suspected_codes(column))
    # A code may stand apart only in the rows kept. But a filter on the column itself makes gaps that mean nothing.
    if read is not column and not any(_names(rule.column, column, table) for rule in preparation.filters):
        codes.update(suspected_codes(read))
    if not codes:
        return None
    values, explained = as_numbers(read).values, set(_explained(table, column, preparation))
    open_codes = (code for code in sorted(codes - explained) if number_label(code) not in table.real_marks)
    found = tuple(code for code in open_codes if (values == code).any() and _matters(column, role, code))
    return _Doubt(read, role, found) if found else None


def _names(name: str, column: Column, table: DataTable) -> bool:
    """Whether a step means this column by that name, which may be that of a column that is yet to be derived."""
    return name == column.name or (name not in table.names and level_key(name) == level_key(column.name))


def _explained(table: DataTable, column: Column, preparation: Preparation) -> Iterator[float]:
    """The values that the user has spoken of: as codes, or by picking them out in a step."""
    is_own = partial(_names, column=column, table=table)
    yield from (code.value for code in preparation.codes if is_own(code.column))
    texts = [
        *(text for step in preparation.merged if is_own(step.column) for text in step.levels),
        *(text for rule in preparation.filters if rule.test == "is" and is_own(rule.column) for text in rule.values),
        *(entry.level for entry in preparation.references if is_own(entry.column)),
    ]
    if texts:
        levels = column.as_category()
        places = [place for text in texts if (place := levels.level_place(text)) is not None]
        yield from as_numbers(replace(levels, values=np.array(places, float))).values.tolist()


def _matters(column: Column, role: str, code: float) -> bool:
    """Whether a suspect is worth a question in that role."""
    if column.kind == "category" and role in ("control", "fixed effect") and code_words(column, code):
        return False  # A level called "Refused" is plain to see, and is a sound way to adjust for no answer.
    if not _groups_rows(role) or code_words(column, code):
        return True
    # Groups are often numbered with gaps, and periods may count up from just below zero.
    values = as_numbers(column).values
    if years_before_2000(np.unique(values[~np.isnan(values)])) > 1 and role in ("time", "fixed effect"):
        return False
    return abs(code) >= 10 or (code < 0 and (role != "time" or code + 1 not in values))


def _settled(doubts: Iterable[_Doubt | None], preparation: Preparation) -> list[Finding]:
    """Refuse if there is anything to ask. Otherwise give the warnings that the user has chosen to have instead."""
    found = list({doubt.column.name: doubt for doubt in doubts if doubt}.values())
    asked = [
        doubt
        for doubt in found
        if preparation.suspected_codes == "ask"
        or (_holds_numbers(doubt.role) and doubt.column.as_number().kind == "number")
    ]
    if asked:
        raise _question(*asked)
    return [doubt.finding for doubt in found]


def _question(first: _Doubt, *others: _Doubt) -> DataError:
    """A survey uses its codes throughout, so one answer may serve for all the columns."""
    if not others:
        return DataError(f"{first.message} {first.remedy}", code_fixes(*first.subject))
    listed = ", ".join(f"{' or '.join(map(number_label, each.codes))} in '{each.column.name}'" for each in others)
    steps = tuple(step for doubt in (first, *others) for step in code_fixes(*doubt.subject)[0].additions)
    return DataError(
        f"{first.message} So does {listed}. Say whether each is missing or real.",
        [
            Fix("Treat them all as missing", additions=steps),
            *code_fixes(*first.subject, where=f" in '{first.column.name}'"),
        ],
    )
