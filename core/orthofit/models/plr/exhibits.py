"""What is said of a partially linear fit: the warning that one slope averages over a response that bends."""

from collections.abc import Iterator

import numpy as np

from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding, Fix, NotEstimableError
from orthofit.inference.parameters import Parameters
from orthofit.inference.solver import Score, solve
from orthofit.models.dose.model import DoseResponse
from orthofit.models.plr.model import PartiallyLinear
from orthofit.numerics.averages import variance
from orthofit.report.phrases import wald_text
from orthofit.report.presentation import Presentation

_FEWEST_ROWS = 100

_CLEAR_BEND, _LARGE_BEND = 1e-4, 0.1
"""A bend is warned of if its p-value is below the first, and it explains the second times what the slope does."""


def hidden_bend(result: Estimation) -> Iterator[Finding]:
    """Yield a warning if powers of the treatment's residual explain much of what its slope leaves."""
    sample = result.sample
    plain = len(sample.treatments) == 1 and sample.treatments[0].level is None and not sample.instruments
    if not plain or sample.design not in DoseResponse.requires.designs or sample.n < _FEWEST_ROWS:
        return
    u, v = result.residuals[0], result.residuals[1][:, 0]
    own, expected = (((each - each.mean()) / (each.std() or 1.0)).clip(-4, 4) for each in (v, sample.d[:, 0] - v))
    # A slope that differs between kinds of row is no bend, so it has a term of its own.
    lines = [np.ones(sample.n), v, *([expected, expected * own] if sample.controls else [])]
    terms = np.column_stack([own**2, own**3, *lines])
    try:
        curved, straight = (solve(Score(each, each, u), sample.weights) for each in (terms, terms[:, 2:]))
    except NotEstimableError:
        return
    gain = variance(straight.errors, sample.weights) - variance(curved.errors, sample.weights)
    if gain <= _LARGE_BEND * (variance(u, sample.weights) - variance(straight.errors, sample.weights)):
        return
    test = Parameters.of([curved], lambda each: each[:2]).estimates(("", ""), result.covariance, 0.95).joint_test()
    if test.p_value < _CLEAR_BEND:
        yield Finding(
            "hidden_bend",
            "warning",
            f"The response of '{sample.outcome.name}' to '{sample.treatments[0].name}' seems to bend "
            f"({wald_text(test)}), so one slope averages over doses where the effect differs.",
            "Draw the dose–response curve.",
            (Fix("Draw the dose–response curve", settings=(("model", "dose"),)),),
        )


class PartiallyLinearPresentation(Presentation[PartiallyLinear], model=PartiallyLinear):
    """The usual wording, with a warning if the response bends."""

    def findings(self) -> Iterator[Finding]:
        return hidden_bend(self.fit)
