"""Recognising that the treatment or the instrument was given to whole groups, such as schools or states."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from orthofit.data import column_names as names
from orthofit.data.column import Column
from orthofit.data.cutoffs import cutoff_in
from orthofit.errors import Fix
from orthofit.numerics.averages import group_means, is_nested
from orthofit.recognition.layout import Layout
from orthofit.recognition.layout_search import layout_of
from orthofit.recognition.pairs import always_agree, pairs_sharing
from orthofit.recognition.proposal import SEPARATE_ROWS, Objection, Proposal, Stage, rule
from orthofit.recognition.scan import Glance, Scan
from orthofit.sampling.assignment import FEWEST_GROUPS, is_given_to_groups, share_alone
from orthofit.sampling.groups import dense_ranks

_SCREENED = 3000
_MOST_ALONE = 0.25
"""The share of real groups that have a single row."""

_TOO_NARROW = "As it was stated, the analysis takes those rows as independent, so its interval is too narrow."


def clustering_by(name: str, alone: bool = False) -> Fix:
    """Cluster by that column. With `alone`, any unit and time lose their roles, so that there are no fixed effects."""
    settings = [("roles.cluster", name), *([("design", "rows")] if alone else [])]
    follows = f"Rows are clustered by '{name}', so the interval counts its groups and not the rows."
    return Fix(f"Cluster by '{name}'", settings=tuple(settings), follows=follows)


def without_larger_clusters(design: str, unit: str | None) -> Fix:
    """The correction for a user who knows that the groups do not belong together."""
    if design == "rows":
        return replace(SEPARATE_ROWS, settings=(("roles.cluster", None), *SEPARATE_ROWS.settings))
    if unit:
        follows = "Each unit counts as independent of the others."
        return Fix(f"Cluster by '{unit}' only", settings=(("roles.cluster", unit),), follows=follows)
    return Fix("Use no further clusters", settings=(("roles.cluster", None), ("as_stated", True)))


def _applies(scan: Scan) -> bool:
    return scan.spec.design.design != "series" and not scan.roles.second_cluster


@rule(Stage.CLUSTERS, "a treatment given to whole groups", _applies)
def clusters(scan: Scan) -> Iterator[Proposal]:
    """A column within whose groups everyone has the same treatment, or the same history of it."""
    roles, design = scan.roles, scan.spec.design.design
    if (found := _groups_given(scan)) is None:
        return
    column, assigned = found
    if column in scan.controls and cutoff_in(replace(column, values=scan.values(column)), scan.values(assigned)):
        return  # A running variable must stay a control. The fit explains why.
    inner = scan.named(roles.cluster)
    if inner and scan.codes(inner).max() <= scan.codes(column).max():
        return
    count, when = scan.codes(column).max() + 1, " in any one period" if roles.unit and roles.time else ""
    seen = f"'{assigned.name}' never varies within each of the {count:,} groups of '{column.name}'{when}."
    fix, objection = clustering_by(column.name), Objection("treated_in_groups", _TOO_NARROW)
    answers = fix, without_larger_clusters(design, roles.unit)
    if column not in scan.controls or roles.unit:
        yield Proposal("clusters", seen, answers, objection=objection)
    elif column.kind == "category" or scan.glances[column].label_rank > 1 or _are_serial_numbers(scan, column):
        follows = f"{fix.follows} It is no longer a control, since adjusting for it would leave nothing to compare."
        instead = replace(fix, drop_controls=(scan.controls[column],), follows=follows)
        is_name = column.kind == "number" or count >= 30 or names.suggests(column.name, names.IDENTIFIER)
        question = "" if is_name else f"Was '{assigned.name}' given to whole groups?"
        yield Proposal("clusters", seen, (instead, answers[1]), question, objection)
    # A control that measures something stays one. The fit clusters by its values, as it does for arrays.


def groups_given(scan: Scan) -> Column | None:
    """The coarsest groups that the treatment or the instrument was given to, if that is no control."""
    found = _groups_given(scan)
    return found[0] if found and found[0] not in scan.controls else None


def _are_serial_numbers(scan: Scan, column: Column) -> bool:
    values, count = scan.values(column), scan.codes(column).max() + 1
    return bool(scan.glances[column].is_whole and np.nanmin(values) <= 1 and np.nanmax(values) <= count)


def _groups_given(scan: Scan) -> tuple[Column, Column] | None:
    """The column of the groups, and the treatment or instrument that they share."""
    candidates = [each for each in scan.labels if each.distinct >= FEWEST_GROUPS]
    # With an instrument, it is the instrument's assignment that matters.
    for assigned in scan.assigned[: len(scan.roles.instruments)] or scan.assigned:
        found = [*_sharing(scan, candidates, assigned)]
        # A column that only labels the groups is the natural one to cluster by, and the coarsest is the safest.
        found.sort(key=lambda each: (_is_measure(scan, each), scan.codes(each.column).max(), -each.label_rank))
        if found:
            return found[0].column, assigned
    return None


def _is_measure(scan: Scan, glance: Glance) -> bool:
    return glance.label_rank < 2 and not _are_serial_numbers(scan, glance.column)


def _sharing(scan: Scan, candidates: list[Glance], assigned: Column) -> Iterator[Glance]:
    values = scan.sampled(assigned)
    layout = layout_of(scan) if scan.roles.unit and scan.roles.time and scan.spec.design.design != "rows" else None
    unit = scan.named(scan.roles.unit)
    same_unit = pairs_sharing(scan.sampled(unit)) if unit else None
    for glance in candidates:
        column, groups = glance.column, scan.sampled(glance.column)
        if column is unit or (same_unit and not always_agree(same_unit, groups)):
            continue
        keys = [groups, layout.time.sampled] if layout else [groups]
        if not all(always_agree(pairs_sharing(*(key[:most] for key in keys)), values) for most in (300, _SCREENED)):
            continue
        if layout:
            is_given = _share_a_history(layout, column, assigned)
        else:
            codes = scan.codes(column)
            present = codes >= 0
            is_given = is_given_to_groups(codes[present], scan.values(assigned)[present], glance.label_rank < 2)
            is_given = is_given and not (_only_restates(scan, glance, assigned) or _only_has_ties(scan, glance))
        if is_given:
            yield glance


def _only_has_ties(scan: Scan, glance: Glance) -> bool:
    """Whether it is each row's own amount, such as a wage, whose round values happen to recur."""
    return not glance.label_rank and share_alone(scan.codes(glance.column)) > _MOST_ALONE


