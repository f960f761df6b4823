"""Row filters, recoding and derived columns."""

from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.data.calendar_units import CalendarUnit
from orthofit.data.column import (
    Assumption,
    Column,
    Obstacle,
    category_column,
    level_key,
    obstacle_at,
)
from orthofit.data.exact_labels import as_filtered
from orthofit.data.identifiers import with_exact_identifiers
from orthofit.data.missing_codes import as_numbers
from orthofit.data.periods import shifted
from orthofit.data.roles import Roles
from orthofit.data.start_dates import flag_with_doubts, has_begun, with_marks_read
from orthofit.data.steps import OVER_TIME, Derived, FilterTest, Merged, Preparation, RowFilter
from orthofit.data.table import DataTable
from orthofit.data.time_columns import along_time, other_rows
from orthofit.errors import DataError, Fix, SettingError, quoted
from orthofit.sampling.groups import dense_ranks

_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_OF_TWO = {"sum": np.add, "difference": np.subtract, "ratio": np.divide, "product": np.multiply}
_DOMAINS: dict[str, tuple[FilterTest, tuple[str]]] = {
    "log": (">", ("0",)),
    "log1p": (">", ("-1",)),
    "ratio": ("is not", ("0",)),
}


def passing(table: DataTable, rule: RowFilter, kept: Mask) -> Mask:
    """Which rows pass the filter. `kept` marks those that earlier filters have left."""
    column = table.column(rule.column)
    if rule.test == "present":
        return ~column.missing
    column = as_filtered(column, rule.test, rule.values)
    column.check_usable(table.row_name, kept)
    if rule.test in _COMPARISONS and column.kind == "category":
        raise SettingError(f"'{column.name}' is a category, so a filter on it must use 'is' or 'is not'.")
    values = [filter_value(column, text) for text in rule.values]
    if rule.test in _COMPARISONS:
        return _COMPARISONS[rule.test](column.values, values[0])
    return np.isin(column.values, values, invert=rule.test == "is not") & ~column.missing


def not_left_out(table: DataTable, preparation: Preparation) -> Mask:
    numbers = [step.row for step in preparation.left_out]
    if not numbers:
        return np.ones(table.n_rows, bool)
    if absent := [number for number in numbers if number not in table.row_numbers]:
        raise SettingError(
            f"Row {absent[0]} is to be left out, but the data are in rows {table.row_numbers[0]} to "
            f"{table.row_numbers[-1]} and it is not among them.",
            [Fix("Leave out no rows", settings=(("preparation.left_out", ()),))],
        )
    return np.isin(table.row_numbers, numbers, invert=True)


def filter_value(column: Column, text: str, step: str = "filter") -> float:
    """The value of the column that a step means by the text."""
    try:
        if column.kind == "category" and (place := column.level_place(text)) is not None:
            return place
        if column.kind == "number" and np.isfinite(float(text)):
            return column.held(float(text))
        if column.kind == "date" and text.strip()[:4].isdigit():
            return column.first_day_of(text)
    except ValueError:
        pass
    wanted = {
        "category": f"one of its levels: {quoted(column.levels, 12)}",
        "number": "a number, such as 1234.5",
        "date": "a date, such as 2026-04-03",
    }
    raise SettingError(f"The {step} on '{column.name}' has the value '{text}'. Give {wanted[column.kind]}.")


def with_derived(table: DataTable, preparation: Preparation, roles: Roles | None = None) -> DataTable:
    """The table with its codes and merges applied, its derived columns added, and every row still in it."""
    table = recoded(with_exact_identifiers(table, roles, preparation), preparation)
    if not preparation.derived:
        return table
    # Means and percentiles come from the rows that the filters on the file's own columns keep.
    kept = kept_before_deriving(table, preparation)
    for step in preparation.derived:
        if step.name in table.names:
            raise SettingError(f"There is a column named '{step.name}' already. Give the derived one another name.")
        if step.operation in OVER_TIME:
            made = _over_time(table, step, roles, kept)
        elif step.operation == "begun":
            made = _begun(table, step, roles, kept)
        elif step.operation == "both":
            made = _both(table, step, roles, preparation, kept)
        elif step.operation == "pair":
            made = _pair(table, step, kept)
        else:
            made = _derive(list(map(table.column, step.inputs)), step, kept)
        table = replace(table, columns=(*table.columns, made))
    return table


