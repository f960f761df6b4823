"""Comparing the means of two arms by their ratio or their odds ratio, and the E-value of the result."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.sample import Sample
from orthofit.errors import Fix, NotEstimableError, SettingError
from orthofit.inference.estimates import Ratios
from orthofit.inference.parameters import Parameters
from orthofit.inference.solver import Score, solve
from orthofit.models.arms.levels import arms_of
from orthofit.numerics.averages import column_totals
from orthofit.render import numbers
from orthofit.render.numbers import readable
from orthofit.render.table import Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import capitalised, counted, level_text, set_text
from orthofit.report.section import Section

if TYPE_CHECKING:
    from orthofit.engine.estimation import Estimation
    from orthofit.result import DMLResult

SCALES = {"difference": "Difference", "ratio": "Ratio (risk ratio, or percentage lift)", "odds": "Odds ratio"}

FEWEST_EVENTS = 5
"""With fewer in an arm, the logarithm of its mean is far from normal."""

_CLEAR = 2.0
"""In standard errors. If a mean is nearer than this to zero, no bounded interval for a ratio to it can cover."""

_DIFFERENCE = Fix("Estimate the difference instead", settings=(("scale", "difference"),))


def linked(scale: str, means: Floats) -> Floats:
    """The means on the scale where arms are compared by subtraction."""
    if scale == "difference":
        return means
    if means.real.min() <= 0 or (scale == "odds" and means.real.max() >= 1):
        raise NotEstimableError(
            f"An arm's adjusted mean is not {'between 0 and 1' if scale == 'odds' else 'above zero'}, so there is no "
            "ratio to report. Estimate the difference instead.",
            [_DIFFERENCE],
        )
    return np.log(means / (1 - means) if scale == "odds" else means)


def with_events(sample: Sample, scale: str) -> Sample:
    """With a yes-or-no outcome coded 0 and 1, or the refusal of an arm that has too few events."""
    outcome = sample.outcome
    if scale == "odds" and outcome.level is None:
        raise SettingError(
            f"An odds ratio needs an outcome with two values, unlike '{outcome.name}'. Choose another scale.",
            [_DIFFERENCE],
        )
    if scale == "odds" or outcome.is_indicator:
        sample = replace(sample, y=(sample.y == sample.y.max()) * 1.0, outcome=replace(outcome, step=1.0))
    (codes, levels), weighted = arms_of(sample), True if sample.weights is None else sample.weights > 0
    kinds = {f"is {outcome.level}" if sample.outcome.is_indicator else "is above zero": sample.y > 0}
    kinds |= {f"is {outcome.reference}": sample.y == 0} if scale == "odds" else {}
    for words, events in kinds.items():
        counts = np.bincount(codes[events & weighted], minlength=len(levels))
        if counts.min() < FEWEST_EVENTS:
            raise NotEstimableError(
                f"Where '{sample.treatments[0].source}' is {levels[counts.argmin()]}, '{outcome.name}' {words} in only "
                f"{counted(int(counts.min()), 'row')}, and a ratio needs {FEWEST_EVENTS} such events in each arm. "
                "Estimate the difference instead, whose interval allows for rare events.",
                [_DIFFERENCE],
            )
    return sample


def check_means(sample: Sample, scale: str, scores: list[Score]) -> None:
    """Weights or clusters can leave an arm's mean resting on fewer events than it seems to have."""
    for level, score in zip(arms_of(sample)[1], scores, strict=True):
        found = solve(score, sample.weights)
        theta, se = float(found.theta[0]), float(np.linalg.norm(column_totals(sample.clusters, found.influence)))
        if (min(theta, 1 - theta) if scale == "odds" else theta) < _CLEAR * se:
            raise NotEstimableError(
                f"Where '{sample.treatments[0].source}' is {level}, the adjusted mean of '{sample.outcome.name}' is "
                f"{readable(theta)} (standard error {readable(se, 2)}), which is not clearly "
                f"{'between 0 and 1' if scale == 'odds' else 'above zero'}, so an interval for a ratio would not "
                "cover. Estimate the difference instead.",
                [_DIFFERENCE],
            )


def e_value(ratio: float) -> float:
    """The least risk ratio with both treatment and outcome by which a confounder could explain this one away."""
    away = max(ratio, 1 / ratio)
    return away + math.sqrt(away * (away - 1))


def e_values(result: "Estimation", row: int) -> tuple[float, float] | None:
    """For the estimate, and for the end of its interval nearest 1. None for an outcome that can be negative."""
    found, sample = result.estimates, result.sample
    if not found.null or sample.y.min() < 0:
        return None
    if result.spec.value("scale") == "odds":
        found = _risk_ratios(result)
    return e_value(found.theta[row]), e_value(min(max(found.ci_lower[row], 1.0), found.ci_upper[row]))


def _risk_ratios(result: "Estimation") -> Ratios:
    """Of each arm against the reference, from the same adjusted risks as the odds ratios."""

    def logs(risks: Floats) -> Floats:
        return np.log(risks[1:] / risks[0])

    return Ratios.of(result.derived(lambda solved: Parameters.of(solved.solutions, logs)))


def ratio_headline(result: "Estimation", row: int) -> str:
    sample, found = result.sample, result.estimates
    outcome, theta, level = sample.outcome, float(found.theta[row]), level_text(found.level)
    start, whom = f"{sample.treatments[row].change} is estimated to", result.model.whom(sample)
    if outcome.is_indicator:
        what = "odds" if result.spec.value("scale") == "odds" else "chance"
        sentence = (
            f"{start} multiply the {what} that {outcome.source} is {outcome.level} by {readable(theta)}{whom} "
            f"({level} interval: {set_text(found, row)})."
        )
    else:
        ratios = theta, found.ci_lower[row], found.ci_upper[row]
        lift, low, high = (f"{'+' * bool(each > 1)}{readable(100 * (each - 1))}%" for each in ratios)
        sentence = (
            f"{start} change {outcome.name} by {lift}{whom} ({level} interval: {low} to {high}), a ratio of "
            f"{readable(theta)}."
        )
    if found.ci_lower[row] <= 1 <= found.ci_upper[row]:
        sentence += " The data are also consistent with no effect."
    if sample.design != "experiment" and (values := e_values(result, row)):
        sentence += f" Its E-value is {values[0]:.2f}."
    return sentence


def e_value_exhibit(result: "DMLResult", focus: int) -> Exhibit:
    found = result.estimates
    values = [each for row in range(len(found.names)) if (each := e_values(result, row))]
    own, nearest = values[focus]
    reading = (
        f"To explain away the estimate for {found.names[focus]}, a hidden confounder would need a risk ratio of "
        f"{own:.2f} with both the treatment and the outcome, beyond the controls. "
    ) + (f"To bring its interval to 1 would take {nearest:.2f}." if nearest > 1 else "Its interval holds 1 already.")
    notes = ["For an odds ratio, the E-values are those of the risk ratio between the same two arms."]
    table = Table(
        "E-values",
        columns("Contrast", capitalised(result.model.effect_name), "E-value", "E-value of the interval"),
        tuple(
            (name, *(numbers.fixed(value, 2) for value in (theta, *pair)))
            for name, theta, pair in zip(found.names, found.theta, values, strict=True)
        ),
        notes=tuple(notes) * (result.spec.value("scale") == "odds"),
    )
    return Exhibit("E-value", reading, tables=(table,))


E_VALUE = Section("Sensitivity", "E-value", e_value_exhibit, lambda fit: e_values(fit, 0))
