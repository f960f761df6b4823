"""An estimate as one sentence, in the data's own units."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from orthofit.engine.estimation import Estimation
from orthofit.inference.estimates import Estimates
from orthofit.numerics.averages import mean
from orthofit.render.numbers import readable
from orthofit.report.phrases import interval_text, level_text, range_text
from orthofit.report.presentation import presentation
from orthofit.report.units import Power, logarithm, powers

_LARGEST_EXPONENT = 5.0
"""Beyond this a percentage says less than the coefficient does."""


class _Wording(NamedTuple):
    """How an effect is put: what changes, what responds, and by how much for a given coefficient."""

    change: str
    outcome: str
    amount: Callable[[float], float] = float
    unit: str = ""
    remark: str = ""


def headline(estimation: Estimation, place: int = 0) -> str:
    """The estimate in the data's own units."""
    sample, estimates, parameter = estimation.sample, estimation.estimates, estimation.parameters[place]
    interval = interval_text(estimates, place)
    if not parameter.change:
        whom = presentation(estimation).whom
        return f"The estimate for {parameter.name} is {readable(estimates.theta[place])}{whom} ({interval})."
    one_each = [each.treatment for each in estimation.parameters] == list(range(len(sample.treatments)))
    curved = powers(sample) if one_each else {}
    if place in curved:
        return _power_sentence(estimation, place, curved[place])
    if not estimates.interval.trusts_estimate:
        return _weak_sentence(estimation, place)
    if own := {other: each for other, each in curved.items() if each.base == place}:
        return _slope_sentence(estimation, place, own)
    return _effect_sentence(estimation, place, estimates, place)


def _weak_sentence(estimation: Estimation, place: int) -> str:
    found, (outcome, scale, unit) = estimation.estimates, _outcome_units(estimation)
    opening = "The instrument is too weak to say how large the effect is."
    if found.confidence_set(place) == [(-math.inf, math.inf)]:
        return f"{opening} The {level_text(found.level)} interval rules out no value."
    return (
        f"{opening} {estimation.parameters[place].change} changes {outcome} by an uncertain amount "
        f"({interval_text(found, place, scale)}{unit})."
    )


def _outcome_units(estimation: Estimation) -> tuple[str, float, str]:
    outcome = estimation.sample.outcome
    if outcome.is_indicator:
        return f"the chance that {outcome.source} is {outcome.level}", 100.0, " percentage points"
    return outcome.name, 1.0, ""


def _wording(estimation: Estimation, place: int, theta: float, reach: float) -> _Wording:
    """Word an effect, with logarithms as percentages. `reach` is the size of the interval's farther end."""
    sample, parameter = estimation.sample, estimation.parameters[place]
    effect, cause = sample.observed("outcome")[0], sample.observed("treatment")[parameter.treatment]
    outcome, scale, unit = _outcome_units(estimation)
    change, step, coefficient = parameter.change, 1.0, "The coefficient is"
    log_cause = logarithm(sample, cause) if cause.variable.change in change else None
    if log_cause:
        change, step = change.replace(cause.variable.change, f"A 1% rise in {log_cause.of}"), 0.01
    log_effect = logarithm(sample, effect) if step * reach < _LARGEST_EXPONENT else None
    if log_cause and log_effect:
        coefficient = "That is an elasticity of"
    guessed = [each.variable.name for each, log in ((effect, log_effect), (cause, log_cause)) if log and log.by_name]
    logs = "natural logarithms" if len(guessed) > 1 else "a natural logarithm"
    reading = f", reading {' and '.join(guessed)} as {logs}" if guessed else ""
    remark = f" {coefficient} {readable(theta)}{reading}." if log_cause or log_effect else ""
    if not log_effect:
        return _Wording(change, outcome, lambda value: scale * step * value, unit, remark)
    return _Wording(change, log_effect.of, float if log_cause else lambda value: 100 * math.expm1(value), "%", remark)


def _effect_sentence(estimation: Estimation, place: int, estimates: Estimates, row: int, where: str = "") -> str:
    theta, low, high = (float(each[row]) for each in (estimates.theta, estimates.ci_lower, estimates.ci_upper))
    change, outcome, amount, unit, remark = _wording(estimation, place, theta, max(abs(low), abs(high)))
    theta, low, high = map(amount, (theta, low, high))
    sign = "%" if unit == "%" else ""
    if low > 0:
        ends = range_text(low, high, sign)
    elif high < 0:
        ends = f"a fall of {range_text(-high, -low, sign)}"
    else:
        ends = f"from a fall of {readable(-low)}{sign} to a rise of {readable(high)}{sign}"
    doubt = " The data are also consistent with no effect." if low <= 0 <= high else ""
    return (
        f"{change}{where} is estimated to {'raise' if theta >= 0 else 'lower'} {outcome} by {readable(abs(theta))}"
        f"{unit}{presentation(estimation).whom} ({level_text(estimates.level)} interval: {ends}).{remark}{doubt}"
    )


def _slope_sentence(estimation: Estimation, treatment: int, curved: dict[int, Power]) -> str:
    """A treatment whose powers are treatments too has a slope at each value. This is the one at its mean."""
    sample, found = estimation.sample, estimation.estimates
    centre = mean(sample.d[:, treatment], sample.weights)
    gradient = np.eye(len(found.theta))[treatment]
    for place, (_, degree, factor) in curved.items():
        gradient[place] = factor * degree * centre ** (degree - 1)
    freedom = None if found.freedom is None else found.freedom[[treatment, *curved]].min(keepdims=True)
    theta, vcov = gradient[None] @ found.theta, gradient[None] @ found.vcov @ gradient[:, None]
    slope = Estimates(("slope",), theta, vcov, found.level, freedom=freedom)
    name, others = found.names[treatment], " and ".join(found.names[place] for place in curved)
    sentence = _effect_sentence(estimation, treatment, slope, 0, f", around the mean of {name} ({readable(centre)}),")
    return (
        f"{sentence.replace('The coefficient is', 'The slope there is')} That includes the change in {others}; "
        f"the coefficient of {name} alone, {readable(found.theta[treatment])}, is the slope at zero."
    )


def _power_sentence(estimation: Estimation, treatment: int, power: Power) -> str:
    found, base = estimation.estimates, estimation.names[power.base]
    theta, name = found.theta[treatment], found.names[treatment]
    sentence = (
        f"The coefficient of {name}, {readable(theta)} ({interval_text(found, treatment)}), is not an effect on its "
        f"own: it bends the effect of {base}"
    )
    if not found.interval.trusts_estimate or len(powers(estimation.sample)) > 1 or power.degree > 2:
        return f"{sentence}."
    if found.ci_lower[treatment] <= 0 <= found.ci_upper[treatment]:
        return f"{sentence}. The data are also consistent with a straight line."
    return f"{sentence}, whose slope {'rises' if theta * power.factor > 0 else 'falls'} as {base} rises."
