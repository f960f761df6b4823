"""Dose–response: the mean outcome along a numeric treatment, as a spline with the controls partialled out."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.crossfit import OUTCOME, TREATMENT, Key, Nuisance
from orthofit.data.sample import Sample
from orthofit.data.steps import Roles
from orthofit.errors import Finding, Fix, NotEstimableError, SettingError, counted
from orthofit.inference.estimates import WaldTest
from orthofit.inference.order_statistics import quantiles
from orthofit.inference.parameters import Parameters
from orthofit.inference.solver import Score, solve
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.arms import MOST_NUMBERED_ARMS
from orthofit.models.base import Fitted, Model, Parameter
from orthofit.numerics.averages import mean, variance
from orthofit.options import declared
from orthofit.render import numbers
from orthofit.render.chart import Axis, Bars, Chart
from orthofit.render.numbers import readable
from orthofit.render.table import Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import level_text, set_text, wald_text
from orthofit.report.section import Section

if TYPE_CHECKING:
    from orthofit.engine.estimation import Estimation
    from orthofit.result import DMLResult

_FEWEST_NEAR = 10
"""Rows that must lie near a dose, and at or beyond it on each side."""

_MOST_DOSES, _MOST_INNER_KNOTS = 25, 10
_MOST_MASS = 0.05
"""In placing knots and doses no value counts for more, or a heap at zero would take them all."""

_OUT_OF_REACH = 0.5
"""If more rows than this could hardly have had a dose, the curve there is mostly the model's."""

_CLEAR_BEND, _LARGE_BEND = 1e-4, 0.1
"""A slope is said to hide a bend with a p-value below the first, which explains the second's share of what it does."""


@dataclass(frozen=True, eq=False)
class Spline:
    """A natural cubic spline. Its first term is the dose, and the others are uncorrelated with it and one another."""

    knots: Floats
    mixing: Floats
    """From the raw terms to those."""

    @classmethod
    def of(cls, doses: Floats, knots: Floats) -> "Spline":
        raw = _natural_terms(doses, knots)
        return cls(knots, np.linalg.inv(np.linalg.qr(raw, mode="r"))[:, 2:] * math.sqrt(len(doses)))

    def at(self, doses: Floats) -> Floats:
        return np.column_stack([doses, _natural_terms(doses, self.knots) @ self.mixing])


def _natural_terms(doses: Floats, knots: Floats) -> Floats:
    """A constant, a line, and a cubic for each inner knot that is straight beyond the outer ones."""
    x, at = ((each - knots[0]) / np.ptp(knots) for each in (doses, knots))
    cubes = (x[:, None] - at).clip(0) ** 3
    scaled = (cubes[:, :-1] - cubes[:, -1:]) / (1 - at[:-1])
    return np.column_stack([np.ones(len(x)), x, scaled[:, :-1] - scaled[:, -1:]])


@dataclass(frozen=True, eq=False)
class Doses:
    """The doses that rows were given."""

    given: Floats
    """In rising order, for the rows with any weight."""
    usual: tuple[float, float]
    """The range without its sparse ends."""
    spline: Spline
    terms: Floats
    """Rows × terms of the spline."""

    def near(self, doses: Floats) -> Floats:
        """How many rows lie within a tenth of the usual range of each."""
        reach = (self.usual[1] - self.usual[0]) / 10
        return np.searchsorted(self.given, doses + reach, "right") - np.searchsorted(self.given, doses - reach) * 1.0

    def support(self, doses: Floats) -> Mask:
        inside = (doses >= self.given[_FEWEST_NEAR - 1]) & (doses <= self.given[-_FEWEST_NEAR])
        return inside & (self.near(doses) >= _FEWEST_NEAR)

    def grid(self) -> Floats:
        """Round numbers across the usual range or, if the treatment has few values, those."""
        doses, counts = np.unique(self.given, return_counts=True)
        if len(doses) <= (_MOST_DOSES if counts.min() >= _FEWEST_NEAR else MOST_NUMBERED_ARMS):
            return doses[counts >= _FEWEST_NEAR]
        low, high = self.usual
        power = math.floor(math.log10((high - low) / _MOST_DOSES))
        step = next(each * 10.0**power for each in (1, 2, 5, 10) if (high - low) / (each * 10.0**power) < _MOST_DOSES)
        step = max(step, 1.0) if (doses == doses.round()).all() else step
        doses = (np.arange(math.ceil(low / step), math.floor(high / step) + 1, dtype=float) * step).round(1 - power)
        return doses[self.support(doses)]


