"""Row filters and derived columns."""

from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.data.column import Column, days_since_1970, level_key, obstacle_at
from orthofit.data.steps import Derived, Preparation, RowFilter
from orthofit.data.table import DataTable
from orthofit.errors import DataError, Fix, SettingError, quoted

_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


def passing(table: DataTable, rule: RowFilter, kept: Mask) -> Mask:
    """Which rows pass the filter. `kept` marks those that earlier filters have left."""
    column = table.column(rule.column)
    if rule.test == "present":
        return ~column.missing
    column.check_usable(table.row_name, kept)
    if rule.test in _COMPARISONS and column.kind == "category":
        raise SettingError(f"'{column.name}' is a category, so a filter on it must use 'is' or 'is not'.")
    values = [_filter_value(column, text) for text in rule.values]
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


def _filter_value(column: Column, text: str) -> float:
    try:
        if column.kind == "category":
            return [level_key(level) for level in column.levels].index(level_key(text))
        if column.kind == "number" and np.isfinite(float(text)):
            return float(text)
        if column.kind == "date" and text.strip()[:4].isdigit():
            return float(days_since_1970(np.array(text.strip(), "datetime64[us]")))
    except ValueError:
        pass
    wanted = {
        "category": f"one of its levels: {quoted(column.levels, 12)}",
        "number": "a number, such as 1234.5",
        "date": "a date, such as 2026-04-03",
    }
    raise SettingError(f"The filter on '{column.name}' has the value '{text}'. Give {wanted[column.kind]}.")


def with_derived(table: DataTable, preparation: Preparation) -> DataTable:
    """The table with its derived columns added, and every row still in it."""
    if not preparation.derived:
        return table
    # Means and percentiles come from the rows that the filters on the file's own columns keep.
    kept = not_left_out(table, preparation)
    derived_names = {level_key(step.name) for step in preparation.derived}
    for rule in preparation.filters:
        if rule.column in table.names or level_key(rule.column) not in derived_names:
            kept &= passing(table, rule, kept)
    for step in preparation.derived:
        if step.name in table.names:
            raise SettingError(f"There is a column named '{step.name}' already. Give the derived one another name.")
        table = replace(table, columns=(*table.columns, _derive(table.column(step.column), step, kept)))
    return table


def _derive(source: Column, step: Derived, kept: Mask) -> Column:
    if source.kind != "number":
        raise SettingError(f"'{step.name}' can only be derived from numbers, but '{source.name}' is a {source.kind}.")
    with np.errstate(all="ignore"):
        values = _computed(source.values, step, source.values[kept & ~source.missing])
    undefined = ~np.isfinite(values) & ~source.missing
    remedy = "Filter those rows out" + (", or take the logarithm of 1 plus it." if step.operation == "log" else ".")
    problem = f"'{step.name}' cannot be computed from some values of '{source.name}'"
    return Column(
        step.name,
        "number",
        np.where(undefined | source.missing, np.nan, values),
        obstacles=(*source.obstacles, *obstacle_at(undefined, source, problem, remedy)),
        origin=source.origin or source.name,
    )


def _computed(values: Floats, step: Derived, basis: Floats) -> Floats:
    value = step.value or 0.0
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
        case "threshold":
            return (values >= value).astype(float)
        case "standardise":
            return (values - basis.mean()) / basis.std(ddof=1)
        case "winsorise":
            low, high = np.percentile(basis, [value, 100 - value])
            return np.clip(values, low, high)
