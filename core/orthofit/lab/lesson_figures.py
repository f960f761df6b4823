"""A closer look at one simulated data set, to show the mechanism behind a lesson."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import OUTCOME
from orthofit.engine.fitting import fit_nuisances
from orthofit.fit import fit
from orthofit.lab.design import Design
from orthofit.lab.experiment import Experiment
from orthofit.lab.further_designs import ClusteredDesign, PanelDesign, StaggeredDesign, TrialDesign
from orthofit.lab.methods import InSample, Trial, unadjusted
from orthofit.lab.world import SimulatedData, World
from orthofit.models.arms import exhibits as trial_exhibits
from orthofit.models.did.event_study import event_study
from orthofit.numerics.averages import group_means, share_unexplained
from orthofit.postestimation.residuals import binned_means
from orthofit.postestimation.row_effects import RowEffects, compare_methods
from orthofit.render import numbers
from orthofit.render.chart import SERIES, Axis, Bars, Chart, Intervals, Line, Mark, Points, Role, Rule
from orthofit.render.numbers import readable
from orthofit.render.table import Cell, Table, columns
from orthofit.report.design import overlap_exhibit
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import df_text
from orthofit.report.residuals import cloud_of, histogram, residuals_exhibit
from orthofit.result import fit_of
from orthofit.work import Work, together

_ROLES: tuple[Role, ...] = (*SERIES, "danger")


def partialling_out(experiment: Experiment, data: SimulatedData) -> Work[Exhibit]:
    result = fit_of((yield from experiment.fitted(data)))
    raw = (yield from unadjusted(result.sample, result.spec)).theta[0]
    ends = np.quantile(data.d, [0.01, 0.99])
    line = Line(ends, data.y.mean() + raw * (ends - data.d.mean()), role="secondary", label=f"Slope {readable(raw)}")
    description = f"The outcome against the treatment, with slope {readable(raw)}."
    before = Chart("As observed", description, Axis("d"), Axis("y"), (cloud_of(data.d, data.y)[0], line))
    reading = (
        f"As observed, the slope of y on d is {readable(raw)}. Once what the controls predict is taken out of both, it "
        f"is {readable(result.estimates.theta[0])}. The truth is {readable(data.design.weighted_effect)}."
    )
    after = replace(residuals_exhibit(result).charts[0], title="After partialling out")
    return Exhibit("Partialling out", reading, (before, after))


def own_rows(experiment: Experiment, data: SimulatedData) -> Work[Exhibit]:
    spec = experiment.spec
    works = [fit_nuisances(data.sample(), how) for how in (spec, spec.changed(model=InSample()))]
    held_out, seen = (each.residuals[0] for each in (yield from together(works, "Cross-fitting")))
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


def _leftover_chart(learner: str, data: SimulatedData, v: Floats) -> Chart:
    x1 = data.x[:, 0]
    marks = cloud_of(x1, v)[0], Points(*binned_means(x1, v), radius=4, label="Binned means")
    description = f"The treatment's residuals from {learner}, against x1."
    return Chart(f"Left by {learner}", description, Axis("x1"), Axis("Residual of d"), marks)


def bends(experiment: Experiment, data: SimulatedData) -> Work[Exhibit]:
    spec = experiment.spec
    works = [fit_nuisances(data.sample(), how) for how in (spec.with_learner("lasso"), spec)]
    straight, chosen = (each.residuals[1][:, 0] for each in (yield from together(works, "Cross-fitting")))
    reading = (
        f"The lasso leaves {share_unexplained(data.d, data.d - straight):.0%} of the treatment's variance, and the "
        f"chosen learner {share_unexplained(data.d, data.d - chosen):.0%}. Binned means should lie flat at zero: a "
        "shape that remains can still confound the estimate."
    )
    charts = _leftover_chart("the lasso", data, straight), _leftover_chart("the chosen learner", data, chosen)
    return Exhibit("What the learner left behind", reading, charts)


def shared_errors(experiment: Experiment, data: SimulatedData) -> Work[Exhibit]:
    result, cluster = fit_of((yield from experiment.fitted(data))), data.groups["cluster"]
    (u, v), places = result.residuals, np.unique(cluster, return_index=True)
    errors = u - result.estimates.theta[0] * v[:, 0]
    means = group_means(cluster - 1, errors)
    spaced = cluster + np.random.default_rng(0).uniform(-0.25, 0.25, len(cluster))
    marks = (
        Points(spaced, errors, radius=2.2, alpha=0.35, role="muted", label="Rows"),
        Points(places[0], means[places[1]], radius=4.5, label="The cluster's mean"),
    )
    reading = (
        f"Were the rows independent, every cluster's mean would be close to zero. Here those means hold "
        f"{means.var() / errors.var():.0%} of the errors' variance, and the jackknife finds that {len(u):,} rows have "
        f"{df_text(result.estimates.df[0])} degrees of freedom."
    )
    chart = Chart("Errors by cluster", reading, Axis("Cluster", integer=True), Axis("Error"), marks, aspect=0.4)
    return Exhibit("What a cluster's rows share", reading, (chart,))


def within_units(experiment: Experiment, data: SimulatedData) -> Work[Exhibit]:
    spec = experiment.analysis.spec
    works = [fit(how, data.sample()) for how in (spec.changed(model="eplm"), spec)]
    straight, chosen = (each.residuals[1][:, 0] for each in (yield from together(works, "Cross-fitting")))
    before, after = (abs(np.corrcoef(data.hidden, each)[0, 1]) for each in (data.d, straight))
    reading = (
        f"The fixed effects bring the treatment's correlation with the units' unseen traits from {before:.2f} to "
        f"{after:.2f}. The binned means should also lie flat at zero: a shape that remains can still confound the "
        "estimate."
    )
    charts = _leftover_chart("two-way OLS", data, straight), _leftover_chart("the chosen learner", data, chosen)
    return Exhibit("What the fixed effects left behind", reading, charts)


def cohorts(experiment: Experiment, data: SimulatedData) -> Work[Exhibit]:
    result = fit_of((yield from experiment.fitted(data)))
    years = np.unique(data.groups["year"])
    d, y = (each.reshape(-1, len(years)) for each in (data.d, data.y))
    untreated = len(years) - d.sum(axis=1).astype(int)
    marks: list[Mark] = []
    for count, role in zip(np.unique(untreated).tolist(), SERIES, strict=False):
        path = y[untreated == count].mean(axis=0)
        if count == len(years):
            marks.append(Line(years, path, role="muted", dashed=True, label="Never treated"))
        else:
            marks += [Line(years, path, role=role, label=f"From year {years[count]}")]
            marks += [Points(years[count:], path[count:], role=role)]
    description = "Each cohort's mean outcome in every year. Dots mark its treated years."
    axes = Axis("Year (dots are treated years)", integer=True), Axis("Mean of y")
    paths = Chart("The cohorts' outcomes", description, *axes, tuple(marks))
    weights = result.residuals[1][data.d == 1, 0]
    reading = (
        f"Two-way OLS gives {np.mean(weights < -1e-9):.0%} of the treated rows a negative weight, and finds "
        f"{readable(result.baselines()['Two-way OLS'].theta[0])}. Cohort by cohort, the effects average "
        f"{readable(result.estimates.theta[0])}. The truth is {readable(data.design.effect)}."
    )
    return Exhibit("Who is compared with whom", reading, (paths, *event_study(result, 0).charts))


def precision(experiment: Experiment, data: SimulatedData) -> Work[Exhibit]:
    return trial_exhibits.precision(fit_of((yield from experiment.fitted(data))), 0)


def propensities(experiment: Experiment, data: SimulatedData) -> Work[Exhibit]:
    return overlap_exhibit((yield from Trial(data, experiment.analysis).interactive()))


def predictions(experiment: Experiment, data: SimulatedData) -> Work[Exhibit]:
    choices = {"The controls": (), "Plus the confounder": ("hidden",), "Plus the bad control": ("hidden", "later")}
    own = data.design.roles
    samples = (data.sample(replace(own, controls=own.controls + extras)) for extras in choices.values())
    works = [fit_nuisances(sample, experiment.spec) for sample in samples]
    rows = tuple(
        (
            name,
            numbers.fixed(1 - share_unexplained(data.y, each.fitted[0][OUTCOME]), 2),
            numbers.fixed(each.estimates.theta[0], 2),
            numbers.fixed(each.estimates.se[0], 3),
        )
        for name, each in zip(choices, (yield from together(works, "Cross-fitting")), strict=True)
    )
    reading = (
        f"The truth is {readable(data.design.weighted_effect)}. Neither the fit nor the standard error tells you "
        "which set of controls recovers it."
    )
    heads = columns("Adjusted for", "Held-out R² of y", "Estimate", "Std. error")
    return Exhibit("Better prediction is no guide", reading, tables=(Table("Three sets of controls", heads, rows),))


def meta_learners(experiment: Experiment, data: SimulatedData) -> Work[Exhibit]:
    methods = (yield from compare_methods(fit_of((yield from experiment.fitted(data))))).methods.values()
    errors = {each.method: float(np.sqrt(np.mean((each.effects - data.effects) ** 2))) for each in methods}
    rows: tuple[tuple[Cell, ...], ...] = tuple(
        (each.method, *(numbers.fixed(value, 2) for value in (errors[each.method], each.spread, each.loss)))
        for each in methods
    )
    reading = "Each method gives every row an effect, from models that did not see the row. " + (
        f"The true effects have a spread of {readable(data.effects.std())}, which is also the error of giving everyone "
        "the average."
        if np.ptp(data.effects)
        else "Here every true effect is the same, so any spread is noise. Raise the heterogeneity to give the methods "
        "something to find."
    )
    if flat := [each.method for each in methods if each.constant]:
        reading += f" Every row gets the same effect from the {' and the '.join(flat)}."
    if "S-learner" in flat:
        reading += " With straight lines and no interactions, an S-learner can do nothing else."
    note = "Only the error needs the truth. With real data, compare the held-out loss: below 1 beats a constant effect."
    table = Table(
        "Row-by-row effects", columns("Method", "Error (RMSE)", "Spread", "Held-out loss"), rows, notes=(note,)
    )
    chart = (_effects_chart if np.ptp(data.effects) else _noise_chart)(data, list(methods), reading)
    return Exhibit("The meta-learners against the truth", reading, (chart,), (table,))


def _effects_chart(data: SimulatedData, methods: list[RowEffects], reading: str) -> Chart:
    ends = np.quantile(data.effects, [0.02, 0.98])
    marks: list[Mark] = [Line(ends, ends, role="ink", dashed=True, label="The truth")]
    marks += [
        Line(*binned_means(data.effects, each.effects), role=role, label=each.method)
        for each, role in zip(methods, _ROLES, strict=False)
    ]
    axes = Axis("True effect"), Axis("Mean estimated effect")
    return Chart("Estimated against true effects", reading, *axes, tuple(marks))


def _noise_chart(data: SimulatedData, methods: list[RowEffects], reading: str) -> Chart:
    """With one true effect there is nothing to draw the estimates against."""
    lower, middle, upper = np.quantile([each.effects for each in methods], [0.05, 0.5, 0.95], axis=1)
    marks = Rule("x", data.design.effect, "The truth", role="ink"), Intervals(range(len(methods)), middle, lower, upper)
    axes = Axis("Estimated effect (median, and 90% of rows)"), Axis(categories=tuple(each.method for each in methods))
    return Chart("Estimated effects, where all are the same", reading, *axes, marks)


class Look(NamedTuple):
    label: str
    take: Callable[[Experiment, SimulatedData], Work[Exhibit]]
    kind: type[World] = Design
    needs_arms: bool = False

    def suits(self, design: World) -> bool:
        return isinstance(design, self.kind) and (design.has_arms or not self.needs_arms)


LOOKS = {
    "partialling": Look("Partialling out", partialling_out),
    "memorising": Look("What the learner memorises", own_rows),
    "leftovers": Look("What the learner left behind", bends),
    "overlap": Look("Overlap", propensities, needs_arms=True),
    "controls": Look("Three sets of controls", predictions),
    "effects": Look("The meta-learners against the truth", meta_learners),
    "clusters": Look("What a cluster's rows share", shared_errors, ClusteredDesign),
    "within": Look("What the fixed effects left behind", within_units, PanelDesign),
    "cohorts": Look("Who is compared with whom", cohorts, StaggeredDesign),
    "precision": Look("What the controls add", precision, TrialDesign),
}