def doses_of(sample: Sample) -> Doses:
    if Doses not in sample.worked_out:
        given = np.sort(sample.d[:, 0] if sample.weights is None else sample.d[sample.weights > 0, 0])
        values, counts = np.unique(given, return_counts=True)
        mass = np.minimum(counts / len(given), _MOST_MASS)
        inner = np.linspace(0.1, 0.9, min(math.ceil(len(given) ** 0.2), _MOST_INNER_KNOTS))
        knots = np.unique(quantiles(values, [0.005, *inner, 0.995], mass))
        if len(knots) < 3 or len(given) < 5 * _FEWEST_NEAR:
            raise NotEstimableError(
                f"'{sample.treatments[0].name}' has {counted(len(values), 'value')} in {counted(len(given), 'row')}, "
                f"and a curve needs at least 3 values and {5 * _FEWEST_NEAR} rows. Use the partially linear model.",
                [Fix("Use the partially linear model", settings=(("model", "plr"),))],
            )
        spline, (low, high) = Spline.of(given, knots), quantiles(values, [0.05, 0.95], mass).tolist()
        sample.worked_out[Doses] = Doses(given, (low, high), spline, spline.at(sample.d[:, 0]))
    found: Doses = sample.worked_out[Doses]
    return found


def straight_line(result: "Estimation") -> WaldTest:
    """The test that every term of the spline but the dose itself is zero."""
    return result.derived(lambda solved: Parameters.of(solved.solutions[:1], lambda own: own[1:])).joint_test()


def _within_reach(result: "Estimation") -> Floats:
    """For each dose, the share of rows whose controls leave room for it: it is no further off than residuals go."""
    expected, weights = result.fitted[0][TREATMENT], result.sample.weights
    low, high = np.quantile(result.residuals[1], [0.001, 0.999])
    gaps = ((each.at or 0.0) - expected for each in result.parameters)
    return np.array([mean(((gap >= low) & (gap <= high)) * 1.0, weights) for gap in gaps])


def support_exhibit(result: "DMLResult", _: int) -> Exhibit:
    found, name, reach = doses_of(result.sample), result.sample.treatments[0].name, _within_reach(result)
    at = np.array([each.at for each in result.parameters])
    margin = (found.usual[1] - found.usual[0]) / 10
    counts, edges = np.histogram(found.given, 30, (at[0] - margin, at[-1] + margin))
    reading = (
        f"The curve is drawn from {readable(at[0])} to {readable(at[-1])}, and only at doses with at least "
        f"{_FEWEST_NEAR} rows nearby. Judging by their controls, at least {reach.min():.0%} of rows could have had "
        "each of them. For the others, the curve assumes that a dose does the same to every kind of row."
    )
    rows = tuple(
        (each.title, numbers.count(int(count)), numbers.percent(share, 0))
        for each, count, share in zip(result.parameters, found.near(at), reach, strict=True)
    )
    chart = Chart("Doses given", reading, Axis(name), Axis("Rows"), (Bars(edges, counts),))
    table = Table("Support for each dose", columns(name, "Rows nearby", "Rows that could have had it"), rows)
    return Exhibit("Support for the curve", reading, (chart,), (table,))


