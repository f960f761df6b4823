"""Recognising a policy that a table gives as each unit's start date."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.data import column_names as names
from orthofit.data.clocks import is_year
from orthofit.data.column import Column
from orthofit.data.periods import Periods
from orthofit.data.start_dates import start_periods
from orthofit.data.steps import Derived
from orthofit.errors import DataError, Fix
from orthofit.models.did.policy_fix import policy_fix, with_treatment
from orthofit.numerics.averages import is_nested
from orthofit.recognition.layout import Layout
from orthofit.recognition.layout_search import layout_of
from orthofit.recognition.pairs import always_agree, pairs_sharing
from orthofit.recognition.proposal import Objection, Proposal
from orthofit.recognition.scan import Scan
from orthofit.recognition.times import Evidence, Time, times_in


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
    if layout and not (layout.is_constant_in_units(column) or _is_filled_in_later(layout, column)):
        return
    for time in (
        [layout.time] if layout else [each for each in times_in(whole) if each.evidence >= Evidence.CALENDAR][:2]
    ):
        with suppress(DataError):
            if found := _start_dates_along(whole, time, layout):
                yield found
                return


def _is_filled_in_later(layout: Layout, column: Column) -> bool:
    """Whether each unit has one year or date, which stands only in some of its rows, such as those from then on."""
    values = layout.values(column)
    dated = ~np.isnan(values) & (values != 0)
    is_calendar = column.kind == "date" or (column.kind == "number" and is_year(values[dated]).all())
    return bool(dated.any() and is_calendar) and is_nested(layout.units[dated], values[dated])


def _may_be_periods(values: Floats) -> bool:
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
    fix = with_treatment(policy_fix(own), step)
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
