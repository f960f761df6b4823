"""The headline of a ratio, and its E-value."""

import math

import numpy as np

from orthofit.arrays import Floats
from orthofit.engine.estimation import Estimation
from orthofit.inference.estimates import Estimates, as_ratios
from orthofit.inference.parameters import Parameters
from orthofit.postestimation.sensitivity import has_bounds
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render import numbers
from orthofit.render.numbers import readable
from orthofit.render.table import Cell, Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import capitalised, level_text, set_text
from orthofit.report.presentation import presentation
from orthofit.report.section import Section


def e_value(ratio: float) -> float:
    """The least risk ratio with both treatment and outcome by which a confounder could explain this one away."""
    away = max(ratio, 1 / ratio)
    return away + math.sqrt(away * (away - 1))


def e_values(result: Estimation, row: int) -> tuple[float, float] | None:
    """The E-values of a ratio and of its interval's end nearest 1. None for an outcome that can be negative."""
    found, sample = result.estimates, result.sample
    if not found.null or sample.y.min() < 0:
        return None
    if result.spec.value("scale") == "odds":
        found = _risk_ratios(result)
    return e_value(found.theta[row]), e_value(min(max(found.ci_lower[row], 1.0), found.ci_upper[row]))


def _risk_ratios(result: Estimation) -> Estimates:
    """Each arm's risk ratio against the reference, from the same adjusted risks as the odds ratios."""

    def logs(risks: Floats) -> Floats:
        return np.log(risks[1:] / risks[0])

    return as_ratios(result.derived(lambda solved: Parameters.of(solved.solutions, logs)))


def ratio_headline(result: Estimation, row: int) -> str:
    sample, found = result.sample, result.estimates
    outcome, theta, level = sample.outcome, float(found.theta[row]), level_text(found.level)
    start, whom = f"{sample.treatments[row].change} is estimated to", presentation(result).whom
    if outcome.is_indicator:
        what = "odds" if result.spec.value("scale") == "odds" else "chance"
        sentence = (
            f"{start} multiply the {what} that {outcome.source} is {outcome.level} by {readable(theta)}{whom} "
            f"({level} interval: {set_text(found, row)})."
        )
    else:
        ratios = theta, found.ci_lower[row], found.ci_upper[row]
        lift, low, high = (f"{'+' if each > 1 else ''}{readable(100 * (each - 1))}%" for each in ratios)
        sentence = (
            f"{start} change {outcome.name} by {lift}{whom} ({level} interval: {low} to {high}), a ratio of "
            f"{readable(theta)}."
        )
    if found.ci_lower[row] <= 1 <= found.ci_upper[row]:
        sentence += " The data are also consistent with no effect."
    if not sample.sampling.is_randomised and (values := e_values(result, row)):
        sentence += f" Its E-value is {values[0]:.2f}."
    return sentence


def e_value_exhibit(result: StudyFit, focus: int) -> Exhibit:
    found = result.estimates
    values = [each for row in range(len(found.names)) if (each := e_values(result, row))]
    own, nearest = values[focus]
    reading = (
        f"To explain away the estimate for {found.names[focus]}, a hidden confounder would need a risk ratio of "
        f"{own:.2f} with both the treatment and the outcome, beyond the controls. "
    ) + (f"To bring its interval to 1 would take {nearest:.2f}." if nearest > 1 else "Its interval holds 1 already.")
    notes = []
    if result.spec.value("scale") == "odds":
        notes.append("For an odds ratio, the E-values are those of the risk ratio between the same two arms.")
    if has_bounds(result):
        notes.append("An E-value measures a confounder by risk ratios, and a robustness value by shares of variance.")
    heads = columns("Contrast", capitalised(result.model.effect_name), "E-value", "E-value of the interval")
    rows: tuple[tuple[Cell, ...], ...] = tuple(
        (name, *(numbers.fixed(value, 2) for value in (theta, *pair)))
        for name, theta, pair in zip(found.names, found.theta, values, strict=True)
    )
    return Exhibit("E-value", reading, tables=(Table("E-values", heads, rows, notes=tuple(notes)),))


E_VALUE = Section("Sensitivity", "E-value", e_value_exhibit, lambda fit: e_values(fit, 0))
