"""Recognising a policy that a table gives as a group's flag and a period's, or as the group's flag alone."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, combinations

import numpy as np

from orthofit.arrays import Mask
from orthofit.data import column_names as names
from orthofit.data.column import Column
from orthofit.data.periods import Periods
from orthofit.data.start_dates import start_periods
from orthofit.data.steps import Derived
from orthofit.errors import DataError, Fix, quoted
from orthofit.models.did.policy_fix import policy_fix, with_treatment
from orthofit.recognition.layout import Layout
from orthofit.recognition.pairs import always_agree, pairs_sharing
from orthofit.recognition.proposal import SEPARATE_ROWS, Proposal
from orthofit.recognition.scan import Scan
from orthofit.recognition.times import Evidence, Time, times_in

_FEWEST_IN_CELL, _MOST_FLAGS, _MOST_COLUMNS = 5, 12, 400


def flags(scan: Scan, layout: Layout | None) -> Iterator[Proposal]:
    """A treatment that is a group's flag times a period's, or that is only the group's flag."""
    if scan.roles.fixed_effects:
        return
    two_valued = [each.column for each in scan.glances.values() if each.distinct == 2]
    if layout is None and (pair := _factors(scan, two_valued)):
        yield from _two_by_two(scan, *pair)
    elif found := _lacking_its_period(scan, layout, two_valued):
        yield found


def _factors(scan: Scan, columns: list[Column]) -> tuple[Column, Column] | None:
    """Two columns such that the treated are the rows with one value of each, and all four combinations occur."""
    on = ~scan.untreated
    few = scan.rows[scan.some[on[scan.some]][:60]]
    if not (len(few) and columns):
        return None
    values = np.array([each.values[few] for each in columns])
    steady = [columns[at] for at in np.flatnonzero((values == values[:, :1]).all(axis=1))][:_MOST_FLAGS]
    stated = {scan.named(name) for name in (scan.roles.unit, scan.roles.time) if name}
    for pair in (pair for pair in combinations(steady, 2) if stated <= {*pair}):
        first, second = (scan.values(each) == each.values[few[0]] for each in pair)
        if ((first & second) == on).all() and _fill_four_cells(first, second):
            return pair
    return None


def _fill_four_cells(first: Mask, second: Mask) -> bool:
    return bool(np.bincount(2 * first + second, minlength=4).min() >= _FEWEST_IN_CELL)


def _says_after(scan: Scan, column: Column) -> bool:
    """Whether a flag's name or labels say that it marks a later period."""
    is_time = any(time.evidence and time.columns == (column,) for time in times_in(scan))
    return is_time or names.suggests(column.name, names.AFTER)


def _follows_time(scan: Scan, column: Column) -> bool:
    times = (time for time in times_in(scan) if time.evidence)
    return any(always_agree(pairs_sharing(time.sampled), scan.sampled(column)) for time in times)


def _two_by_two(scan: Scan, first: Column, second: Column) -> Iterator[Proposal]:
    def hints(group: Column, after: Column) -> int:
        is_stated = group is scan.named(scan.roles.unit) or after is scan.named(scan.roles.time)
        is_time = _says_after(scan, after) or _follows_time(scan, after)
        return 4 * is_stated + 2 * is_time + names.suggests(group.name, names.TREATED)

    def as_policy(group: Column, after: Column) -> Fix:
        fix = policy_fix(Layout(scan, group, Time(scan, (after,), Evidence.NAMED), False))
        follows = f"The change in the treated group of '{group.name}' is compared with the change in the other."
        return replace(fix, label=f"It is a policy, and '{after.name}' marks the time after it", follows=follows)

    def is_later(after: Column) -> bool:
        """The treated rows must be those of the later period, which a flag for 'before' turns round."""
        return after.kind == "category" or bool(scan.values(after)[~scan.untreated][0] == np.nanmax(after.values))

    orders = sorted([(first, second), (second, first)], key=lambda pair: -hints(*pair))
    name, (group, after) = scan.treatment.name, orders[0]
    absent = [each.name for each in (first, second) if each not in scan.controls]
    adjusted = Fix(
        f"Neither is a time: adjust for {quoted([first.name, second.name])}",
        additions=tuple(("roles.controls", each) for each in absent),
        follows="The estimate is what the two together add, beyond what each does alone.",
    )
    seen = f"'{name}' is on only where both '{group.name}' and '{after.name}' are"
    if hints(group, after) > hints(after, group) and is_later(after):
        seen += ": in one group, after one date."
        yield Proposal("policy", seen, (as_policy(group, after), SEPARATE_ROWS))
    elif absent:
        policies = [as_policy(*pair) for pair in orders if is_later(pair[1])]
        answers = (*policies, adjusted) if policies else (adjusted, SEPARATE_ROWS)
        yield Proposal("policy", f"{seen}.", answers, "Did it begin at some date, in one group?")


