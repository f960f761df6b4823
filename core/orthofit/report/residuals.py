"""The residual scatterplot, and the influence of single rows, units or clusters."""

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.sample import Variable
from orthofit.engine.estimation import Estimation
from orthofit.numerics.averages import totals
from orthofit.postestimation.residuals import Scatter, cluster_influence, influence, outlying, scatter, thinned
from orthofit.render import numbers
from orthofit.render.chart import Axis, Bars, Cells, Chart, Line, Mark, Points
from orthofit.render.table import Cell, Table, columns, shown
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import capitalised, counted

_MOST_POINTS = 2000


def central_range(values: Floats) -> tuple[float, float]:
    """Limits that are wide enough for all of a normal sample, but do not let far outliers flatten the picture."""
    low, high = np.quantile(thinned(values), [0.02, 0.98])
    margin = 0.4 * (high - low) or np.ptp(values) or 1.0
    low, high = max(low - margin, values.min()), min(high + margin, values.max())
    return (float(low), float(high)) if low < high else (float(low - 1), float(high + 1))


def histogram(values: Floats, bins: int = 40) -> tuple[Floats, Floats]:
    """Edges and counts. The end bins take whatever lies beyond them."""
    ends = central_range(values)
    counts, edges = np.histogram(values.clip(*ends), bins, ends)
    return edges, counts.astype(float)


def cloud_of(x: Floats, y: Floats) -> tuple[Mark, int]:
    """The rows as points or, if there are many, as shading; and how many fall outside."""
    (left, right), (bottom, top) = central_range(x), central_range(y)
    inside = (x >= left) & (x <= right) & (y >= bottom) & (y <= top)
    outside = len(x) - int(inside.sum())
    if len(x) <= _MOST_POINTS:
        return Points(x[inside], y[inside], radius=2.2, alpha=0.35, role="muted", label="Rows", row_level=True), outside
    across, up = 60, 36
    column = ((x[inside] - left) * (across / (right - left))).astype(np.intp).clip(max=across - 1)
    row = ((y[inside] - bottom) * (up / (top - bottom))).astype(np.intp).clip(max=up - 1)
    shade = np.sqrt(np.bincount(row * across + column, minlength=across * up).reshape(up, across))
    edges = np.linspace(left, right, across + 1), np.linspace(bottom, top, up + 1)
    return Cells(*edges, shade / shade.max(), role="muted", label="Density of rows", row_level=True), outside


def binned_points(x: Floats, y: Floats) -> Points:
    """Means within bins, each with its exact place."""
    tips = (f"Mean of bin {at + 1}: {_place_text(x[at], y[at])}" for at in range(len(x)))
    return Points(x, y, radius=4, label="Binned means", tooltips=tuple(tips))


def _place_text(x: float, y: float) -> str:
    return f"{numbers.exact(x)} across, {numbers.exact(y)} up"


def _outlying_points(estimation: Estimation, place: int, found: Scatter) -> list[Points]:
    """The rows worth a look, each with its number and values. Those off the chart are pinned to its edge."""
    sample, pull = estimation.sample, influence(estimation, place)
    _, _, variable, given = sample.observed("treatment")[estimation.parameters[place].treatment]
    across, up = central_range(found.x), central_range(found.y)
    x, y = found.x.clip(*across), found.y.clip(*up)
    beyond = np.maximum(np.abs(found.x - x) / np.ptp(across), np.abs(found.y - y) / np.ptp(up))
    chosen = outlying(found, pull, beyond)

    def tooltip(row: int) -> str:
        values = " and ".join(
            f"{each.name} is {shown(_as_given(each, column, row))}"
            for each, column in ((sample.outcome, sample.y), (variable, given))
        )
        text = f"{capitalised(sample.row_name(row))}: {values}. Residuals: {_place_text(found.x[row], found.y[row])}."
        if estimation.effects[0].by_cluster:  # The influence is then a whole unit's.
            return text
        return f"{text} Without it the estimate changes by about {numbers.readable(-pull.values[row], 2)}."

    kinds = (("Outlying rows", False), ("Rows beyond the edge", True))
    return [
        Points(
            x[rows],
            y[rows],
            radius=3.2,
            role="danger" if pinned else "ink",
            hollow=True,
            label=label,
            row_level=True,
            tooltips=tuple(map(tooltip, rows.tolist())),
            rows=() if sample.row_numbers is None else tuple(sample.row_numbers[rows].tolist()),
        )
        for label, pinned in kinds
        if len(rows := chosen[(beyond[chosen] > 0) == pinned])
    ]


