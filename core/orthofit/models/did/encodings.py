"""Policies that a table does not show as on and off: as each unit's start date, or as a group's flag and a period's."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np

from orthofit.data import column_names as names
from orthofit.data.clocks import is_year
from orthofit.data.column import Column
from orthofit.data.periods import Periods
from orthofit.data.start_dates import start_periods
from orthofit.data.steps import Derived
from orthofit.errors import DataError, Fix, quoted
from orthofit.recognition.layout import Layout, layout_of
from orthofit.recognition.pairs import always_agree, pairs_sharing
from orthofit.recognition.proposal import SEPARATE_ROWS, Objection, Proposal
from orthofit.recognition.scan import Scan
from orthofit.recognition.times import Evidence, Time, times_in

_FOLLOWS = "Each group's change is compared with that of units not yet treated, by difference in differences."
_FEWEST_IN_CELL, _MOST_FLAGS = 5, 12


def policy_fix(layout: Layout, dropped: tuple[str, ...] = ()) -> Fix:
    """A difference in differences with that unit and time. `dropped` are controls that only restate the timing."""
    scan = layout.scan
    settings = [("design", "policy"), *layout.settings]
    if {*map(scan.table.column, scan.roles.fixed_effects)} <= {layout.unit, *layout.time.columns}:
        settings.append(("roles.fixed_effects", ()))
    dropped = tuple(dict.fromkeys((*layout.as_controls, *dropped)))
    left_out = f" The timing itself, in {quoted(dropped)}, is not used as a control." if dropped else ""
    return Fix("This is a policy change", dropped, tuple(settings), follows=_FOLLOWS + left_out)


def _with_treatment(fix: Fix, step: Derived) -> Fix:
    """The same remedy, with a derived column as the treatment."""
    settings = *fix.settings, ("roles.treatments", (step.name,))
    return replace(fix, settings=settings, additions=(("preparation.derived", step),))


def start_dates(scan: Scan) -> Iterator[Proposal]:
    """A treatment that holds each unit's first treated period, with 0 or nothing for never."""
    column = scan.treatment
    start = column.values[:: max(scan.table.n_rows // 2000, 1)]
    is_labelled = (
        column.kind == "category" and len(column.levels) < 500 and any(map(str.isdigit, "".join(column.levels)))
    )
    if column.origins or not (is_labelled or column.kind == "date" or _may_be_periods(start[np.isfinite(start)])):
        return
    whole = replace(scan, may_be_missing=scan.roles.treatments, cache={}, of_rows={}) if column.missing.any() else scan
    layout = layout_of(whole)
    if layout and not layout.is_constant_in_units(column):
        return
    for time in (
        [layout.time] if layout else [each for each in times_in(whole) if each.evidence >= Evidence.CALENDAR][:2]
    ):
        with suppress(DataError):
            if found := _start_dates_along(whole, time, layout):
                yield found
                return


def _may_be_periods(values: np.ndarray) -> bool:
    """Whole numbers, or years with fractions. Each is shared by several rows, as a unit's start date is."""
    if len(np.unique(values)) > len(values) / 3 or not (values > 1).any():
        return False
    return bool(((values == np.floor(values)) | is_year(values)).all())


def _start_dates_along(scan: Scan, time: Time, layout: Layout | None) -> Proposal | None:
    column = scan.treatment
    rows = scan.rows[scan.some[~np.isnan(time.sampled)]]
    periods = Periods.of(time.column.take(rows))
    starts = start_periods(column.take(rows), periods)
    within = (starts > 0) & (starts <= periods.index.max())
    dated = np.isfinite(starts)
    if not periods.is_ordered or within.sum() <= 0.6 * dated.sum() or not (starts > periods.index).any():
        return None
    is_named, has_never = names.suggests(column.name, names.START), not dated.all()
    is_calendar = bool(periods.unit)
    # A small number within the range of the waves is more often a count or a score.
    if not (is_calendar or is_named or (has_never and within.sum() == dated.sum() and starts.min() > 1)):
        return None
    if not (layout or has_never or is_named):
        return None
    unit = layout.unit if layout else _groups_of(scan) or column
    own = layout or Layout(scan, unit, time, False)
    step = Derived(scan.unused_name(f"after {column.name}"), column.name, "begun")
    fix = _with_treatment(policy_fix(own), step)
    fix = replace(fix, follows=f"The treatment is 1 from then on, and 0 before it or with no date. {fix.follows}")
    first, last = (periods.label(int(each)) for each in (starts[within].min(), starts[within].max()))
    when = f"in {first}" if first == last else f"between {first} and {last}"
    seen = f"The table follows {own.described}; '{column.name}' holds the date when a policy began, {when}."
    as_number = Fix(
        f"'{column.name}' is an amount, not a date",
        settings=(("design", "rows"),),
        follows="The estimate is the effect of one more of it, and rows without it are left out.",
    )
    if is_named or (is_calendar and has_never):
        objection = Objection(
            "treatment_is_a_date", "As it was stated, the analysis takes those dates for amounts of treatment."
        )
        return Proposal("policy", seen, (fix, as_number), objection=objection)
    if unit is not column and not scan.roles.cluster:
        as_number = replace(as_number, settings=(*as_number.settings, ("roles.cluster", unit.name)))
    return Proposal("policy", seen.replace(" holds ", " may hold "), (fix, as_number), "Is it such a date?")


def _groups_of(scan: Scan) -> Column | None:
    """The coarsest groups, such as states, that each have one start date."""
    starts = scan.sampled(scan.treatment)
    finer = (each for each in scan.labels if each.label_rank and each.distinct >= len(np.unique(starts)))
    found = [
        each
        for each in finer
        if len((pairs := pairs_sharing(scan.sampled(each.column)))[0]) > len(starts) / 2 and always_agree(pairs, starts)
    ]
    return min(found, key=lambda each: (each.label_rank < 2, each.distinct)).column if found else None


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
        if ((first & second) == on).all() and np.bincount(2 * first + second, minlength=4).min() >= _FEWEST_IN_CELL:
            return pair
    return None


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
    column, on = scan.treatment, ~scan.untreated
    if column.origins:
        return None
    for after in columns[:400]:
        own = Layout(scan, layout.unit if layout else column, Time(scan, (after,), Evidence.NAMED), False)
        if layout and layout.time.evidence and _switches_on_in_group(layout, after):
            fix = replace(policy_fix(layout), drop_controls=(*layout.as_controls, scan.controls.get(after, "")))
            fix = replace(fix, settings=(*fix.settings, ("roles.treatments", (after.name,))))
            seen = f"'{column.name}' marks a group in every period, and '{after.name}' comes on in that group later."
        elif (
            _is_named_after(after)
            and np.bincount(2 * on + (scan.codes(after) > 0), minlength=4).min() >= _FEWEST_IN_CELL
        ):
            if layout and not layout.is_constant_in_periods(after):
                continue
            step = Derived(scan.unused_name(f"{column.name} × {after.name}"), column.name, "both", other=after.name)
            fix = _with_treatment(policy_fix(layout or own), step)
            seen = f"'{column.name}' marks a group both before and after the date that '{after.name}' marks."
        else:
            continue
        throughout = Fix(
            "No, it had the treatment throughout",
            settings=(
                ("design", "rows"),
                *([("roles.cluster", scan.roles.cluster or layout.unit.name)] if layout else []),
            ),
            follows="The two groups are compared over all periods.",
        )
        answers = replace(fix, label="Yes, it is a policy change"), throughout
        return Proposal("policy", seen, answers, "Did that group's treatment begin only then?")
    return None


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
