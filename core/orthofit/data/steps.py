"""What to do with a table before estimating. Plain values only: these are saved with an analysis."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

from orthofit.data.column import number_label
from orthofit.data.roles import Roles as Roles  # The manual imports it with the steps.
from orthofit.errors import SettingError, quoted
from orthofit.options import Declared, check_between, check_choice, declared

FilterTest: TypeAlias = Literal["is", "is not", "<", "<=", ">", ">=", "present"]
Operation: TypeAlias = Literal[
    "log",
    "log1p",
    "scale",
    "standardise",
    "square",
    "threshold",
    "winsorise",
    "sum",
    "difference",
    "ratio",
    "product",
    "lag",
    "lead",
    "change",
    "begun",
    "both",
    "pair",
    "year",
]

TEST_WORDS: dict[FilterTest, str] = {
    "is": "is",
    "is not": "is not",
    "<": "is below",
    "<=": "is at most",
    ">": "is above",
    ">=": "is at least",
    "present": "is not missing",
}
OPERATION_WORDS: dict[Operation, str] = {
    "log": "the natural logarithm of {column}",
    "log1p": "the natural logarithm of 1 plus {column}",
    "scale": "{column} multiplied by {value}",
    "standardise": "{column} less its mean, divided by its standard deviation",
    "square": "the square of {column}",
    "threshold": "1 where {column} is at least {value}, and 0 elsewhere",
    "winsorise": "{column} winsorised at {value}% in each tail",
    "sum": "{column} plus {other}",
    "difference": "{column} minus {other}",
    "ratio": "{column} divided by {other}",
    "product": "{column} multiplied by {other}",
    "lag": "{column} as it was {value} period(s) earlier",
    "lead": "{column} as it was {value} period(s) later",
    "change": "the change in {column} over {value} period(s)",
    "begun": "1 once the time has reached the start in {column}, and 0 before it or if there is none",
    "both": "1 where neither {column} nor {other} is at its reference level, and 0 elsewhere",
    "pair": "a category with a level for each pair of {column} and {other}",
    "year": "the calendar year of {column}",
}
OVER_TIME = ("lag", "lead", "change")


def needs_value(operation: Operation) -> bool:
    return "{value}" in OPERATION_WORDS[operation]


def needs_other(operation: Operation) -> bool:
    return "{other}" in OPERATION_WORDS.get(operation, "")


@dataclass(frozen=True)
class RowFilter:
    """Keeps the rows that pass a test. A row with no value in the column never passes.

    Parameters
    ----------
    column : str
        The column to test, which may be derived.
    test : {"is", "is not", "<", "<=", ">", ">=", "present"}
        How it is compared with the values.
    values : tuple of str
        Levels, numbers with a decimal point, or dates as 2026-04-03. "is" and "is not" take several, "present" none.

    Examples
    --------
    >>> RowFilter("age", ">=", ("18",)).describe()
    "Rows are kept where 'age' is at least 18."
    """

    column: str
    test: FilterTest
    values: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.test not in TEST_WORDS:
            raise SettingError(f"A filter's test is one of {', '.join(TEST_WORDS)}, not '{self.test}'.")
        wanted = 0 if self.test == "present" else 1
        if len(self.values) != wanted and not (self.values and self.test in ("is", "is not")):
            raise SettingError(f"The filter '{self.column} {self.test}' takes {'one' if wanted else 'no'} value.")

    @property
    def condition(self) -> str:
        """The test in words, as the ledger gives it."""
        return f"'{self.column}' {TEST_WORDS[self.test]} {' or '.join(self.values)}".strip()

    def describe(self) -> str:
        """Say what the step does, in one sentence for the report."""
        return f"Rows are kept where {self.condition}."


@dataclass(frozen=True)
class Derived:
    """A new column, worked out from one or two others. It can then have any role.

    Parameters
    ----------
    name : str
        What the new column is called.
    column : str
        What it is made from: a column of the file, or one derived earlier.
    operation : str
        "log", "log1p", "scale", "standardise", "square", "threshold" or "winsorise"; with `other`, "sum",
        "difference", "ratio" or "product"; along the time column, "lag", "lead" or "change". "begun" is 1 from the
        start date that `column` holds. "both" is 1 where `column` and `other`, with two values each, are both on.
        "pair" is a category with a level for each pair of their values, such as a county within a state. "year" is
        the calendar year of a date.
    value : float, optional
        The factor, the threshold, the percentage in each tail, or the number of periods.
    other : str, optional
        The second column of a sum, difference, ratio or product, or of "both" or "pair".

    Examples
    --------
    >>> Derived("log pay", "pay", "log").describe()
    "'log pay' is the natural logarithm of 'pay'."
    """

    name: str
    column: str
    operation: Operation
    value: float | None = None
    other: str | None = None

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that it is made from."""
        return (self.column, self.other) if self.other and needs_other(self.operation) else (self.column,)

    def __post_init__(self) -> None:
        if self.operation not in OPERATION_WORDS:
            raise SettingError(f"An operation is one of {', '.join(OPERATION_WORDS)}, not '{self.operation}'.")
        if not self.name.strip():
            raise SettingError("A derived column needs a name.")
        if self.operation in OVER_TIME and self.value is None:
            object.__setattr__(self, "value", 1.0)
        value = math.nan if self.value is None else self.value
        if needs_value(self.operation) and not math.isfinite(value):
            raise SettingError(f"'{self.name}' needs a number to {self.operation} by.")
        if needs_other(self.operation) and not self.other:
            raise SettingError(f"'{self.name}' needs a second column for the operation '{self.operation}'.")
        if self.operation in OVER_TIME and not (value == int(value) and 1 <= value <= 10_000):
            raise SettingError(f"'{self.name}' needs a whole number of periods, from 1 to 10,000.")
        if self.operation == "winsorise" and not 0 < value < 50:
            raise SettingError(f"'{self.name}' must be winsorised at above 0% and below 50% in each tail.")

    def describe(self) -> str:
        """Say what the step does, in one sentence for the report."""
        words = OPERATION_WORDS[self.operation].format(
            column=f"'{self.column}'", value=number_label(self.value or 0), other=f"'{self.other}'"
        )
        return f"'{self.name}' is {words.replace('period(s)', 'period' if self.value == 1 else 'periods')}."


