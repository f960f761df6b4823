"""Recognising a policy change: a yes-or-no treatment that starts at some date, and stays on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from orthofit.arrays import Ints, Mask
from orthofit.data.column import Column
from orthofit.data.steps import OVER_TIME, Derived, Reference, RowFilter
from orthofit.errors import Fix, counted
from orthofit.models.did.as_flags import flags
from orthofit.models.did.as_start_dates import start_dates
from orthofit.models.did.policy_fix import policy_fix, with_treatment
from orthofit.numerics.averages import is_nested
from orthofit.recognition.layout import Layout
from orthofit.recognition.layout_search import layout_of
from orthofit.recognition.panel import panel_fix
from orthofit.recognition.proposal import SEPARATE_ROWS, Objection, Proposal, Stage, rule
from orthofit.recognition.scan import Scan
from orthofit.recognition.series import is_one_series, may_be_one_series

_MOST_REPEALS = 0.15
"""If the treatment switches off in a larger share of the units where it changes, it is one that comes and goes."""

_MOST_LEFT_OUT, _SCREENED_UNITS = 30, 500
_FEWEST_UNNAMED_STARTS = 6
"""Along a bare counter, this many units must start and none stop before that is more than chance."""

_DOES_IT_GROW = "Could its effect grow or fade with the time since it began?"
_OBJECTION = Objection(
    "staggered_adoption",
    "As it was stated, the analysis does not compare each unit's change with that of units not yet treated. The "
    "estimate can then be far off, above all if the effect changes with time, and can even have the wrong sign.",
)


@dataclass(frozen=True, eq=False)
class Timing:
    """When a yes-or-no treatment is on in each unit of a layout."""

    layout: Layout
    on: Mask
    places: Ints | None = None
    """Each period's place in time, where the layout does not know it."""

    @cached_property
    def _periods(self) -> Ints:
        """In the narrowest type that holds them, since making large arrays is most of the cost."""
        periods = self.layout.periods if self.places is None else self.places[self.layout.periods]
        return periods.astype(np.min_scalar_type(-self.layout.n_periods - 1))

    @cached_property
    def starts(self) -> Ints:
        """Each unit's first period with the treatment; the number of periods if it has none."""
        layout = self.layout
        firsts = np.full(layout.n_units, layout.n_periods, self._periods.dtype)
        np.minimum.at(firsts, layout.units, np.where(self.on, self._periods, layout.n_periods))
        return firsts.astype(np.intp)

    @cached_property
    def _last_without(self) -> Ints:
        """Each unit's last period without the treatment; −1 if it has none."""
        layout = self.layout
        lasts = np.full(layout.n_units, -1, self._periods.dtype)
        np.maximum.at(lasts, layout.units, np.where(self.on, -1, self._periods))
        return lasts

    @cached_property
    def stops(self) -> Mask:
        """The units in which it is off again after it began."""
        return self._last_without >= self.starts

    @cached_property
    def begins(self) -> Mask:
        """The units that are seen without it, and then with it for good."""
        return (self._last_without >= 0) & (self.starts < self.layout.n_periods) & ~self.stops

    @property
    def plainly_comes_and_goes(self) -> bool:
        """Whether the first units of a large table show already that it is no policy, whichever way it is coded."""
        layout = self.layout
        if layout.n_units < 4 * _SCREENED_UNITS:
            return False
        rows = np.flatnonzero(layout.units < _SCREENED_UNITS)
        rows = rows[np.lexsort((layout.periods[rows], layout.units[rows]))]
        units = layout.units[rows]
        steps = np.diff(self.on[rows].astype(np.int8)) * (np.diff(units) == 0)
        return bool((steps > 0).any()) and len(np.unique(units[1:][steps < 0])) > _MOST_LEFT_OUT

    @property
    def is_staggered(self) -> bool:
        """Whether some units are treated already when others begin."""
        return bool(np.ptp(self.starts[self.starts < self.layout.n_periods]) > 0)

    def sentence(self, name: str) -> str:
        layout, starts = self.layout, self.starts[self.begins]
        steps = layout.scan.preparation.derived
        if not layout.scan.roles.time and any(each.name == name and each.operation in OVER_TIME for each in steps):
            return f"The table follows {layout.described}; '{name}' begins in some of them."  # Its dates need the time.
        first, last = (layout.period_label(int(each)) for each in (starts.min(), starts.max()))
        when = f"between {first} and {last}" if first != last else f"in {first}"
        if not (layout.time.periods and layout.time.periods.unit):
            when = f"when {layout.time.title} was {when.removeprefix('in ')}"
        return f"The table follows {layout.described}; '{name}' began in {len(starts):,} of them {when}."


def _may_be_policy(scan: Scan) -> bool:
    roles = scan.roles
    return scan.spec.design.design != "experiment" and len(roles.treatments) == 1 and not roles.special


rule(Stage.TREATMENT, "a treatment that holds each unit's start date", _may_be_policy)(start_dates)