def _only_restates(scan: Scan, glance: Glance, assigned: Column) -> bool:
    """Whether the groups are only kinds of row: the treatment crossed with another column, or copies of one row."""
    groups = scan.sampled(glance.column, _SCREENED)
    same_group = pairs_sharing(groups)
    if scan.spec.design.repeated_rows != "ask" and always_agree(same_group, scan.sampled(scan.outcome, _SCREENED)):
        return True
    values = scan.sampled(assigned, _SCREENED)
    for other in scan.labels if glance.distinct < 30 else ():
        if other.distinct < glance.distinct and other.distinct <= 6:
            own = scan.sampled(other.column, _SCREENED)
            if always_agree(same_group, own) and always_agree(pairs_sharing(own, values), groups):
                return True
    return False


def _share_a_history(layout: Layout, column: Column, assigned: Column) -> bool:
    """Whether groups of whole units have one treatment in each period, and are more than the dates when it began."""
    is_on_or_off = assigned is layout.scan.treatment and layout.scan.two_treatments is not None
    values = layout.marks(~layout.scan.untreated).astype(float) if is_on_or_off else layout.values(assigned)
    groups = dense_ranks(layout.values(column))
    present = groups >= 0
    groups, units, periods, values = groups[present], layout.units[present], layout.periods[present], values[present]
    cells = dense_ranks(groups * float(layout.n_periods) + periods)
    if not (is_nested(units, groups) and is_nested(cells, values)):
        return False
    examples = np.zeros(layout.n_units, np.intp)
    examples[units] = np.arange(len(units))
    examples = examples[np.bincount(units, minlength=layout.n_units) > 0]
    # One number stands for each group's history: for a yes or no, when it began.
    if is_on_or_off:
        starts = np.full(groups.max() + 1, float(layout.n_periods))
        np.minimum.at(starts, groups[values > 0], periods[values > 0])
        histories = starts[groups[examples]]
        if column.kind != "category" and len(np.unique(histories)) > groups.max() - 1:
            return False
    else:
        histories = group_means(groups, values * (periods + 1.0))[examples].round(9)
    return is_given_to_groups(groups[examples], histories, is_ordered=False, least_evidence=8)
