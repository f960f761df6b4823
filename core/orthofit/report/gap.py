"""Why the estimate is far from the unadjusted one, or from least squares."""

from collections.abc import Mapping
from typing import NamedTuple

from orthofit.engine.estimation import Estimation
from orthofit.postestimation.gap import Cause, Gap
from orthofit.render import numbers
from orthofit.render.chart import Axis, Chart, Line, Mark, Points
from orthofit.render.numbers import readable
from orthofit.render.table import Cell, Table, columns
from orthofit.report.estimate import effect_axis
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import capitalised

_MOST_LISTED, _MOST_SAID = 6, 3
_LISTED_SHARE, _SAID_SHARE = 0.03, 0.15
"""A change is listed from the first share of all its stage's changes, and said from the second share of the largest."""
_LISTED_ERRORS = 0.1
_WEIGHTING, _UNEXPLAINED = "a different weighting of effects", "not accounted for"


class _Step(NamedTuple):
    """A row of the table: a change, or with None a coefficient that is reached."""

    label: str
    change: float | None
    reached: float


def _name(cause: Cause, labels: Mapping[str, str]) -> str:
    names = " and ".join(labels.get(name, name) for name in cause.controls)
    return {
        "line": names,
        "fixed effects": f"the fixed effects of {names}",
        "curve": f"the curve in {names}",
        "product": f"the interaction of {names}",
    }[cause.kind]


def _listed(changes: dict[Cause, float], labels: Mapping[str, str], se: float) -> tuple[list[tuple[str, float]], float]:
    """The changes that matter, largest first, and the sum of the others."""
    least = max(_LISTED_SHARE * sum(map(abs, changes.values())), _LISTED_ERRORS * se)
    named = [cause for cause, change in changes.items() if cause.controls and abs(change) >= least]
    named = sorted(named, key=lambda cause: -abs(changes[cause]))[:_MOST_LISTED]
    rest = sum(change for cause, change in changes.items() if cause not in named)
    return [(_name(cause, labels), changes[cause]) for cause in named], rest


def _signed(change: float) -> str:
    return ("+" if change > 0 else "") + readable(change)


def _said(changes: list[tuple[str, float]], total: float) -> str:
    """The few changes that carry a move, and any that pulls hard against it."""
    least = _SAID_SHARE * max(abs(change) for _, change in changes)
    large = [(name, change) for name, change in changes if abs(change) >= least][:_MOST_SAID]
    along, against = (
        " and ".join(f"{name} ({_signed(change)})" for name, change in large if (change * total > 0) == side)
        for side in (True, False)
    )
    return (along or "many small changes") + (f", partly offset by {against}" if against else "")


def _lines_reading(found: Gap, lines: list[tuple[str, float]], rest: float, se: float) -> str:
    (_, start), (ols, end), *_ = found.stops.items()
    if abs(end - start) <= se:
        return f"Straight-line controls hardly change the unadjusted {readable(start)}: {ols} gives {readable(end)}."
    move = f"Adding the controls in straight lines moves the unadjusted {readable(start)} to {readable(end)} ({ols})"
    if not lines or abs(rest) > abs(end - start) / 2:
        return f"{move}, through many controls that each do little."
    return f"{move}, mainly through {_said(lines, end - start)}."


def _bends_reading(estimation: Estimation, found: Gap, bends: list[tuple[str, float]], se: float) -> str:
    linear, start = [*found.stops.items()][-1]
    total, curved = found.estimate - start, sum(found.bends.values())
    if abs(total) <= se:
        return f"The estimate, {readable(found.estimate)}, is within a standard error of {linear}."
    sentences = [f"The estimate, {readable(found.estimate)}, differs from {linear} by {_signed(total)}."]
    matters = max(_SAID_SHARE * abs(total), se / 2)
    if abs(curved) >= matters:
        mainly = f", mainly {_said(bends, curved)}" if bends else ""
        sentences.append(f"Curves and interactions that straight lines miss account for {_signed(curved)}{mainly}.")
    else:
        sentences.append("Simple curves and interactions of the controls account for little of that.")
    if abs(found.weighting) >= matters:
        sentences.append(
            f"Weighting accounts for {_signed(found.weighting)}: a regression leans on the rows where either arm is "
            f"likely, and the {estimation.model.effect_name} does not. That matters where effects vary, and by chance "
            "where overlap is poor."
        )
    if abs(found.unexplained) >= matters:
        sentences.append(
            f"The remaining {_signed(found.unexplained)} is not accounted for. It may come from more intricate "
            "patterns, effects that vary, the learners' shrinkage or chance."
        )
    return " ".join(sentences)