@rule(Stage.POLICY, "a policy that began at some date", _may_be_policy)
def policy(scan: Scan) -> Iterator[Proposal]:
    """A treatment that starts and stays on in some units, or that is a group's flag times a period's."""
    if is_one_series(scan):
        return
    layout, is_stated = layout_of(scan), scan.spec.design.design == "policy"
    sampled = np.unique(scan.sampled(scan.treatment))
    if len(sampled) <= 2 and replace(scan.treatment, values=scan.values(scan.treatment)).two_values():
        if layout and layout.n_units == layout.n_periods == 2 and not layout.time.evidence:
            yield from flags(scan, None)
        elif layout and not layout.is_constant_in_units(scan.treatment):
            if not layout.is_constant_in_periods(scan.treatment):
                yield from _from_timing(Timing(layout, ~layout.marks(scan.untreated)))
        else:
            yield from flags(scan, layout)
    if layout and is_stated:  # The model itself will say what is amiss with the treatment.
        yield Proposal("policy", f"The table follows {layout.described}.", (policy_fix(layout),))


def _may_be_several_policies(scan: Scan) -> bool:
    roles = scan.roles
    return scan.spec.design.design in ("rows", "panel") and not (roles.special or roles.fixed_effects)


@rule(Stage.POLICY, "amounts or several policies that began at different dates", _may_be_several_policies)
def staggered_amounts(scan: Scan) -> Iterator[Proposal]:
    """Starts that differ between units mislead fixed effects for an amount too, and beside other treatments."""
    column, is_alone = scan.treatment, len(scan.roles.treatments) == 1
    is_flag = len(np.unique(scan.sampled(column))) <= 2
    is_amount = column.kind == "number" and not is_flag and scan.sampled(column).min() == 0
    if not (is_amount or (is_flag and not is_alone)) or is_one_series(scan):
        return
    layout = layout_of(scan)
    if not (layout and layout.time.evidence and layout.time.periods and layout.time.periods.is_ordered):
        return
    timing = Timing(layout, ~layout.marks(scan.untreated))
    if layout.has_own_dates or timing.plainly_comes_and_goes or timing.stops.any():
        return
    if timing.begins.sum() < _FEWEST_UNNAMED_STARTS or not timing.is_staggered:
        return
    fix = policy_fix(layout, _timing_controls(timing))
    if is_amount:
        least = float(scan.values(column)[~scan.untreated].min())
        fix = with_treatment(fix, Derived(scan.unused_name(f"any {column.name}"), column.name, "threshold", least))
    else:
        fix = replace(fix, settings=(*fix.settings, ("roles.treatments", (column.name,))))
    what = f"having any '{column.name}'" if is_amount else f"'{column.name}'"
    others = "" if is_alone else " alone, which includes that of any other treatment that began with it"
    as_policy = replace(
        fix,
        label="Yes, it may: it is a policy change",
        follows=f"The estimate is the effect of {what}{others}. {fix.follows}",
    )
    answers = as_policy, panel_fix(layout, "No, it is the same throughout")
    yield Proposal("policy", timing.sentence(column.name), answers, _DOES_IT_GROW)


def _from_timing(timing: Timing) -> Iterator[Proposal]:
    layout, scan = timing.layout, timing.layout.scan
    read = layout.time.periods
    if read and not read.is_ordered:
        yield from _in_unknown_order(timing)
    if not (read and read.is_ordered) or timing.plainly_comes_and_goes:
        return
    name, begun, stopped = scan.treatment.name, int(timing.begins.sum()), int(timing.stops.sum())
    if not layout.time.evidence and (stopped or not _is_more_than_sorting(timing)):
        return
    if layout.n_periods > max(scan.n / 3, 200) or (layout.has_own_dates and layout.n_units > 2):
        if begun and not stopped and timing.is_staggered and layout.time.column.kind == "date":
            yield from _on_own_dates(layout)
        return
    if may_be_one_series(scan) and timing.starts.max() < layout.n_periods and np.ptp(timing.starts) <= 1:
        return  # A law in a monthly series also reaches every month within a year.
    fix = policy_fix(layout, _timing_controls(timing))
    if scan.roles.fixed_effects and not (begun and timing.is_staggered):
        return  # With one start, the fixed effects that were asked for are a difference in differences already.
    with_effects = _with_effects(layout)
    if not stopped and begun:
        objection = _OBJECTION if timing.is_staggered else None
        is_sure = layout.identifies_rows or layout.time.evidence
        question = "" if is_sure else f"Is '{name}' a policy that began at some date?"
        yield Proposal("policy", timing.sentence(name), (fix, with_effects, SEPARATE_ROWS), question, objection)
    elif scan.spec.design.design == "policy":
        return  # The model asks about these itself.
    elif 0 < stopped <= min(_MOST_REPEALS * (begun + stopped), _MOST_LEFT_OUT):
        yield _repeals(timing, fix, with_effects)
    elif (reverse := Timing(layout, ~timing.on)).begins.any() and not reverse.stops.any():
        yield _reversed(reverse, fix, with_effects)