@dataclass(frozen=True)
class DoseResponse(Model):
    """Y = f(D) + g(X) + noise. Each term of a spline for f is partialled out, as a treatment of its own would be."""

    doses: tuple[float, ...] = declared(
        (),
        "Doses",
        "Where the curve is estimated. Leave empty for round numbers across the range that the data support.",
        "numbers",
        selects_model=True,
        advanced=True,
    )

    key, rank, label, title = "dose", 7, "Dose–response curve", "partially linear spline model"
    question = "The outcome at each dose, as a curve"
    description = "Dose–response: the effect need not be the same for every further unit."
    effect_name, short_name, axis = "dose–response curve", "dose", "{treatment}"
    designs, follow_ups, omits = ("rows", "panel"), ("stability",), ("residuals", "score_intervals")
    sections: ClassVar = {"dose_support": Section("Diagnostics", "Support for the curve", support_exhibit)}

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "doses", tuple(sorted(set(self.doses))))

    @classmethod
    def suits(cls, roles: Roles, levels: Mapping[str, int]) -> bool:
        return super().suits(roles, levels) and [levels.get(name) for name in roles.treatments] == [0]

    def prepared(self, sample: Sample) -> Sample:
        if sample.treatments[0].level is not None:
            raise SettingError(
                f"A dose–response curve needs a numeric treatment with more than two values, unlike "
                f"'{sample.treatments[0].source}'. Compare its arms instead.",
                [Fix("Compare the arms", settings=(("model", "irm"),))],
            )
        sample = super().prepared(sample)
        found, name, asked = doses_of(sample), sample.treatments[0].name, np.array(self.doses)
        if len(lacking := asked[~found.support(asked)]):
            raise NotEstimableError(
                f"The data do not support a dose of {' or '.join(f'{each:g}' for each in lacking[:6])}: fewer than "
                f"{_FEWEST_NEAR} rows have '{name}' near it, or beyond it. Most lie from {readable(found.usual[0])} to "
                f"{readable(found.usual[1])}.",
                [Fix("Use the doses that the data support", settings=(("doses", ()),))],
            )
        if not self.doses and len(found.grid()) < 2:
            raise NotEstimableError(
                f"Fewer than two doses of '{name}' have {_FEWEST_NEAR} rows near them, so there is no curve to draw. "
                "Use the partially linear model.",
                [Fix("Use the partially linear model", settings=(("model", "plr"),))],
            )
        return sample

    def _at(self, sample: Sample) -> Floats:
        return np.array(self.doses) if self.doses else doses_of(sample).grid()

    def _targets(self, sample: Sample) -> dict[Key, Floats]:
        terms = doses_of(sample).terms.T
        return {OUTCOME: sample.y} | {Key("treatment", 0, place or None): each for place, each in enumerate(terms)}

    def nuisances(self, sample: Sample, outcome: LearnerSpec, treatment: LearnerSpec) -> dict[Key, Nuisance]:
        return super().nuisances(sample, outcome, treatment) | {
            key: Nuisance(f"curve term {key.group} of {sample.treatments[0].name}", values, treatment)
            for key, values in self._targets(sample).items()
            if key.group
        }

    def with_fixed_effects(self, sample: Sample, fitted: Fitted) -> Fitted:
        return {
            key: target - sample.within(target - fitted[key] * bool(sample.controls))
            for key, target in self._targets(sample).items()
        }

    def scores(self, sample: Sample, fitted: Fitted) -> list[Score]:
        """The spline's coefficients, then the means of the outcome and of each term, which set the curve's height."""
        targets, ones = self._targets(sample), np.ones((sample.n, 1))
        left = np.column_stack([target - fitted[key] for key, target in targets.items()])
        means = (Score(ones, ones, each, ones[:, 0] * (key == OUTCOME)) for key, each in targets.items())
        return [Score(left[:, 1:], left[:, 1:], left[:, 0]), *means]

    def combine(self, sample: Sample, coefficients: Floats) -> Floats:
        if (key := (Spline, self.doses)) not in sample.worked_out:
            sample.worked_out[key] = doses_of(sample).spline.at(self._at(sample))
        count = len(coefficients) // 2
        return coefficients[count] + (sample.worked_out[key] - coefficients[count + 1 :]) @ coefficients[:count]

    def parameters(self, sample: Sample) -> tuple[Parameter, ...]:
        name = sample.treatments[0].name
        return tuple(Parameter(f"{name} = {at:.10g}", f"{at:.10g}", at=at) for at in self._at(sample).tolist())

    def baselines(self, sample: Sample) -> dict[str, list[Sample]]:
        return {}

    def result_findings(self, result: "Estimation") -> Iterator[Finding]:
        if (reach := _within_reach(result)).min() < _OUT_OF_REACH:
            yield Finding(
                "dose_out_of_reach",
                "warning",
                f"Judging by their controls, only {reach.min():.0%} of rows could have had "
                f"{result.names[reach.argmin()]}, so the curve there rests on a dose doing the same to all rows.",
                "Rely on the middle of the curve.",
            )

    def headline(self, result: "Estimation", place: int) -> str:
        found, test = result.estimates, straight_line(result)
        last = len(found.names) - 1
        turns = [row for row in (int(found.theta.argmax()), int(found.theta.argmin())) if 0 < row < last]
        bends = test.p_value < 1 - found.level
        told = [
            f"{readable(found.theta[row])} at {found.names[row]} "
            f"({f'{level_text(found.level)} interval: ' * (not row)}{set_text(found, row)})"
            for row in sorted({0, last, *turns[: int(bends)]})
        ]
        listed = " and ".join(filter(None, [", ".join(told[:-1]), told[-1]]))
        verdict = "A straight line does not fit" if bends else "The data are consistent with a straight line"
        return (
            f"Had all rows been given the same dose, the mean of {result.sample.outcome.name} is estimated to be "
            f"{listed}. {verdict} ({wald_text(test)})."
        )

    def assumption(self, sample: Sample) -> str:
        return f"{super().assumption(sample)}. The curve is also taken to have the same shape for every kind of row"

    def method_sentences(self) -> list[str]:
        return [
            "The response is a natural cubic spline in the dose, with knots at its quantiles, added to an unknown "
            "function of the controls. Each term of the spline is partialled out."
        ]


def hidden_bend(result: "Estimation") -> Iterator[Finding]:
    """For a partially linear fit: whether powers of the treatment's residual explain what its slope leaves."""
    sample = result.sample
    plain = len(sample.treatments) == 1 and sample.treatments[0].level is None and not sample.instruments
    if not plain or sample.design not in DoseResponse.designs or sample.n < 10 * _FEWEST_NEAR:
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