def _steps(found: Gap, stages: dict[str, list[tuple[str, float]]], se: float) -> list[_Step]:
    """The rows of the table. `stages` has the changes that lead to each stop."""
    steps: list[_Step] = []
    for stop, value in (*found.stops.items(), ("Estimate", found.estimate)):
        for label, change in stages.get(stop, ()):
            if abs(change) > 1e-6 * se:
                steps.append(_Step(label, change, steps[-1].reached + change))
        steps.append(_Step(stop, None, value))
    return steps


def _chart(steps: list[_Step], axis: str, description: str) -> Chart:
    marks: list[Mark] = []
    for place, (label, change, reached) in enumerate(steps):
        if change is None:
            tooltip = f"{label}: {numbers.exact(reached)}"
            marks.append(Points([reached], [place], radius=5, role="ink", tooltips=(tooltip,)))
        else:
            tooltip = f"{label}: {'+' if change > 0 else ''}{numbers.exact(change)}, to {numbers.exact(reached)}"
            marks.append(Line([reached - change, reached], [place, place], width=3))
            marks.append(Points([reached], [place], tooltips=(tooltip,)))
    names = Axis(categories=tuple(step.label for step in steps))
    return Chart("From the unadjusted coefficient to the estimate", description, Axis(axis), names, tuple(marks))


def gap_exhibit(estimation: Estimation, found: Gap, labels: Mapping[str, str], place: int = 0) -> Exhibit:
    """Each step from the unadjusted coefficient to the estimate, under the controls' `labels`."""
    se = float(estimation.estimates.se[place])
    (lines, other_lines), (bends, other_bends) = (_listed(each, labels, se) for each in (found.lines, found.bends))
    sentences = [_lines_reading(found, lines, other_lines, se), _bends_reading(estimation, found, bends, se)]
    rest = [("other curves and interactions", other_bends), (_WEIGHTING, found.weighting)]
    _, ols, *instrumented = found.stops
    stages = {
        ols: [*((f"Adjusting for {name}", change) for name, change in lines), ("Other controls", other_lines)],
        "Estimate": [
            (capitalised(name), change) for name, change in (*bends, *rest, (_UNEXPLAINED, found.unexplained))
        ],
    }
    for label in instrumented:
        stages[label] = [("Using the instrument", found.stops[label] - found.stops[ols])]
        sentences.insert(1, f"Using the instrument gives {readable(found.stops[label])} ({label}).")
    steps, reading = _steps(found, stages, se), " ".join(sentences)
    decimals = numbers.decimals_for([found.estimate, se])
    rows: tuple[tuple[Cell, ...], ...] = tuple(
        (label, "", numbers.fixed(reached, decimals))
        if change is None
        else (label, numbers.fixed(change, decimals), "")
        for label, change, reached in steps
    )
    note = (
        "The changes up to OLS are exact, and do not depend on the order of the controls (Gelbach 2016). Curves and "
        "interactions are approximations to what the learners found. None of this shows that a control is a cause."
    )
    axis = effect_axis(estimation, place)
    rules = tuple(at for at, step in enumerate(steps) if at and step.change is None)
    table = Table(f"{axis}, step by step", columns("Step", "Change", "Coefficient"), rows, rules, (note,))
    return Exhibit("Why the estimates differ", reading, (_chart(steps, axis, reading),), (table,))
