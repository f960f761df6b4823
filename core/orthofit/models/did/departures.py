"""The exhibit of how far the estimate survives departures from parallel trends."""

import math

import numpy as np

from orthofit.arrays import Floats
from orthofit.inference.displays import Entry, interval_table
from orthofit.inference.union_bounds import UnionBounds
from orthofit.models.did.adoption import adoption_of
from orthofit.models.did.earlier_periods import earlier_cells, model_of, without_window
from orthofit.models.did.event_study import counts_behind, counts_of
from orthofit.models.did.trend_bounds import TrendBounds, mean_distance, target_of, trend_bounds
from orthofit.models.did.window import event_time_text
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render import numbers
from orthofit.render.chart import Axis, Band, Chart, Line, Mark, Points, Rule
from orthofit.render.numbers import level_text, range_text, readable
from orthofit.render.table import Cell, Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import counted

TITLE = "Departures from parallel trends"

_FEW_UNITS = 5
_FURTHEST_DRAWN = 10.0
"""The chart is stretched to show a breakdown value of up to this size."""


def departures(result: StudyFit, _: int) -> Exhibit:
    """Bounds for departures like those before the treatment, and the steady drift that would explain the estimate."""
    model = model_of(result)
    model.check_window(result.sample)
    found, (drift, rows) = trend_bounds(result), _steady_drift(result)
    target = target_of(result)
    about = f"This is about the window's mean effect in {target.span}, {readable(target.found.theta[0])}. "
    about = about if target.span else ""
    if found is None:
        table = Table("Parallel trends", columns("Quantity", "Value"), tuple(rows))
        return Exhibit(TITLE, f"{about}{_why_no_bounds(result)} {drift}", tables=(table,))
    bounds, multiples = found.bounds, np.unique([0.0, 1.0, *model.magnitudes])
    rows += [
        ("Largest change per period before treatment", numbers.rounded(np.abs(found.changes.theta).max())),
        ("Breakdown value", numbers.rounded(bounds.breakdown)),
    ]
    summary = Table("Parallel trends", columns("Quantity", "Value"), tuple(rows))
    verdict = _verdict(bounds)
    reading = about + " ".join(filter(None, [verdict, _yardstick(result, found), drift]))
    ends = (*bounds.identified(multiples), *bounds.interval(multiples))
    names = "magnitude", "lower", "upper", "ci_lower", "ci_upper"
    values = {name: each.tolist() for name, each in zip(names, (multiples, *ends), strict=True)}
    return Exhibit(
        TITLE,
        reading,
        (_chart(result, bounds, multiples, verdict),),
        (_bounds_table(bounds, multiples, ends), summary, _changes_table(result, found)),
        values={**values, "breakdown": bounds.breakdown},
    )


def _why_no_bounds(result: StudyFit) -> str:
    if earlier_cells(without_window(result)):
        return (
            "There are no bounds, since the event study's window has no period before the base, in which to see how "
            "far trends departed. Widen the window."
        )
    return (
        "There are no bounds, since the data have no period before the base, in which to see how far trends departed."
    )


def _verdict(bounds: UnionBounds) -> str:
    (lower,), (upper,) = bounds.interval(np.ones(1))
    start = (
        "If trends departed from parallel in each period by as much as the largest change before the treatment, the "
        f"{level_text(bounds.found.level)} interval would be {range_text(lower, upper)}"
    )
    if not bounds.breakdown:
        return f"{start}; it includes zero even with no departure."
    if math.isinf(bounds.breakdown):
        return f"{start}; nothing changed before the treatment, so no multiple of that brings it to zero."
    verdict = "survives that, and holds" if bounds.breakdown > 1 else "does not survive that, and holds only"
    size = readable(bounds.breakdown, 2 if abs(bounds.breakdown - 1) > 0.05 else 4)
    return (
        f"{start}. The finding of an effect {verdict} for departures up to {size} times as large (the breakdown value)."
    )


