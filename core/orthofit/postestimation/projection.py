"""Effects that vary with a few known variables: by group, along straight lines, or along a curve."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from orthofit.arrays import Floats
from orthofit.checks.modifiers import check_modifier, check_terms
from orthofit.data.inputs import Labels
from orthofit.engine.estimation import Estimation
from orthofit.errors import NotEstimableError, SettingError, quoted
from orthofit.inference.effects import Effects
from orthofit.inference.estimates import Estimates, WaldTest, pool_repeats
from orthofit.inference.parameters import Parameters, with_gradient
from orthofit.inference.solver import Solution, solve
from orthofit.numerics.products import gram
from orthofit.numerics.splines import natural_spline
from orthofit.render.numbers import readable


class Projection:
    """The model's coefficients as linear functions of a basis, solved in each split.

    It reports the parameter at `place`. With None that is the first or, for a curve, every point of it.
    """

    def __init__(self, estimation: Estimation, basis: Floats, place: int | None) -> None:
        estimation.require("subgroups")
        if not estimation.estimates.interval.trusts_estimate:
            raise NotEstimableError(
                "The instrument is weak in the whole sample, so intervals for parts of it would not cover."
            )
        self._estimation, self._basis, self._terms = estimation, basis, basis.shape[1]
        for solution in self._solutions[0]:
            check_terms(solution, estimation.covariance)
        self.places = _places_reported(estimation, place)

    def __getstate__(self) -> dict[str, object]:
        """The scores hold closures, so they are left out and made again when needed."""
        return {name: value for name, value in vars(self).items() if name not in ("_effects", "_solutions")}

    @cached_property
    def _effects(self) -> list[Effects]:
        return [each.linear_in(self._basis) for each in self._estimation.effects]

    @cached_property
    def _solutions(self) -> list[list[Solution]]:
        return [[solve(score, self._estimation.sample.weights) for score in each.scores] for each in self._effects]

    @property
    def subject(self) -> str:
        """The name of the parameter that is reported or, for a whole curve, of the treatment."""
        estimation = self._estimation
        return estimation.names[self.places[0]] if len(self.places) == 1 else estimation.sample.listed("treatment")

    def at(self, names: Sequence[str], rows: Floats) -> Estimates:
        """The effect at each given row of the basis, on the scale that people read."""
        return self._effects[0].scale(self.contrasted(names, rows, np.eye(len(rows))))

    def contrasted(self, names: Sequence[str], rows: Floats, contrasts: Floats) -> Estimates:
        """Linear combinations of the effects at those rows of the basis. Ratios are combined as their logarithms."""
        estimation = self._estimation
        # In a series, the bias at one horizon depends on the estimates at the earlier ones.
        is_response = estimation.is_curve and estimation.covariance.kind == "newey_west"
        solved = [*range(len(estimation.names))] if is_response else self.places
        titles = [estimation.parameters[place].title for place in solved]
        named = tuple(name if len(self.places) == 1 else f"{name}: {title}" for name in names for title in titles)
        splits = (self._parameters(split, rows, contrasts, solved) for split in range(len(self._effects)))
        found = pool_repeats([estimation.inferred(each, named) for each in splits])
        return found.take([row for row, place in enumerate(solved * len(names)) if place in self.places])

    def _parameters(self, split: int, rows: Floats, contrasts: Floats, places: list[int]) -> Parameters:
        solutions, combine = self._solutions[split], self._effects[split].combine
        coefficients = np.concatenate([each.theta for each in solutions]).reshape(-1, self._terms)
        values, slopes = zip(*(with_gradient(combine, coefficients @ row) for row in rows), strict=True)
        gradient = np.einsum("cr,rpk,rt->cpkt", contrasts, np.array(slopes)[:, places], rows, optimize=True)
        theta = (contrasts @ np.array(values)[:, places]).ravel()
        return Parameters(solutions, theta, gradient.reshape(len(theta), coefficients.size))

    def constant_effect(self, rows: Floats) -> WaldTest:
        """The test that the effect is the same at all these rows of the basis."""
        against_first = np.eye(len(rows))[1:] - np.eye(len(rows))[0]
        return self.contrasted([""] * len(against_first), rows, against_first).joint_test()


def is_mean_curve(estimation: Estimation) -> bool:
    """Whether the estimates are mean outcomes along a curve. What varies is then the change from its first point."""
    return estimation.is_curve and not estimation.parameters[0].change


def _places_reported(estimation: Estimation, place: int | None) -> list[int]:
    first = int(is_mean_curve(estimation))
    if place is not None and place >= first:
        return [place]
    if first == len(estimation.names):
        raise SettingError("An effect is a change from one dose to another, so ask for at least two doses.")
    return [*range(first, len(estimation.names))] if estimation.is_curve else [0]


def _unit_steps(terms: int) -> Floats:
    """For a basis whose first column is the constant: that alone, and then with each other column at 1."""
    rows = np.eye(terms)
    rows[:, 0] = 1.0
    return rows


@dataclass(frozen=True, eq=False)
class Varying(Estimates):
    """`constant_effect` tests that the effect is the same throughout."""

    treatment: str
    variable: str
    constant_effect: WaldTest
    added_controls: tuple[str, ...] = field(default=(), kw_only=True)
    """The columns that were adjusted for in a new fit, because the controls did not determine them."""

    def __repr__(self) -> str:
        rows = (
            f"{name}: {readable(theta)} (se {readable(se)})"
            for name, theta, se in zip(self.names, self.theta, self.se, strict=True)
        )
        added = f". Also adjusted for {quoted(self.added_controls)}" if self.added_controls else ""
        return f"<{type(self).__name__} {'; '.join(rows)}{added}>"


@dataclass(frozen=True, eq=False, repr=False)
class GroupEffects(Varying):
    """The effect in each group. For a curve, each group has all its points in turn."""

    groups: tuple[str, ...]
    counts: tuple[int, ...]
    counted: str
    """What `counts` has for each group: its rows or, for a policy change, its treated units or rows."""


@dataclass(frozen=True, eq=False, repr=False)
class LinearEffect(Varying):
    """The intercept, then a slope for each modifier. For a ratio, they are those of its logarithm."""

    projection: Projection
    standardiser: Floats
    """Turns a row [1, modifiers] into a row of the basis that was solved."""

    def effect(self, modifiers: Floats) -> Estimates:
        """The fitted effect, with its interval, at each of a few rows of modifiers."""
        rows = np.column_stack([np.ones(len(modifiers)), modifiers])
        return self.projection.at(tuple(map(str, range(len(rows)))), rows @ self.standardiser)


@dataclass(frozen=True, eq=False, repr=False)
class EffectCurve(Varying):
    """The effect at each point of `grid`; `simultaneous()` gives the band."""

    grid: Floats


def quantile_groups(name: str, values: Floats, count: int) -> Labels:
    """Groups of about equal size; ties stay together, so there may be fewer."""
    cuts = np.unique(np.quantile(values, np.arange(1, count) / count, method="lower"))
    cuts = cuts[cuts < values.max()]
    figures = next((n for n in range(3, 17) if len({readable(cut, n) for cut in cuts}) == len(cuts)), 17)
    ends = [readable(cut, figures) for cut in cuts]
    levels = [f"{low} to {high}" for low, high in pairwise(ends)]
    levels = [f"up to {ends[0]}", *levels, f"over {ends[-1]}"] if ends else ["all"]
    return Labels(name, np.searchsorted(cuts, values), tuple(levels))


def group_effects(estimation: Estimation, groups: Labels, place: int | None = None) -> GroupEffects:
    identity = np.eye(len(groups.levels))
    projection = Projection(estimation, identity[groups.codes], place)
    counts, counted = np.bincount(groups.codes, estimation.counted).astype(int), "Rows"
    if rules := estimation.effects[0].modifiers:
        counts, counted, _ = rules.group_sizes(groups.codes, len(groups.levels))
    return GroupEffects(
        **projection.at(groups.levels, identity).parts,
        treatment=projection.subject,
        variable=groups.name,
        constant_effect=projection.constant_effect(identity),
        groups=groups.levels,
        counts=tuple(counts.tolist()),
        counted=counted,
    )


def linear_effect(
    estimation: Estimation, modifiers: Floats, names: tuple[str, ...], place: int | None = None
) -> LinearEffect:
    """The best linear predictor of the effect."""
    if constant := [name for name, span in zip(names, np.ptp(modifiers, axis=0), strict=True) if span == 0]:
        raise SettingError(f"The modifier {quoted(constant)} is constant. Leave it out: an intercept is always added.")
    for name, values in zip(names, modifiers.T, strict=True):
        check_modifier(estimation.sample, name, values)
    centre, spread = modifiers.mean(axis=0), modifiers.std(axis=0)
    basis = np.column_stack([np.ones(len(modifiers)), (modifiers - centre) / spread])
    if np.linalg.eigvalsh(gram(basis))[0] < 1e-10 * len(basis):
        raise NotEstimableError(f"The modifiers {quoted(names)} are collinear. Leave one out.")
    standardiser = np.diag(np.append(1.0, 1 / spread))
    standardiser[0, 1:] = -centre / spread
    projection, steps = Projection(estimation, basis, place), _unit_steps(len(standardiser))
    each = projection.contrasted(("Intercept", *names), steps, standardiser @ np.linalg.inv(steps))
    return LinearEffect(
        **each.parts,
        treatment=projection.subject,
        variable=", ".join(names),
        constant_effect=projection.constant_effect(steps),
        projection=projection,
        standardiser=standardiser,
    )


def effect_curve(estimation: Estimation, name: str, values: Floats, place: int | None = None) -> EffectCurve:
    """A natural cubic spline with knots at quantiles, fitted to the middle 95% of the rows."""
    check_modifier(estimation.sample, name, values)
    # More knots than would predict best, so that the band need not allow for smoothing bias.
    count = int(np.clip(min(1.8 * len(values) ** 0.2, len(values) / 40), 3, 14))
    knots = np.unique(np.quantile(values, np.linspace(0.025, 0.975, count), method="nearest"))
    if len(knots) < 3:
        raise SettingError(f"'{name}' has too few distinct values for a curve. Compare its groups instead.")
    grid, inside = np.linspace(knots[0], knots[-1], 61), (values >= knots[0]) & (values <= knots[-1])
    if len(places := _places_reported(estimation, place)) > 1:
        place = _usual_point(estimation, places)
    projection = Projection(estimation, natural_spline(values, knots) * inside[:, None], place)
    each = projection.at(tuple(readable(point) for point in grid), natural_spline(grid, knots))
    return EffectCurve(
        **each.parts,
        treatment=projection.subject,
        variable=name,
        constant_effect=projection.constant_effect(_unit_steps(len(knots))),
        grid=grid,
    )


def _usual_point(estimation: Estimation, places: list[int]) -> int:
    """The one point of a curve that is followed along another column: the last dose, the median, or horizon 0."""
    if is_mean_curve(estimation):
        return places[-1]
    return min(places, key=lambda place: abs((estimation.parameters[place].at or 0.0) - 0.5))
