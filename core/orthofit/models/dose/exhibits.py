"""What is said and shown of a dose–response curve, and of how well the data support each dose."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import TREATMENT
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding
from orthofit.inference.estimates import WaldTest
from orthofit.inference.parameters import Parameters
from orthofit.models.dose.model import DoseResponse
from orthofit.models.dose.scores import height_and_shape
from orthofit.models.dose.spline import FEWEST_NEAR, doses_of
from orthofit.numerics.averages import mean
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render import numbers
from orthofit.render.chart import Axis, Bars, Chart
from orthofit.render.numbers import readable
from orthofit.render.table import Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import level_text, set_text, wald_text
from orthofit.report.presentation import Presentation
from orthofit.report.section import Section

_OUT_OF_REACH = 0.5
"""If more rows than this could hardly have had a dose, the curve there is mostly the model's."""


def straight_line(result: Estimation) -> WaldTest:
    """The test that every term of the average curve but the dose itself is zero."""
    count = doses_of(result.sample).terms.shape[1]
    bends = result.derived(lambda solved: Parameters.of(solved.solutions, lambda own: height_and_shape(own, count)[2:]))
    return bends.joint_test()


def within_reach(result: Estimation) -> Floats:
    """For each dose, the share of rows whose controls leave room for it: it is no further off than residuals go."""
    expected, weights = result.fitted[0][TREATMENT], result.sample.weights
    low, high = np.quantile(result.residuals[1], [0.001, 0.999])
    gaps = ((each.at or 0.0) - expected for each in result.parameters)
    return np.array([mean(((gap >= low) & (gap <= high)) * 1.0, weights) for gap in gaps])


def support_exhibit(result: StudyFit, _: int) -> Exhibit:
    found, name, reach = doses_of(result.sample), result.sample.treatments[0].name, within_reach(result)
    at = np.array([each.at for each in result.parameters])
    margin = (found.usual[1] - found.usual[0]) / 10
    counts, edges = np.histogram(found.given, 30, (at[0] - margin, at[-1] + margin))
    reading = (
        f"The curve is drawn from {readable(at[0])} to {readable(at[-1])}, and only at doses with at least "
        f"{FEWEST_NEAR} rows nearby. Judging by their controls, at least {reach.min():.0%} of rows could have had "
        "each of them. For the others, what that dose would do is extrapolated from rows that are unlike them."
    )
    rows = tuple(
        (each.title, numbers.count(int(count)), numbers.percent(share, 0))
        for each, count, share in zip(result.parameters, found.near(at), reach, strict=True)
    )
    chart = Chart("Doses given", reading, Axis(name), Axis("Rows"), (Bars(edges, counts),))
    table = Table("Support for each dose", columns(name, "Rows nearby", "Rows that could have had it"), rows)
    return Exhibit("Support for the curve", reading, (chart,), (table,))


class DosePresentation(Presentation[DoseResponse], model=DoseResponse):
    """Describes the whole curve in one headline, and shows how well the data support each dose."""

    short_name, diagnostics = "dose", ()
    sections: ClassVar = {"dose_support": Section("Diagnostics", "Support for the curve", support_exhibit)}

    @property
    def axis(self) -> str:
        return self.sample.listed("treatment")

    def findings(self) -> Iterator[Finding]:
        if (reach := within_reach(self.fit)).min() < _OUT_OF_REACH:
            yield Finding(
                "dose_out_of_reach",
                "warning",
                f"Judging by their controls, only {reach.min():.0%} of rows could have had "
                f"{self.fit.names[reach.argmin()]}, so the curve there is extrapolated for the other rows.",
                "Rely on the middle of the curve.",
            )

    def headline(self, place: int) -> str:
        found, test = self.fit.estimates, straight_line(self.fit)
        last = len(found.names) - 1
        turns = [row for row in (int(found.theta.argmax()), int(found.theta.argmin())) if 0 < row < last]
        bends = test.p_value < 1 - found.level
        told = []
        for row in sorted({0, last, *turns[:1]} if bends else {0, last}):
            lead = "" if row else f"{level_text(found.level)} interval: "
            told.append(f"{readable(found.theta[row])} at {found.names[row]} ({lead}{set_text(found, row)})")
        listed = " and ".join(filter(None, [", ".join(told[:-1]), told[-1]]))
        verdict = "A straight line does not fit" if bends else "The data are consistent with a straight line"
        if last and (flat := found.joint_test()).p_value >= 1 - found.level and not bends:
            verdict, test = "The data are consistent with a flat straight line, which would mean no effect", flat
        return (
            f"Had all rows been given the same dose, the mean of {self.sample.outcome.name} is estimated to be "
            f"{listed}. {verdict} ({wald_text(test)})."
        )

    def method_sentences(self) -> list[str]:
        return [
            "The response is a natural cubic spline in the dose, with knots at its quantiles, and each of its terms is "
            "partialled out. Its shape varies with the dose that the controls predict, and is averaged over all rows. "
            "Given enough rows, they are weighted by the inverse of their dose's density given the controls."
        ]