def _yardstick(result: StudyFit, found: TrendBounds) -> str:
    """Which earlier changes were used, and what the interval would be if it did not hang on one that few units show."""
    window, times = model_of(result).window, [*found.cells]
    sentences = [] if window.is_whole else ["Only the changes in the event study's window are counted."]
    units = [counts_behind(adoption_of(result.sample), cells).units for cells in found.cells.values()]
    thin = [place for place, count in enumerate(units) if count < min(_FEW_UNITS, units[-1])]
    if (widest := found.bounds.widest_case(1.0)) in thin:
        first = thin[-1] + 1
        later = UnionBounds(found.bounds.found.take([0, *range(first + 1, len(times) + 1)]))
        (lower,), (upper,) = later.interval(np.ones(1))
        sentences.append(
            f"The interval is set by the change from period {event_time_text(times[widest])}, which rests on "
            f"{counted(units[widest], 'treated unit')}. With a window from period {event_time_text(times[first])}, "
            f"where more are seen, it would be {range_text(lower, upper)}."
        )
    return " ".join(sentences)


def _steady_drift(result: StudyFit) -> tuple[str, list[tuple[Cell, ...]]]:
    """A sentence and a table's rows. A drift of δ a period biases each cell by δ times its distance from the base."""
    own, distance = target_of(result).found, mean_distance(result)
    whole, margin = abs(own.theta[0]) / distance, max(own.ci_lower[0], -own.ci_upper[0], 0.0) / distance
    sentence = (
        f"If, without treatment, {result.sample.outcome.name} would have {'risen' if own.theta[0] > 0 else 'fallen'} "
        f"by {readable(whole)} a period in treated units relative to the others, the true effect would be zero."
    )
    drift = "Difference in trends, per period, that would"
    return sentence, [
        (f"{drift} explain the estimate", numbers.rounded(whole)),
        (f"{drift} bring the {level_text(own.level)} interval to zero", numbers.rounded(margin)),
    ]


def _bounds_table(bounds: UnionBounds, multiples: Floats, ends: tuple[Floats, ...]) -> Table:
    decimals = numbers.decimals_for([bounds.found.theta[0], bounds.found.se[0]])
    cells = ([numbers.fixed(each, decimals) for each in row] for row in np.transpose(ends).tolist())
    rows = tuple(
        (f"{multiple:g}", numbers.interval(*row[:2]), numbers.interval(*row[2:]))
        for multiple, row in zip(multiples.tolist(), cells, strict=True)
    )
    note = (
        "M is the departure allowed in each period, as a multiple of the largest change before treatment. The "
        "identified set takes the estimates as exact. The interval allows for their noise, and for that of the changes."
    )
    heads = columns("M", "Identified set", f"{level_text(bounds.found.level)} interval")
    return Table("Bounds on the effect", heads, rows, notes=(note,))


def _changes_table(result: StudyFit, found: TrendBounds) -> Table:
    entries = [Entry(f"{since:+d}", found.changes, row) for row, since in enumerate(found.cells)]
    note = (
        "Each is the change per period, until the next one seen, in the gap between the same cohorts and the untreated."
    )
    counts = counts_of(adoption_of(result.sample), found.cells)
    return interval_table("Changes before treatment", "From period", entries, [note], counts, tested=False)


def _chart(result: StudyFit, bounds: UnionBounds, listed: Floats, description: str) -> Chart:
    breakdown = bounds.breakdown
    last = max(listed[-1], 1.2 * breakdown if breakdown <= _FURTHEST_DRAWN else 0.0)
    multiples, level = np.linspace(0, last, 61), level_text(bounds.found.level)
    (lower,), (upper,) = bounds.interval(np.ones(1))
    tip = f"As large as before: {range_text(lower, upper)}"
    marks: list[Mark] = [
        Band(multiples, *bounds.interval(multiples), role="quinary", label=f"{level} interval"),
        Band(multiples, *bounds.identified(multiples), label="Identified set"),
        Rule("y", 0.0),
        Line([0, last], [bounds.found.theta[0]] * 2, label="Estimate"),
        Line([1, 1], [lower, upper], role="ink", width=1.5, label="As large as before"),
        Points([1, 1], [lower, upper], role="ink", radius=3, tooltips=(tip, tip)),
    ]
    if 0 < breakdown <= last:
        label = f"Breakdown value, {readable(breakdown, 2)}"
        marks.append(Points([breakdown], [0.0], role="secondary", radius=5, label=label, tooltips=(label,)))
    across = Axis("Departure allowed, as a multiple of the largest change before treatment", limits=(0, 1.02 * last))
    up = Axis(f"Effect on {result.sample.outcome.name}")
    return Chart("Bounds on the effect", description, across, up, tuple(marks))
