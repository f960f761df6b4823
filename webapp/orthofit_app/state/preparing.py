"""Changes to how the file is prepared, and the small forms that make its steps."""

from dataclasses import replace
from typing import Any

import param

from orthofit.analysis.plan import Analysis, Label
from orthofit.data.code_questions import code_fixes
from orthofit.data.column import number_label
from orthofit.data.design_matrix import FEWEST_SHOWN
from orthofit.data.options import ColumnType
from orthofit.data.steps import (
    OPERATION_WORDS,
    TEST_WORDS,
    Derived,
    LeftOut,
    Merged,
    Reference,
    RowFilter,
    needs_other,
    needs_value,
)
from orthofit.errors import Fix, OrthofitError, SettingError, counted
from orthofit_app.state.form import items_of, typed_number
from orthofit_app.state.opening import change_settings
from orthofit_app.state.store import Store

_OPERATIONS = {
    "Logarithm": "log",
    "Logarithm of 1 plus": "log1p",
    "Multiply by a factor": "scale",
    "Standardise": "standardise",
    "Square": "square",
    "1 from a threshold up": "threshold",
    "Winsorise (% in each tail)": "winsorise",
    "Add another column": "sum",
    "Subtract another column": "difference",
    "Divide by another column": "ratio",
    "Multiply by another column": "product",
    "Value in an earlier period": "lag",
    "Value in a later period": "lead",
    "Change since an earlier period": "change",
    "1 from a start date on": "begun",
    "1 where two flags are both on": "both",
    "A category for each pair of values": "pair",
    "Year of a date": "year",
}
_OPERATIONS |= {name.capitalize(): name for name in OPERATION_WORDS if name not in _OPERATIONS.values()}


async def set_type(store: Store, column: str, kind: Any) -> None:
    def retyped(analysis: Analysis) -> Analysis:
        others = tuple(entry for entry in analysis.read.types if entry.column != column)
        return replace(analysis, read=replace(analysis.read, types=(*others, ColumnType(column, kind))))

    await change_settings(store, retyped)


def set_label(store: Store, column: str, text: str) -> None:
    others = tuple(label for label in store.analysis.labels if label.column != column)
    store.revise(replace(store.analysis, labels=(*others, Label(column, text.strip())) if text.strip() else others))


def settled_codes(store: Store, name: str) -> dict[str, str]:
    """What the user has said that each of a column's codes is."""
    codes = store.analysis.preparation.codes
    return {number_label(code.value): code.meaning for code in codes if code.column == name}


def doubtful_codes(store: Store, name: str) -> list[str]:
    """The suspected codes that are yet to be explained. Those of a derived column are explained at its source."""
    if any(step.name == name for step in store.analysis.preparation.derived):
        return []
    explained = (*settled_codes(store, name), *store.analysis.read.not_missing)
    return [code for code in store.columns[name].codes if code not in explained]


def column_fixes(store: Store, name: str) -> list[Fix]:
    """The buttons beside a column: the answers about its codes, and the ways past whatever makes it unusable."""
    column, codes = store.columns[name], list(map(float, doubtful_codes(store, name)))
    return [*(code_fixes(name, codes) if codes else ()), *(column.fixes if column.problem else ())]


def _prepare(store: Store, **changes: Any) -> None:
    store.revise(replace(store.analysis, preparation=replace(store.analysis.preparation, **changes)))


def set_reference(store: Store, column: str, level: str) -> None:
    others = tuple(entry for entry in store.analysis.preparation.references if entry.column != column)
    usual = (store.columns[column].two_values or ("",))[0]
    _prepare(store, references=others if level == usual else (*others, Reference(column, level)))


def leave_out(store: Store, row: int) -> None:
    """By its number in the file."""
    _prepare(store, left_out=tuple(dict.fromkeys((*store.analysis.preparation.left_out, LeftOut(row)))))
    store.say(f"Row {row} is left out. Press Estimate to see the result without it.")


class StepForm(param.Parameterized):
    """A step in the making. It is tried on the data before it is added, and a refusal stays beside the form."""

    column: str = param.String(default="")  # type: ignore[assignment]
    error: str = param.String(default="")  # type: ignore[assignment]
    steps_field = ""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        store.track(self)

    def step(self) -> object:
        raise NotImplementedError

    async def submit(self) -> None:
        store, steps = self._store, self._store.analysis.preparation
        assert store.data
        try:
            if not self.column:
                raise SettingError("Choose a column first.")
            changes: dict[str, Any] = {
                self.steps_field: tuple(dict.fromkeys((*getattr(steps, self.steps_field), self.step())))
            }
            rows = await store.call(
                "Trying the step",
                "rows_kept",
                store.data.ticket,
                replace(store.analysis, preparation=replace(steps, **changes)),
            )
        except OrthofitError as refusal:
            self.error = str(refusal)
            return
        _prepare(store, **changes)
        self.param.update({name: each.default for name, each in self.param.objects(False).items() if name != "name"})
        store.page.announce(f"Added. That leaves {counted(rows, 'row')}.")


class FilterForm(StepForm):
    test: Any = param.Selector(objects={words: test for test, words in TEST_WORDS.items()}, label="Test")
    value: Any = param.String(default="", label="Value")
    steps_field = "filters"

    def step(self) -> RowFilter:
        return RowFilter(self.column, self.test, () if self.test == "present" else items_of(self.value))


class DerivedForm(StepForm):
    operation: Any = param.Selector(objects=_OPERATIONS, label="Operation")
    amount: Any = param.String(default="", label="Amount")
    other: Any = param.String(default="")
    title: Any = param.String(default="", label="New name")
    steps_field = "derived"

    def step(self) -> Derived:
        value = typed_number(self.amount) if needs_value(self.operation) else None
        other = self.other if needs_other(self.operation) else None
        name = " ".join(self.title.split()) or "_".join(filter(None, (self.operation, self.column, other)))
        if name in self._store.columns:
            raise SettingError(f"There is a column named '{name}' already. Give the new one another name.")
        return Derived(name, self.column, self.operation, value if isinstance(value, float) else None, other)


class MergeForm(StepForm):
    ticked: Any = param.List(default=[], label="Levels to merge")
    title: Any = param.String(default="", label="Merged name")
    steps_field = "merged"

    def levels(self) -> list[str]:
        """Of the chosen column, after the merges so far."""
        column = self._store.columns.get(self.column)
        levels = [level for level, _ in column.levels] if column else []
        for step in self._store.analysis.preparation.merged:
            if step.column == self.column:
                levels = list(dict.fromkeys(step.level if level in step.levels else level for level in levels))
        return levels

    def step(self) -> Merged:
        store, levels = self._store, tuple(level for level in self.levels() if level in self.ticked)
        if len(levels) < 2:
            raise SettingError("Tick at least two levels to merge.")
        # The name appears in reports, which show no rare level.
        rare = any(level in levels and count < FEWEST_SHOWN for level, count in store.columns[self.column].levels)
        usual = f"Merged levels {len(store.analysis.preparation.merged) + 1}" if rare else " or ".join(levels)
        return Merged(self.column, " ".join(self.title.split()) or usual, levels)
