"""Recognising a policy change: a yes-or-no treatment that starts at some date, and stays on."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from orthofit.data.steps import Derived, Reference, RowFilter
from orthofit.errors import Fix, counted, quoted
from orthofit.models.did.as_flags import flags
from orthofit.models.did.as_start_dates import start_dates
from orthofit.models.did.policy_fix import policy_fix, with_treatment
from orthofit.models.did.switching import MOST_LEFT_OUT, Timing, timing_controls
from orthofit.recognition.layout import Layout
from orthofit.recognition.layout_search import layout_of
from orthofit.recognition.panel import panel_fix
from orthofit.recognition.proposal import SEPARATE_ROWS, Objection, Proposal, Stage, rule
from orthofit.recognition.scan import Scan
from orthofit.recognition.series import is_one_series, may_be_one_series

_MOST_REPEALS = 0.15
"""If the treatment switches off in a larger share of the units where it changes, it is one that comes and goes."""

_FEWEST_UNNAMED_STARTS = 6
"""Along a bare counter, this many units must start and none stop before that is more than chance."""

_DOES_IT_GROW = "Could its effect grow or fade with the time since it began?"
_OBJECTION = Objection(
    "staggered_adoption",
    "As it was stated, the analysis does not compare each unit's change with that of units not yet treated. The "
    "estimate can then be far off, above all if the effect changes with time, and can even have the wrong sign.",
)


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
    if scan.two_treatments:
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


@rule(Stage.POLICY, "", _may_be_several_policies)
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
    fix = policy_fix(layout, timing_controls(timing))
    if is_amount:
        least = float(scan.values(column)[~scan.untreated].min())
        fix = with_treatment(fix, Derived(scan.unused_name(f"any {column.name}"), column.name, "threshold", least))
    else:
        fix = replace(fix, settings=(*fix.settings, ("roles.treatments", (column.name,))))
    what = f"having any '{column.name}'" if is_amount else f"'{column.name}'"
    others = "" if is_alone else " alone, which includes that of any other treatment that began with it"
    follows = f"The estimate is the effect of {what}{others}. {fix.follows}"
    as_policy = replace(fix, label="Yes, it may: it is a policy change", follows=follows)
    answers = as_policy, panel_fix(layout, "No, it is the same throughout")
    yield Proposal("policy", timing.sentence(column.name), answers, _DOES_IT_GROW)


def _from_timing(timing: Timing) -> Iterator[Proposal]:
    layout, scan = timing.layout, timing.layout.scan
    read = layout.time.periods
    if read and not read.is_ordered:
        yield from _in_unknown_order(timing)
    if not (layout.time.has_no_step or (read and read.is_ordered)) or timing.plainly_comes_and_goes:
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
    fix = policy_fix(layout, timing_controls(timing))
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
    elif 0 < stopped <= min(_MOST_REPEALS * (begun + stopped), MOST_LEFT_OUT):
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


def _repeals(timing: Timing, fix: Fix, with_effects: Fix) -> Proposal:
    layout, name = timing.layout, timing.layout.scan.treatment.name
    labels = tuple(map(layout.unit.label, np.unique(layout.values(layout.unit)[timing.stops[layout.units]]).tolist()))
    units = "that unit" if len(labels) == 1 else f"those {counted(len(labels), 'unit')}"
    without = replace(
        fix,
        label=f"It is a policy change: leave out {units}",
        additions=(("preparation.filters", RowFilter(layout.unit.name, "is not", labels)),),
    )
    comes_and_goes = replace(
        with_effects,
        label="It comes and goes: use fixed effects",
        follows="All units are kept. The estimate is right only if the effect does not build up over time.",
    )
    seen = f"{timing.sentence(name)[:-1]}, but switched off again in {quoted(labels, 3)}."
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
