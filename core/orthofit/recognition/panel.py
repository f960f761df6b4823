"""Recognising a panel: the same units over time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from orthofit.data.column import Column
from orthofit.errors import Fix
from orthofit.recognition.clusters import clustering_by, groups_given
from orthofit.recognition.layout import Layout
from orthofit.recognition.layout_search import layout_along_treatment, layout_of
from orthofit.recognition.pairs import pairs_sharing
from orthofit.recognition.proposal import SEPARATE_ROWS, Objection, Proposal, Stage, rule
from orthofit.recognition.scan import Scan
from orthofit.recognition.series import is_one_series, may_be_one_series
from orthofit.sampling.assignment import FEWEST_GROUPS

_FEWEST_PERIODS_TO_CLUSTER = 10

_OBJECTION = Objection(
    "looks_like_panel",
    "As it was stated, the analysis does not compare each unit with itself, so lasting differences between the units "
    "may bias the estimate.",
)


def panel_fix(layout: Layout, label: str = "These are the same units over time") -> Fix:
    """Effects of the units and the periods, and clusters by unit."""
    settings = [("design", "panel"), *layout.settings]
    follows = "Each unit is compared with itself, with effects of the units and the periods, and clusters by unit."
    scan, time = layout.scan, layout.time.columns[0]
    if not layout.has_own_dates or (scan.roles.time and scan.roles.unit):
        return Fix(label, layout.as_controls, tuple(settings), follows=follows)
    settings.append(("effects", "unit"))
    follows = "Each unit is compared with itself, with effects of the units, and clusters by unit."
    if time.kind == "category":
        return Fix(label, layout.as_controls, tuple(settings), follows=follows)
    follows += f" Few rows share a time, so '{time.name}' is a control, which adjusts for a common trend."
    dropped = tuple(name for name in layout.as_controls if name != scan.controls.get(time))
    added = () if time in scan.controls else (("roles.controls", time.name),)
    return Fix(label, dropped, tuple(settings), added, follows=follows)


def _applies(scan: Scan) -> bool:
    has_effects = scan.roles.fixed_effects or scan.spec.is_set("effects")
    return scan.spec.design.design not in ("experiment", "policy") and not has_effects


@rule(Stage.OVER_TIME, "the same units over time", _applies)
def panel(scan: Scan) -> Iterator[Proposal]:
    """A unit and a time that identify the rows, or that set the treatment between them."""
    if (layout := layout_of(scan)) is None and not is_one_series(scan):
        yield from _repeated_measures(scan)
    if layout is None or may_be_one_series(scan) or layout.n_units < 2:
        return
    if not layout.identifies_rows and scan.spec.model.requires.compares_arms:
        return  # Given the unit and the period, there would be no other arm to compare with.
    steady = next(filter(layout.is_constant_in_units, (*scan.assigned, scan.outcome)), None)
    if steady:
        yield from _clusters_alone(layout, steady)
    elif any(_moves_with_time(layout, each) for each in scan.assigned):
        yield from _without_period_effects(layout)
    elif layout.time.evidence or (layout.identifies_rows and _units_or_periods_matter(layout)):
        seen = f"The table follows {layout.described}."
        if layout.time.evidence or not layout.only_numbers_rows:
            yield Proposal("panel", seen, (panel_fix(layout), SEPARATE_ROWS), objection=_OBJECTION)
            if not scan.roles.cluster:
                fix = clustering_by(layout.unit.name)
                yield Proposal("clusters", seen, (fix, SEPARATE_ROWS))
        elif layout.is_alike_in_units(scan.outcome) and layout.is_alike_in_units(scan.treatment):
            yield _members_or_periods(layout)


def _repeated_measures(scan: Scan) -> Iterator[Proposal]:
    """The treatment is the time itself, so there can be no effects of the periods."""
    if scan.roles.cluster or scan.roles.unit or (layout := layout_along_treatment(scan)) is None:
        return
    if layout.n_units >= FEWEST_GROUPS and layout.is_alike_in_units(scan.outcome):
        seen = f"The table follows {layout.described}."
        yield Proposal("clusters", seen, (clustering_by(layout.unit.name), SEPARATE_ROWS))


def _units_or_periods_matter(layout: Layout) -> bool:
    """A bare counter may only number the rows of each group. If nothing else goes with the two, that is all it does."""
    asked = layout.scan.outcome, layout.scan.treatment
    return any(map(layout.is_alike_in_units, asked)) or all(map(layout.is_alike_in_periods, asked))


def _members_or_periods(layout: Layout) -> Proposal:
    unit = layout.unit.name
    return Proposal(
        "panel",
        f"Rows with the same '{unit}' are alike in outcome and treatment, and {layout.time.title} numbers them.",
        (
            panel_fix(layout, "They are one unit over time"),
            replace(clustering_by(unit, alone=True), label="They are members of one group"),
        ),
        f"What are the rows of one '{unit}'?",
    )


def _clusters_alone(layout: Layout, steady: Column) -> Iterator[Proposal]:
    """Effects of the units would leave nothing of a column that never changes within them."""
    scan = layout.scan
    if not layout.identifies_rows or not (layout.time.evidence or scan.roles.unit):
        return  # The rule for clusters finds these groups, and words them as such.
    if layout.n_units < FEWEST_GROUPS and not scan.roles.unit:
        return
    larger = groups_given(scan)
    groups = larger if larger and scan.codes(larger).max() + 1 < layout.n_units else layout.unit
    fix = clustering_by(groups.name, alone=True)
    if scan.roles.cluster:
        fix = Fix(fix.label, settings=(("design", "rows"),), follows="Units are compared with each other.")
        if scan.spec.design.design == "rows":
            return
    unit_as_control = tuple(name for column, name in scan.controls.items() if column is layout.unit)
    seen = f"The table follows {layout.described}, and '{steady.name}' never changes within a unit."
    yield Proposal(
        "clusters", seen, (replace(fix, drop_controls=(*fix.drop_controls, *unit_as_control)), SEPARATE_ROWS)
    )


def _moves_with_time(layout: Layout, column: Column) -> bool:
    """Whether effects of the periods would leave nothing of it: it is the same for all, or it rises as an age does."""
    if layout.is_constant_in_periods(column):
        return True
    if column.kind != "number" or not layout.time.periods:
        return False
    scan = layout.scan
    first, second = pairs_sharing(scan.sampled(layout.unit))
    values, codes = scan.sampled(column), scan.codes(layout.time.column)[scan.some]
    elapsed = np.where(codes < 0, np.nan, layout.time.periods.index[codes])
    steps = elapsed[first] - elapsed[second]
    rates = (values[first] - values[second])[np.abs(steps) > 0] / steps[np.abs(steps) > 0]
    return len(rates) > 5 and np.ptp(rates) <= 1e-6 * np.abs(rates).max()


def _without_period_effects(layout: Layout) -> Iterator[Proposal]:
    """The treatment cannot be told from the passing of time, unless it rises and falls over many periods."""
    scan, time = layout.scan, layout.time
    name = next(each.name for each in scan.assigned if _moves_with_time(layout, each))
    if not (layout.identifies_rows and time.evidence):
        return
    seen = f"The table follows {layout.described}, and '{name}' changes in the same way in all of them."
    settings = ("design", "panel"), *layout.settings, ("effects", "unit")
    follows = "Each unit is compared with itself. Anything else that moved with it over time counts as its effect"
    if layout.n_periods >= _FEWEST_PERIODS_TO_CLUSTER and len(time.columns) == 1 and not scan.roles.cluster:
        clusters = ("roles.cluster", layout.unit.name), ("roles.second_cluster", time.columns[0].name)
        fix = Fix("These are the same units over time", layout.as_controls, (*settings, *clusters))
        fix = replace(fix, follows=f"{follows}, and rows are clustered by unit and by period.")
    else:
        fix = Fix(
            "Nothing else changed: compare each unit over time", layout.as_controls, settings, follows=f"{follows}."
        )
    if _rises_and_falls(layout, scan.table.column(name)) and layout.n_periods >= _FEWEST_PERIODS_TO_CLUSTER:
        yield Proposal("panel", seen, (fix, SEPARATE_ROWS), objection=_OBJECTION)
        return
    with_trends = Fix(
        "Other things changed too",
        layout.as_controls,
        (("design", "panel"), *layout.settings, ("model", scan.spec.model.key), ("as_stated", True)),
        follows="There is then no estimate, since no unit shows what would have happened otherwise.",
    )
    yield Proposal("panel", seen, (fix, with_trends), "Did anything else change over that time?")


def _rises_and_falls(layout: Layout, column: Column) -> bool:
    of_period = np.zeros(layout.n_periods)
    of_period[layout.periods] = layout.values(column)
    steps = np.diff(of_period)
    return layout.is_constant_in_periods(column) and min((steps > 0).sum(), (steps < 0).sum()) >= 3
