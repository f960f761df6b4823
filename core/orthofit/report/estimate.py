"""The main estimate: its table, its forest plot, and the sample behind it."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.design_matrix import singles_out
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.inference.displays import Entry, curve, entries_of, forest, interval_table
from orthofit.inference.estimates import Estimates
from orthofit.numerics.averages import mean, variance
from orthofit.postestimation.projection import is_mean_curve
from orthofit.render import numbers
from orthofit.render.chart import Axis, Chart, Line, Mark, Rule
from orthofit.render.table import Cell, Table, columns
from orthofit.report import prose
from orthofit.report.exhibit import Exhibit
from orthofit.report.over_time import past_terms, periods_text
from orthofit.report.phrases import capitalised, counted, wald_text
from orthofit.report.presentation import presentation

_MOST_DESCRIBED = 60


def estimate_table(estimation: Estimation) -> Table:
    estimates, sample = estimation.estimates, estimation.sample
    notes = [
        f"{capitalised(estimation.model.title)}. N = {prose.count_text(estimation)}; {prose.controls_text(sample)}; "
        f"learner: {prose.learner_text(estimation)}; {prose.splitting_text(estimation)}. "
        f"Standard errors are {prose.covariance_text(estimation)}.",
        *sample_notes(estimation),
    ]
    are_effects = all(each.change for each in estimation.parameters)
    if len(estimates.names) > 1 and are_effects and estimates.interval.trusts_estimate:
        notes.append(f"Joint test that every effect is zero: {wald_text(estimates.joint_test())}.")
    caption = f"{capitalised(estimation.model.effect_name)}: {sample.outcome.title}"
    entries = [Entry(each.title or each.name, estimates, row) for row, each in enumerate(estimation.parameters)]
    heading, tested = presentation(estimation).axis or "Treatment", not is_mean_curve(estimation)
    return interval_table(caption, heading, entries, notes, tested=tested, simultaneous=len(entries) > 1)


def sample_notes(estimation: Estimation) -> list[str]:
    """What a reader of any table of this estimate has to know."""
    sample, notes = estimation.sample, []
    for variable in {variable.source: variable for variable in (*sample.treatments, sample.outcome)}.values():
        if variable.is_indicator and (variable.reference, variable.level) != ("0", "1"):
            notes.append(f"The reference level of {variable.source} is {variable.reference}.")
    if sample.fixed_effects:
        notes.append(f"Fixed effects: {', '.join(effect.name for effect in sample.fixed_effects)}.")
    if terms := past_terms(sample):
        notes.append(f"Also adjusted for {terms}.")
    if sample.weights is not None:
        notes.append(f"Weighted by {sample.sampling.weights_name}.")
    if test := estimation.instrument_test:
        names = ", ".join(variable.name for variable in sample.instruments)
        notes.append(f"Instrument: {names}; effective first-stage F = {numbers.readable(test.first_stage_f)}.")
    return [*notes, *filter(None, [periods_text(sample), prose.ledger_text(sample)])]


def effect_axis(estimation: Estimation, place: int | None = None) -> str:
    """What a chart's axis calls the estimates or, given its place, one of them."""
    outcome, name = estimation.sample.outcome.name, "" if place is None else estimation.names[place]
    if estimation.estimates.null:
        return f"{capitalised(estimation.model.effect_name)} for {outcome}" + (f" ({name})" if name else "")
    if is_mean_curve(estimation):
        return f"Mean of {outcome} at {name}" if name else f"Mean of {outcome}"
    subject = f"Effect of {name}" if name else "Effect"
    return f"{subject} on {outcome}{prose.estimand_tag(estimation)}"


def forest_chart(estimation: Estimation, baselines: dict[str, Estimates] | None = None) -> Chart:
    estimates, single = estimation.estimates, len(estimation.names) == 1
    entries = entries_of(estimates)
    if estimation.is_curve and not single:
        return _curve_chart(estimation, baselines or {})
    if baselines:
        own = presentation(estimation).method[0]
        entries = [
            entry if single else entry._replace(label=f"{each.name}: {entry.label}")
            for row, each in enumerate(estimation.parameters)
            for entry in (Entry(own, estimates, row), *prose.baseline_entries(each, baselines))
        ]
    return forest("Forest plot", effect_axis(estimation, 0 if single else None), entries)


def _curve_chart(estimation: Estimation, baselines: dict[str, Estimates]) -> Chart:
    at = [each.at or 0.0 for each in estimation.parameters]
    others: list[Mark] = [] if is_mean_curve(estimation) else [Rule("y", estimation.estimates.null)]
    others += [
        Line(at, found.theta, role="secondary", dashed=True, width=1.4, label=label)
        for label, found in baselines.items()
        if len(found.theta) == len(at)
    ]
    across = Axis(presentation(estimation).axis, integer=all(each == int(each) for each in at))
    up = Axis(effect_axis(estimation))
    return curve(capitalised(estimation.model.effect_name), (across, up), at, estimation.estimates, others)


def estimate_exhibit(estimation: Estimation, baselines: dict[str, Estimates]) -> Exhibit:
    estimates, reading = estimation.estimates, "Each bar is a confidence interval."
    if estimation.is_curve and len(estimates.names) > 1:
        reading = "The inner band holds each estimate's own interval. The outer one covers the whole curve at once."
    if "Unadjusted" in baselines and len(estimates.names) == 1 and estimation.parameters[0].change:
        before, after = (numbers.readable(each.theta[0]) for each in (baselines["Unadjusted"], estimates))
        reading = f"A plain comparison gives {before}; this analysis gives {after}."
        linear = [*baselines][-1]
        if linear != "Unadjusted" and abs(baselines[linear].theta[0] - estimates.theta[0]) > estimates.se[0]:
            reading += f" {linear}, with the controls in straight lines, differs by more than a standard error."
    return Exhibit("Estimate", reading, (forest_chart(estimation, baselines),), (estimate_table(estimation),))


def ledger_table(sample: Sample) -> Table:
    dropped = [(entry.reason, numbers.count(-entry.rows_dropped)) for entry in sample.ledger]
    total = sample.n + sum(entry.rows_dropped for entry in sample.ledger)
    rows = (("In the data", numbers.count(total)), *dropped, ("Analysed", numbers.count(sample.n)))
    return Table("Sample ledger", columns("Rows", "Count"), rows, rules=(len(rows) - 1,))


def descriptives_table(sample: Sample) -> Table:
    """Each column's mean and spread. Extremes and quantiles are left out, since they are single rows' values."""

    def moments(values: Floats) -> Iterator[Cell]:
        return map(numbers.rounded, (mean(values, sample.weights), np.sqrt(variance(values, sample.weights))))

    described = [(each.role, each.variable, each.values) for each in sample.observed()]
    controls = zip(repeat("control"), sample.controls[:_MOST_DESCRIBED], sample.x.T)
    rows = tuple(
        (variable.name, role, *moments(values))
        for role, variable, values in (*described, *controls)
        if not singles_out(values)
    )
    left_out = len(described) + len(sample.controls) - len(rows)
    notes = (f"{counted(left_out, 'further column')} not shown.",) if left_out else ()
    return Table("Descriptive statistics", columns("Variable", "Role", "Mean", "Std. deviation"), rows, notes=notes)