def residuals_exhibit(estimation: Estimation, place: int = 0) -> Exhibit:
    sample, treatment = estimation.sample, estimation.parameters[place].treatment
    found, name = scatter(estimation, treatment), sample.treatments[treatment].name
    cloud, outside = cloud_of(found.x, found.y)
    ends = found.bin_x[[0, -1]] if len(found.bin_x) > 1 else found.x.std() * np.array([-1, 1])
    slope = numbers.readable(found.slope)
    marks = (
        cloud,
        Line(1.15 * ends, 1.15 * ends * found.slope, role="secondary", label=f"Slope {slope}"),
        binned_points(found.bin_x, found.bin_y),
        *_outlying_points(estimation, place, found),
    )
    meaning = "the estimate" if len(estimation.splits) == 1 else "the first split's estimate"
    if estimation.weighs_by_propensity:
        meaning = "an overlap-weighted effect, which need not equal the estimate"
    elif not estimation.parameters[place].change:
        meaning = "the partially linear coefficient"
    source = "the part of it moved by the instrument" if sample.instruments else "what the controls leave of it"
    reading = (
        f"Across is {name} ({source}); up is what the controls leave of {sample.outcome.name}. "
        f"The slope, {slope}, is {meaning}. Binned means far off the line suggest an effect that is not constant."
    )
    description = f"Outcome residuals against treatment residuals for {sample.n:,} rows, with slope {slope}."
    if outside:
        description += f" The slope and the means include {counted(outside, 'row')} too far out for the chart."
    axes = Axis(f"Residual of {name}"), Axis(f"Residual of {sample.outcome.name}")
    return Exhibit("Residuals", reading, (Chart("Residual scatterplot", description, *axes, marks),))


def _as_given(variable: Variable, values: Floats, row: int) -> Cell:
    if variable.level is not None and variable.name == variable.source:
        return variable.level if values[row] == values.max() else str(variable.reference)
    return numbers.Number(values[row], f"{numbers.as_typed(values[row]):,.12g}")


def influence_exhibit(estimation: Estimation, place: int = 0) -> Exhibit:
    """The rows that carry the estimate or, for a model that compares a unit's rows, the units or clusters."""
    sample, clustering = estimation.sample, estimation.sample.clustering
    _, _, variable, given = sample.observed("treatment")[estimation.parameters[place].treatment]
    described: list[tuple[Cell, ...]]
    if clustering and estimation.effects[0].by_cluster:
        found = cluster_influence(estimation, clustering.codes, place)
        noun = "unit" if sample.unit and sample.unit.name == clustering.name else "cluster"
        heads = clustering.name, "Rows", "Treated rows"
        sizes = totals(clustering.codes, None), totals(clustering.codes, given == given.max())
        described = [
            (clustering.label(code), *(numbers.count(int(each[code])) for each in sizes))
            for code in found.largest.tolist()
        ]
    else:
        found, noun = influence(estimation, place), "row"
        heads = "Row", sample.outcome.name, variable.name
        names = found.largest if sample.row_numbers is None else sample.row_numbers[found.largest]
        described = [
            (str(name), _as_given(sample.outcome, sample.y, row), _as_given(variable, given, row))
            for name, row in zip(names, found.largest, strict=True)
        ]
    rows = tuple(
        (*cells, numbers.rounded(-found.values[which]), numbers.percent(share))
        for cells, which, share in zip(described, found.largest, found.shares, strict=True)
    )
    se, plural = estimation.estimates.se[place] or 1.0, f"{noun}s"
    most = abs(found.values[found.largest[0]]) / se
    advice = "check it for errors" if noun == "row" else "see whether the result holds without it"
    reading = (
        f"The {len(rows)} most influential of {len(found.values):,} {plural} carry {found.shares.sum():.0%} of the "
        f"variance of the estimate for {estimation.names[place]}. "
        f"Dropping the first would move the estimate by about {most:.2f} standard errors"
        + (f", so {advice}." if most > 0.5 else f", so no single {noun} decides the result.")
    )
    axes = Axis(f"A {noun}'s pull on the estimate, in standard errors"), Axis(capitalised(plural), integer=True)
    description = f"A histogram of influence values; its end bars include all {plural} beyond them."
    chart = Chart(f"Influence of each {noun}", description, *axes, (Bars(*histogram(found.values / se)),))
    title = f"{capitalised(plural)} that carry the estimate"
    table = Table(title, columns(*heads, "Change if dropped", "Share of variance"), rows)
    return Exhibit(f"Influential {plural}", reading, (chart,), row_tables=(table,))
