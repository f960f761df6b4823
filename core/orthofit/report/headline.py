"""An estimate as one sentence, in the data's own units."""

from orthofit.engine.estimation import Estimation
from orthofit.inference.weak import WeakEstimates
from orthofit.render.numbers import readable
from orthofit.report.phrases import level_text, set_text


def headline(estimation: Estimation, treatment: int = 0) -> str:
    """The estimate in the data's own units."""
    sample, estimates, model = estimation.sample, estimation.estimates, estimation.model
    outcome, scale, unit, change = sample.outcome.name, 1.0, "", estimation.parameters[treatment].change
    if sample.outcome.is_indicator and change:
        outcome = f"the chance that {sample.outcome.source} is {sample.outcome.level}"
        scale, unit = 100.0, " percentage points"
    theta, whom = estimates.theta[treatment] * scale, model.whom(sample)
    interval = f"{level_text(estimates.level)} interval: {set_text(estimates, treatment, scale)}"
    if not change:
        return f"The estimate for {estimates.names[treatment]} is {readable(theta)}{whom} ({interval})."
    if isinstance(estimates, WeakEstimates):
        return (
            f"The instrument is too weak for a dependable point estimate. {change} changes {outcome} by an amount "
            f"that the data narrow only this far ({interval}{unit})."
        )
    direction = "raise" if theta >= 0 else "lower"
    sentence = f"{change} is estimated to {direction} {outcome} by {readable(abs(theta))}{unit}{whom} ({interval})."
    if estimates.ci_lower[treatment] <= 0 <= estimates.ci_upper[treatment]:
        sentence += " The data are also consistent with no effect."
    return sentence