def _lacking_its_period(scan: Scan, layout: Layout | None, columns: list[Column]) -> Proposal | None:
    """People often choose the treated group's flag as the treatment, although the group was not treated before."""
    if scan.treatment.origins:
        return None
    if (found := next(chain(_marked_later(scan, layout, columns), _dated_elsewhere(layout)), None)) is None:
        return None
    seen, fix = found
    clusters = [("roles.cluster", scan.roles.cluster or layout.unit.name)] if layout else []
    throughout = Fix(
        "No, it had the treatment throughout",
        settings=(("design", "rows"), *clusters),
        follows="The two groups are compared over all periods.",
    )
    answers = replace(fix, label="Yes, it is a policy change"), throughout
    return Proposal("policy", seen, answers, "Did that group's treatment begin only then?")


def _marked_later(scan: Scan, layout: Layout | None, columns: list[Column]) -> Iterator[tuple[str, Fix]]:
    """Another flag that says when the group's treatment began: what is seen, and the policy that it makes."""
    column, on = scan.treatment, ~scan.untreated
    for after in columns[:_MOST_COLUMNS]:
        if layout and layout.time.evidence and _switches_on_in_group(layout, after):
            fix = replace(policy_fix(layout), drop_controls=(*layout.as_controls, scan.controls.get(after, "")))
            seen = f"'{column.name}' marks a group in every period, and '{after.name}' comes on in that group later."
            yield seen, replace(fix, settings=(*fix.settings, ("roles.treatments", (after.name,))))
        elif _is_named_after(after) and _fill_four_cells(on, scan.codes(after) > 0):
            if layout and not layout.is_constant_in_periods(after):
                continue
            own = layout or Layout(scan, column, Time(scan, (after,), Evidence.NAMED), False)
            step = Derived(scan.unused_name(f"{column.name} × {after.name}"), column.name, "both", other=after.name)
            seen = f"'{column.name}' marks a group both before and after the date that '{after.name}' marks."
            yield seen, with_treatment(policy_fix(own), step)


def _dated_elsewhere(layout: Layout | None) -> Iterator[tuple[str, Fix]]:
    """A column that holds a start date for just the units of the treated group."""
    if not (layout and layout.time.evidence and layout.is_constant_in_units(layout.scan.treatment)):
        return
    scan = layout.scan
    rows = scan.rows[scan.some[~np.isnan(layout.time.sampled)]][:1000]
    is_treated = ~scan.untreated[np.searchsorted(scan.rows, rows)]
    for column in scan.table.columns[:_MOST_COLUMNS]:
        values = column.values[rows]
        if len(np.unique(values[~is_treated])) != 1 or not (np.nan_to_num(values[is_treated]) > 1).any():
            continue
        with suppress(DataError):
            periods = Periods.of(layout.time.column.take(rows))
            starts = start_periods(column.take(rows), periods)
            within = (starts > 0) & (starts <= periods.index.max())
            is_dated = (np.isfinite(starts) == is_treated).all() and within.sum() > 0.6 * is_treated.sum()
            is_a_date = periods.unit or names.suggests(column.name, names.START)
            if is_dated and is_a_date and layout.is_constant_in_units(column):
                step = Derived(scan.unused_name(f"after {column.name}"), column.name, "begun")
                fix = policy_fix(layout, (scan.controls[column],) if column in scan.controls else ())
                seen = f"'{scan.treatment.name}' marks a group in every period, and '{column.name}' dates its start."
                yield seen, with_treatment(fix, step)


def _is_named_after(column: Column) -> bool:
    return any(names.suggests(text, names.AFTER) for text in (column.name, *column.levels[:2]))


def _switches_on_in_group(layout: Layout, column: Column) -> bool:
    """Whether a flag is off for good in the untreated group, and comes on for good in all of the treated one."""
    scan = layout.scan
    sampled = scan.sampled(column)[scan.untreated[scan.some]]
    if not len(sampled) or np.ptp(sampled) != 0 or layout.is_constant_in_units(column):
        return False
    on, in_group = layout.values(column) != sampled[0], ~layout.marks(scan.untreated)
    starts = np.full(layout.n_units, layout.n_periods)
    np.minimum.at(starts, layout.units[on], layout.periods[on])
    stays_on = (on == (layout.periods >= starts[layout.units])).all()
    return bool(
        stays_on and np.mean(starts[layout.units[in_group]] < layout.n_periods) > 0.9 and not on[~in_group].any()
    )
