"""How well the data support each dose of a curve."""

from typing import TYPE_CHECKING

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import TREATMENT
from orthofit.models.dose.spline import FEWEST_NEAR, doses_of
from orthofit.numerics.averages import mean
from orthofit.render import numbers
from orthofit.render.chart import Axis, Bars, Chart
from orthofit.render.numbers import readable
from orthofit.render.table import Table, columns
from orthofit.report.exhibit import Exhibit

if TYPE_CHECKING:
    from orthofit.engine.estimation import Estimation
    from orthofit.result import DMLResult


def within_reach(result: "Estimation") -> Floats:
    """For each dose, the share of rows whose controls leave room for it: it is no further off than residuals go."""
    expected, weights = result.fitted[0][TREATMENT], result.sample.weights
    low, high = np.quantile(result.residuals[1], [0.001, 0.999])
    gaps = ((each.at or 0.0) - expected for each in result.parameters)
    return np.array([mean(((gap >= low) & (gap <= high)) * 1.0, weights) for gap in gaps])


def support_exhibit(result: "DMLResult", _: int) -> Exhibit:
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
