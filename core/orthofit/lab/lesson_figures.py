"""A closer look at one simulated data set, to show the mechanism behind a lesson."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orthofit.crossfit import OUTCOME
from orthofit.engine.fitting import fit_nuisances
from orthofit.lab.design import SimulatedData
from orthofit.lab.experiment import Experiment
from orthofit.lab.methods import InSample, Trial, unadjusted
from orthofit.numerics.averages import share_unexplained
from orthofit.postestimation.residuals import binned_means
from orthofit.postestimation.row_effects import compare_methods
from orthofit.render import numbers
from orthofit.render.chart import SERIES, Axis, Bars, Chart, Line, Mark, Points, Role
from orthofit.render.numbers import readable
from orthofit.render.table import Cell, Table, columns
from orthofit.report.design import overlap_exhibit
from orthofit.report.exhibit import Exhibit
from orthofit.report.residuals import cloud_of, histogram, residuals_exhibit
from orthofit.work import Work, together

_ROLES: tuple[Role, ...] = (*SERIES, "danger")


def partialling_out(experiment: Experiment, data: SimulatedData) -> Work[Exhibit]:
    fit = yield from experiment.fitted(data)
    raw = (yield from unadjusted(fit.sample, fit.spec)).theta[0]
    ends = np.quantile(data.d, [0.01, 0.99])
    line = Line(ends, data.y.mean() + raw * (ends - data.d.mean()), role="secondary", label=f"Slope {readable(raw)}")
    description = f"The outcome against the treatment, with slope {readable(raw)}."
    before = Chart("As observed", description, Axis("d"), Axis("y"), (cloud_of(data.d, data.y)[0], line))
    reading = (
        f"As observed, the slope of y on d is {readable(raw)}. Once what the controls predict is taken out of both, it "
        f"is {readable(fit.estimates.theta[0])}. The truth is {readable(data.design.weighted_effect)}."
    )
    after = replace(residuals_exhibit(fit).charts[0], title="After partialling out")
    return Exhibit("Partialling out", reading, (before, after))


def own_rows(experiment: Experiment, data: SimulatedData) -> Work[Exhibit]:
    spec = experiment.spec()
    works = [fit_nuisances(data.sample(), how) for how in (spec, spec.changed(model=InSample()))]
    held_out, seen = (fit.residuals[0] for fit in (yield from together(works, "Cross-fitting")))
    edges, counts = histogram(held_out, 30)
    marks = (
        Bars(edges, counts, label="Held out"),
        Bars(edges, np.histogram(seen.clip(edges[0], edges[-1]), edges)[0], role="secondary", label="Trained on"),
    )
    reading = (
        f"The outcome's residuals have a standard deviation of {readable(seen.std())} in rows that the learner was "
        f"trained on, and {readable(held_out.std())} in the same rows when they are held out."
    )
    chart = Chart("Residuals of the outcome", reading, Axis("Residual of y"), Axis("Rows", integer=True), marks)
    return Exhibit("What the learner memorises", reading, (chart,))


def bends(experiment: Experiment, data: SimulatedData) -> Work[Exhibit]:
    spec, x1 = experiment.spec(), data.x[:, 0]
    works = [fit_nuisances(data.sample(), how) for how in (spec.with_learner("lasso"), spec)]
    charts, left = [], []
    for fit, title in zip(
        (yield from together(works, "Cross-fitting")), ("the lasso", "the chosen learner"), strict=True
    ):
        v = fit.residuals[1][:, 0]
        marks = cloud_of(x1, v)[0], Points(*binned_means(x1, v), radius=4, label="Binned means")
        description = f"The treatment's residuals from {title}, against x1."
        charts.append(Chart(f"Left by {title}", description, Axis("x1"), Axis("Residual of d"), marks))
        left.append(share_unexplained(data.d, data.d - v))
    reading = (
        f"The lasso leaves {left[0]:.0%} of the treatment's variance, and the chosen learner {left[1]:.0%}. Binned "
        "means should lie flat at zero: a shape that remains can still confound the estimate."
    )
    return Exhibit("What the learner left behind", reading, tuple(charts))


def propensities(experiment: Experiment, data: SimulatedData) -> Work[Exhibit]:
    return overlap_exhibit((yield from Trial(data, experiment.spec()).interactive()))


def predictions(experiment: Experiment, data: SimulatedData) -> Work[Exhibit]:
    choices = {"The controls": (), "Plus the confounder": ("hidden",), "Plus the bad control": ("hidden", "later")}
    works = [fit_nuisances(data.sample(*extras), experiment.spec()) for extras in choices.values()]
    rows = tuple(
        (
            name,
            numbers.fixed(1 - share_unexplained(data.y, fit.fitted[0][OUTCOME]), 2),
            numbers.fixed(fit.estimates.theta[0], 2),
            numbers.fixed(fit.estimates.se[0], 3),
        )
        for name, fit in zip(choices, (yield from together(works, "Cross-fitting")), strict=True)
    )
    reading = (
        f"The truth is {readable(data.design.weighted_effect)}. Neither the fit nor the standard error tells you "
        "which set of controls recovers it."
    )
    heads = columns("NuisanceFit from", "Held-out R² of y", "Estimate", "Std. error")
    return Exhibit("Better prediction is no guide", reading, tables=(Table("Three sets of controls", heads, rows),))


def meta_learners(experiment: Experiment, data: SimulatedData) -> Work[Exhibit]:
    methods = (yield from compare_methods((yield from experiment.fitted(data)))).methods.values()
    ends = np.quantile(data.effects, [0.02, 0.98])
    marks: list[Mark] = [Line(ends, ends, role="ink", dashed=True, label="The truth")]
    marks += [
        Line(*binned_means(data.effects, each.effects), role=role, label=each.method)
        for each, role in zip(methods, _ROLES, strict=False)
    ]
    errors = {each.method: float(np.sqrt(np.mean((each.effects - data.effects) ** 2))) for each in methods}
    rows: tuple[tuple[Cell, ...], ...] = tuple(
        (each.method, *(numbers.fixed(value, 2) for value in (errors[each.method], each.spread, each.loss)))
        for each in methods
    )
    reading = (
        "Each method gives every row an effect, from models that did not see the row. The true effects have a spread "
        f"of {readable(data.effects.std())}, which is also the error of giving everyone the average."
    )
    if flat := [each.method for each in methods if each.constant]:
        reading += f" Every row gets the same effect from the {' and the '.join(flat)}."
    if "S-learner" in flat:
        reading += " With straight lines and no interactions, an S-learner can do nothing else."
    note = "Only the error needs the truth. With real data, compare the held-out loss: below 1 beats a constant effect."
    table = Table(
        "Row-by-row effects", columns("Method", "Error (RMSE)", "Spread", "Held-out loss"), rows, notes=(note,)
    )
    axes = Axis("True effect"), Axis("Mean estimated effect")
    chart = Chart("Estimated against true effects", reading, *axes, tuple(marks))
    return Exhibit("The meta-learners against the truth", reading, (chart,), (table,))


class Look(NamedTuple):
    label: str
    take: Callable[[Experiment, SimulatedData], Work[Exhibit]]
    needs_arms: bool = False


LOOKS = {
    "partialling": Look("Partialling out", partialling_out),
    "memorising": Look("What the learner memorises", own_rows),
    "leftovers": Look("What the learner left behind", bends),
    "overlap": Look("Overlap", propensities, needs_arms=True),
    "controls": Look("Three sets of controls", predictions),
    "effects": Look("The meta-learners against the truth", meta_learners),
}
