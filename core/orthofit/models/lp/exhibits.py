"""What is said of an impulse response."""

from collections.abc import Iterator

import numpy as np

from orthofit.checks.findings import DEPENDENCE_CHECKS
from orthofit.errors import Finding, Fix
from orthofit.models.lp.model import LocalProjections
from orthofit.models.lp.nickell_bias import lasting_effect
from orthofit.render.numbers import readable
from orthofit.report.phrases import counted, level_text, set_text, wald_text
from orthofit.report.presentation import Presentation


class ProjectionsPresentation(Presentation[LocalProjections], model=LocalProjections):
    """Describes the response on impact and at its peak."""

    short_name, axis, diagnostics = "LP", "Periods after the shock", ("residuals", "overlap")
    checks = DEPENDENCE_CHECKS

    def findings(self) -> Iterator[Finding]:
        if self.sample.past is None and lasting_effect(self.sample):
            yield Finding(
                "short_panel",
                "warning",
                "Beside unit effects, responses are biased towards zero, the more so at long horizons and in short "
                "panels, and that has not been corrected.",
                "Let the recent past be adjusted for.",
                (Fix("Correct the bias", settings=(("past", "adjust"),)),),
            )

    def headline(self, place: int) -> str:
        found, outcome = self.fit.estimates, self.sample.outcome.name
        peak = int(np.abs(found.theta).argmax())

        def told(row: int) -> str:
            return f"{readable(found.theta[row])} ({level_text(found.level)} interval: {set_text(found, row)})"

        sentence = f"{self.fit.parameters[0].change} is estimated to change {outcome} by {told(0)} in the same period"
        if peak:
            sentence += f", and most of all by {told(peak)} after {counted(peak, 'period')}"
        test = found.joint_test()
        if self.model.horizons and not self.sample.instruments and test.p_value > 1 - found.level:
            return f"{sentence}. The data are also consistent with no response ({wald_text(test)})."
        return f"{sentence}."

    def assumption(self) -> str:
        shock = self.sample.listed("instrument" if self.sample.instruments else "treatment")
        only = f", and acts only through {self.sample.listed('treatment')}" if self.sample.instruments else ""
        return f", given the controls and the recent past, {shock} is unrelated to other shocks, past or future{only}"

    def method_sentences(self) -> list[str]:
        return [
            f"Each of horizons 0 to {self.model.horizons} is a local projection (Jordà 2005), with at least "
            f"{counted(self.model.control_lags, 'lag')} of the outcome, the treatment and the controls."
        ]