@dataclass(frozen=True)
class Reference:
    """The level that a column's other levels are compared with.

    Parameters
    ----------
    column : str
        A category, or a number with two values, which then has levels too.
    level : str
        As the data write it.
    """

    column: str
    level: str

    def describe(self) -> str:
        """Say what the step does, in one sentence for the report."""
        return f"The reference level of '{self.column}' is '{self.level}'."


@dataclass(frozen=True)
class LeftOut:
    """One row that is not analysed.

    Parameters
    ----------
    row : int
        Its number in the file, as refusals and findings give it.
    """

    row: int

    def describe(self) -> str:
        """Say what the step does, in one sentence for the report."""
        return f"Row {self.row} is left out."


@dataclass(frozen=True)
class Merged:
    """Levels of a category that become one.

    Parameters
    ----------
    column : str
        The category.
    level : str
        What they are called together.
    levels : tuple of str
        Those to merge.
    """

    column: str
    level: str
    levels: tuple[str, ...]

    def __post_init__(self) -> None:
        if not (self.level.strip() and self.levels):
            raise SettingError(f"Merging levels of '{self.column}' needs the levels, and a name for them together.")

    def describe(self) -> str:
        """Say what the step does, in one sentence that names the levels."""
        return f"In '{self.column}', {quoted(self.levels, 20)} become '{self.level}'."

    def describe_discreetly(self) -> str:
        """Say what the step does without naming the levels, which are often rare and could identify someone."""
        return f"In '{self.column}', {len(self.levels):,} levels become '{self.level}'."


@dataclass(frozen=True)
class Code:
    """What a value that looks like a code for no answer is, in one column.

    Parameters
    ----------
    column : str
        A column of the file.
    value : float
        The suspect value, such as 999.
    meaning : {"missing", "real"}
        Whether it becomes a gap, or is kept without further warning.
    """

    column: str
    value: float
    meaning: Literal["missing", "real"]

    def __post_init__(self) -> None:
        check_choice("A code's meaning", self.meaning, ("missing", "real"))
        check_between("A code", self.value, -math.inf)

    def describe(self) -> str:
        """Say what the step does, in one sentence for the report."""
        return f"In '{self.column}', {number_label(self.value)} is a {self.meaning} value."


@dataclass(frozen=True)
class Preparation(Declared):
    """What is done to a table before estimating. The table itself is never changed.

    Examples
    --------
    >>> Preparation(filters=(RowFilter("age", ">=", ("18",)),), missing="impute").describe()[0]
    "Rows are kept where 'age' is at least 18."

    Parameters
    ----------
    filters : tuple of RowFilter
        A row must pass them all.
    derived : tuple of Derived
        New columns, made in this order.
    references : tuple of Reference
        Where the usual reference level is not the one wanted.
    left_out : tuple of LeftOut
        Single rows to drop.
    codes : tuple of Code
        Which suspect values are missing, and which real.
    merged : tuple of Merged
        Levels to pool.
    """

    filters: tuple[RowFilter, ...] = ()
    derived: tuple[Derived, ...] = ()
    references: tuple[Reference, ...] = ()
    missing: str = declared(
        "drop",
        "Missing values",
        "Dropped rows are counted beside the result. Only controls are ever imputed.",
        "choice",
        {"drop": "Drop incomplete rows", "impute": "Impute controls, with indicators"},
    )
    pool_below: int = declared(
        0,
        "Pool levels below",
        "Levels of a control with fewer rows are merged. At 0 they are absorbed as fixed effects.",
        "whole",
        bounds=(0, 1_000_000),
    )
    left_out: tuple[LeftOut, ...] = ()
    codes: tuple[Code, ...] = ()
    merged: tuple[Merged, ...] = ()
    two_values: str = declared(
        "units",
        "Numbers with two values",
        "Whether a dose of 0 or 10 has an effect per unit, or for the whole step.",
        "choice",
        {"units": "Keep their units", "levels": "Compare as two levels"},
    )
    references_by: str = declared(
        "words",
        "Reference levels by",
        "By words, 'No' is the reference whatever its code, and the order of a control's levels changes nothing.",
        "choice",
        {"words": "Their words", "codes": "The file's codes, then words"},
    )
    suspected_codes: str = declared(
        "ask",
        "Suspected codes",
        "For values such as −99. In a numeric outcome, treatment, instrument or weight, they are always asked about.",
        "choice",
        {"ask": "Ask what they mean", "warn": "Use them as they are, with a warning"},
    )

    def describe(self) -> tuple[str, ...]:
        """List a sentence for each step, and one on missing values. No level that was merged away is named."""
        before: list[LeftOut | Code] = [*self.left_out, *self.codes]
        after: list[Derived | RowFilter | Reference] = [*self.derived, *self.filters, *self.references]
        missing = (
            "Rows with a missing value in any column used are dropped."
            if self.missing == "drop"
            else "Missing controls are filled with the median, or given a level of their own, and marked by "
            "indicators; rows with other missing values are dropped."
        )
        return (
            *(step.describe() for step in before),
            *(step.describe_discreetly() for step in self.merged),
            *(step.describe() for step in after),
            missing,
        )


NO_PREPARATION = Preparation()