def is_in_file(name: str, table: DataTable, preparation: Preparation) -> bool:
    """Whether a step means one of the file's own columns by that name, and not a derived one."""
    return name in table.names or all(level_key(name) != level_key(step.name) for step in preparation.derived)


def kept_before_deriving(table: DataTable, preparation: Preparation) -> Mask:
    """The rows that are not left out, and that pass the filters on the file's own columns."""
    kept = not_left_out(table, preparation)
    for rule in preparation.filters:
        if is_in_file(rule.column, table, preparation):
            kept &= passing(table, rule, kept)
    return kept


def recoded(table: DataTable, preparation: Preparation) -> DataTable:
    """The table with gaps for the codes that mean no answer, and then with its levels merged."""

    def swap(column: Column) -> DataTable:
        return replace(table, columns=tuple(column if each.name == column.name else each for each in table.columns))

    for code in preparation.codes:
        column = table.column(code.column)
        if code.meaning == "missing":
            # The code stays among the levels, so that a merge which names it can still be made.
            if any(table.column(step.column) is column for step in preparation.merged):
                column = column if column.kind == "category" else column.as_category()
            absent = as_numbers(column).values == code.value
            table = swap(replace(column, values=np.where(absent, np.nan, column.values)))
    for step in preparation.merged:
        table = swap(_merged(table.column(step.column), step))
    return table


def _merged(column: Column, step: Merged) -> Column:
    """The new level takes the place, and any code, of the first that it replaces."""
    column = column if column.kind == "category" else column.as_category()
    places = [int(filter_value(column, text, "merge")) for text in step.levels]
    labels = [step.level.strip() if place in places else level for place, level in enumerate(column.levels)]
    codes = np.nan_to_num(column.values, nan=len(labels)).astype(np.intp)
    merged = category_column(column.name, codes, [*labels, ""], keep_order=True)
    numbers = dict(zip(map(level_key, reversed(labels)), reversed(column.codes), strict=False))
    own = tuple(numbers[level_key(level)] for level in merged.levels) if numbers else ()
    return replace(column, values=merged.values, levels=merged.levels, codes=own)


def _over_time(table: DataTable, step: Derived, roles: Roles | None, kept: Mask) -> Column:
    """Missing wherever the unit was not observed in the other period. Filtered rows still lend their values."""
    column, by = table.column(step.column).as_number(), int(step.value or 1) * (1 if step.operation == "lead" else -1)
    if step.operation == "change" and column.kind == "category":
        raise SettingError(f"'{step.name}' can only be derived from numbers, but '{column.name}' is a category.")
    column.check_usable(table.row_name, kept)
    other = shifted(column.values, other_rows(table, roles, kept, by, step.name))
    made = Column(step.name, column.kind, other, column.levels, origins=column.sources, shift=column.shift + by)
    return (
        replace(made, kind="number", values=column.values - other, shift=column.shift)
        if step.operation == "change"
        else made
    )


def _begun(table: DataTable, step: Derived, roles: Roles | None, kept: Mask) -> Column:
    start = with_marks_read(table.column(step.column))
    start.check_usable(table.row_name, kept)
    needing = f"'{step.name}' compares '{start.name}' with the time, so it needs"
    values = along_time(table, roles, kept, needing, lambda rows, time, units: has_begun(start.take(rows), time, units))
    inputs = [start, *map(table.column, roles.times if roles else ())]
    return Column(step.name, "number", values, origins=_origins(inputs))


def _both(table: DataTable, step: Derived, roles: Roles | None, preparation: Preparation, kept: Mask) -> Column:
    """A column needs two values only in the rows that are kept, so a filter may pick two years out of many."""
    inputs = list(map(table.column, step.inputs))
    references = {table.find(entry.column): entry.level for entry in preparation.references}
    times = [table.find(name) for name in (roles.times if roles else ())]
    values, doubts = np.ones(table.n_rows), list[Assumption]()
    for column in inputs:
        column.check_usable(table.row_name, kept)
        own = column if column.two_values() else replace(column, values=np.where(kept, column.values, np.nan))
        flag, doubt = flag_with_doubts(own, references.get(column), column in times)
        values *= flag
        doubts += doubt
    shift = max(column.shift for column in inputs)
    return Column(step.name, "number", values, assumptions=tuple(doubts), origins=_origins(inputs), shift=shift)