def _in_unknown_order(timing: Timing) -> Iterator[Proposal]:
    """Periods such as terms with names, which some order would make a policy of. The model then asks for the order."""
    layout = timing.layout
    if not layout.time.evidence or layout.n_periods < 3:
        return
    shares = np.bincount(layout.periods, timing.on) / np.bincount(layout.periods)
    ordered = replace(timing, places=np.argsort(np.argsort(shares)))
    if ordered.begins.sum() >= _FEWEST_UNNAMED_STARTS and not ordered.stops.any() and ordered.is_staggered:
        name = layout.scan.treatment.name
        seen = f"The table follows {layout.described}; '{name}' seems to begin at different times, and to stay on."
        answers = policy_fix(layout), _with_effects(layout), SEPARATE_ROWS
        yield Proposal("policy", seen, answers, objection=_OBJECTION)


def _on_own_dates(layout: Layout) -> Iterator[Proposal]:
    """A difference in differences needs periods that the units share, and fixed effects need a steady effect."""
    scan = layout.scan
    if len(layout.time.columns) > 1 or scan.spec.design.design == "policy":
        return
    time, name = layout.time.column.name, scan.treatment.name
    step = Derived(scan.unused_name(f"year of {time}"), time, "year")
    fix = policy_fix(layout)
    by_year = replace(
        fix,
        label="Yes, it may: compare year by year",
        settings=(*fix.settings, ("roles.time", step.name)),
        additions=(("preparation.derived", step),),
        follows=f"The time is then the year of '{time}'. {fix.follows}",
    )
    seen = f"The table follows {layout.described}; '{name}' starts and stays on."
    answers = by_year, panel_fix(layout, "No, it is the same throughout")
    yield Proposal("policy", seen, answers, _DOES_IT_GROW)


def _with_effects(layout: Layout) -> Fix:
    return panel_fix(layout, "Use fixed effects instead")


def _is_more_than_sorting(timing: Timing) -> bool:
    """Listing each group's untreated rows first would also make the treatment seem to start and stay on."""
    layout = timing.layout
    has_untreated = (timing.starts == layout.n_periods).sum() >= 2
    is_alike = layout.identifies_rows and layout.is_alike_in_units(layout.scan.outcome)
    is_enough = timing.begins.sum() >= _FEWEST_UNNAMED_STARTS
    return bool(is_enough and (has_untreated or is_alike) and not (layout.only_numbers_rows and not is_alike))


def _timing_controls(timing: Timing) -> tuple[str, ...]:
    """The controls that only say when each unit began, or how long ago. With them, no like unit would be left."""
    layout, scan = timing.layout, timing.layout.scan
    places = scan.some[scan.some < len(layout.units)][:1000]
    starts, periods = timing.starts[layout.units[places]], layout.periods[places]
    is_treated = starts < layout.n_periods

    def restates(column: Column) -> bool:
        values = np.nan_to_num(layout.values(column)[places], nan=np.inf)
        since = (periods - starts + layout.n_periods) * is_treated
        if is_nested(periods, values):
            return False
        return any(is_nested(key, values) and len(np.unique(values)) > 2 for key in (starts, since))

    few = layout.n_units < 2 * len(np.unique(timing.starts))
    return () if few else tuple(name for column, name in scan.controls.items() if restates(column))


def _repeals(timing: Timing, fix: Fix, with_effects: Fix) -> Proposal:
    layout, name = timing.layout, timing.layout.scan.treatment.name
    labels = tuple(map(layout.unit.label, np.unique(layout.values(layout.unit)[timing.stops[layout.units]]).tolist()))
    units = counted(len(labels), "unit")
    without = replace(
        fix,
        label=f"It is a policy change: leave out the {units}",
        additions=(("preparation.filters", RowFilter(layout.unit.name, "is not", labels)),),
    )
    comes_and_goes = replace(
        with_effects,
        label="It comes and goes: use fixed effects",
        follows="All units are kept. The estimate is right only if the effect does not build up over time.",
    )
    seen = f"{timing.sentence(name)[:-1]}, but switched off again in {units}."
    return Proposal("policy", seen, (without, comes_and_goes), f"Is '{name}' a policy that is meant to stay on?")


def _reversed(timing: Timing, fix: Fix, with_effects: Fix) -> Proposal:
    """With 1 for yes and 2 for no, a treatment that starts and stays on seems to stop and stay off."""
    layout, column = timing.layout, timing.layout.scan.treatment
    before, after = (column.label(layout.values(column)[np.argmax(rows)]) for rows in (~timing.on, timing.on))
    scan = layout.scan
    others = tuple(each for each in scan.preparation.references if scan.table.find(each.column) is not column)
    references = ("preparation.references", (*others, Reference(column.name, before)))
    recoded = replace(
        fix,
        label=f"Yes, '{after}' is the policy",
        settings=(*fix.settings, references),
        follows=f"The estimate is the effect of going from '{before}' to '{after}', by difference in differences.",
    )
    as_coded = replace(
        with_effects,
        label=f"No, '{before}' is the treatment",
        follows=f"The estimate is the effect of '{before}', with effects of the units and the periods.",
    )
    seen = f"The table follows {layout.described}; '{column.name}' only ever goes from '{before}' to '{after}'."
    return Proposal("policy", seen, (recoded, as_coded), f"Is the change to '{after}' the policy?")