def _pair(table: DataTable, step: Derived, kept: Mask) -> Column:
    inputs = list(map(table.column, step.inputs))
    for column in inputs:
        column.check_usable(table.row_name, kept)
    first, second = (dense_ranks(column.values) for column in inputs)
    codes = dense_ranks(np.where((first < 0) | (second < 0), np.nan, first * (second.max() + 1.0) + second))
    examples = np.empty(codes.max() + 2, np.intp)
    examples[codes] = np.arange(len(codes))
    labels = (map(column.label, column.values[examples[:-1]].tolist()) for column in inputs)
    levels = tuple(map(" / ".join, zip(*labels, strict=True)))
    return Column(step.name, "category", np.where(codes < 0, np.nan, codes), levels, origins=_origins(inputs))


def _origins(inputs: list[Column]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for column in inputs for name in column.sources))


def _derive(inputs: list[Column], step: Derived, kept: Mask) -> Column:
    first, *others = inputs = [column.as_number() for column in inputs]
    # The difference between two dates is a number of days.
    takes_dates = step.operation == "year" or (step.operation == "difference" and first.kind == "date")
    allowed = "date" if takes_dates else "number"
    if wrong := next((column for column in inputs if column.kind != allowed), None):
        raise SettingError(f"'{step.name}' can only be derived from {allowed}s, but '{wrong.name}' is a {wrong.kind}.")
    missing = np.any([column.missing for column in inputs], axis=0)
    with np.errstate(all="ignore"):
        if others:
            values = _OF_TWO[step.operation](first.values, others[0].values)
        else:
            values = _computed(first, step, first.values[kept & ~missing])
    undefined = ~np.isfinite(values) & ~missing
    inherited = (obstacle for column in inputs for obstacle in column.obstacles)
    return Column(
        step.name,
        "number",
        np.where(undefined | missing, np.nan, values),
        obstacles=(*inherited, *_where_undefined(step, inputs[-1], undefined)),
        origins=_origins(inputs),
        shift=max(column.shift for column in inputs),
        log_of=first.name if step.operation == "log" else "",
    )


def _where_undefined(step: Derived, source: Column, undefined: Mask) -> tuple[Obstacle, ...]:
    """The obstacle of the rows for which a derived column has no value, with the filter that removes them."""
    problem = f"'{step.name}' cannot be computed from some values of '{source.name}'"
    log1p_would_do = step.operation == "log" and (source.values[undefined] > -1).all()
    remedy = "Filter those rows out" + (", or take the logarithm of 1 plus it." if log1p_would_do else ".")
    fixes: tuple[Fix, ...] = ()
    if step.operation in _DOMAINS:
        rule = RowFilter(source.name, *_DOMAINS[step.operation])
        fixes = (Fix(f"Keep the rows where {rule.condition}", additions=(("preparation.filters", rule),)),)
    return tuple(replace(each, fixes=fixes) for each in obstacle_at(undefined, source, problem, remedy))


def _computed(column: Column, step: Derived, basis: Floats) -> Floats:
    values, value = column.values, step.value or 0.0
    if step.operation in ("standardise", "winsorise") and not (len(basis) and np.ptp(basis)):
        raise DataError(f"'{step.name}' cannot be computed: '{step.column}' does not vary in the rows kept.")
    match step.operation:
        case "log":
            return np.log(values)
        case "log1p":
            return np.log1p(values)
        case "scale":
            return values * value
        case "square":
            return values**2
        case "year":
            return CalendarUnit("Y").counts(np.nan_to_num(values)) + 1970.0
        case "threshold":
            return (values >= column.held(value)).astype(float)
        case "standardise":
            return (values - basis.mean()) / basis.std(ddof=1)
        case _:
            low, high = np.percentile(basis, [value, 100 - value])
            return np.clip(values, low, high)
