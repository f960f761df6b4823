"""Effects that vary with a few known variables: by group, along straight lines, or along a curve."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from orthofit.arrays import Floats
from orthofit.checks.modifiers import check_modifier
from orthofit.data.column import Column
from orthofit.data.inputs import Labels
from orthofit.engine.estimation import Estimation
from orthofit.errors import NotEstimableError, SettingError, quoted
from orthofit.inference.estimates import Estimates, WaldTest
from orthofit.numerics.products import gram
from orthofit.numerics.splines import natural_spline
from orthofit.postestimation.projection import Projection, is_mean_curve, places_reported
from orthofit.render.numbers import readable


@dataclass(frozen=True, eq=False, repr=False)
class Varying(Estimates):
    """Effects that vary with a `variable`. `constant_effect` tests that the effect is the same throughout."""

    treatment: str
    variable: str
    constant_effect: WaldTest
    added_controls: tuple[str, ...] = field(default=(), kw_only=True)
    """The columns that were adjusted for in a new fit, because the controls did not determine them."""


@dataclass(frozen=True, eq=False, repr=False)
class GroupEffects(Varying):
    """The effect in each group. For a curve, each group has all its points in turn."""

    groups: tuple[str, ...]
    counts: tuple[int, ...]
    counted: str
    """What `counts` has for each group: its rows or, for a policy change, its treated units or rows."""

    def _further_columns(self) -> dict[str, Sequence[int]]:
        return {self.counted: np.repeat(self.counts, len(self.names) // len(self.groups)).tolist()}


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
    is_date: bool
    """Whether the variable is a date. `grid` then counts days since 1970, and `names` has the dates."""


def quantile_groups(column: Column, count: int) -> Labels:
    """Groups of about equal size; ties stay together, so there may be fewer."""
    values = column.values
    cuts = np.unique(np.quantile(values, np.arange(1, count) / count, method="lower"))
    cuts = cuts[cuts < values.max()]
    figures = next((n for n in range(3, 17) if len({readable(cut, n) for cut in cuts}) == len(cuts)), 17)
    ends = [column.label(cut) if column.kind == "date" else readable(cut, figures) for cut in cuts]
    levels = [f"{low} to {high}" for low, high in pairwise(ends)]
    levels = [f"up to {ends[0]}", *levels, f"over {ends[-1]}"] if ends else ["all"]
    return Labels(column.name, np.searchsorted(cuts, values), tuple(levels))


def group_effects(estimation: Estimation, groups: Labels, place: int | None = None) -> GroupEffects:
    identity = np.eye(len(groups.levels))
    projection = Projection(estimation, identity[groups.codes], place)
    counts, counted = np.bincount(groups.codes, estimation.counted).astype(int), "Rows"
    if rules := estimation.effects[0].modifiers:
        counts, counted, _ = rules.group_sizes(groups.codes, len(groups.levels))
    return GroupEffects(
        **projection.at(groups.levels, identity).parts,
        **projection.described(groups.name, identity),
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
        **projection.described(", ".join(names), steps),
        projection=projection,
        standardiser=standardiser,
    )


def effect_curve(estimation: Estimation, column: Column, place: int | None = None) -> EffectCurve:
    """A natural cubic spline with knots at quantiles, fitted to the middle 95% of the rows."""
    name, values, is_date = column.name, column.values, column.kind == "date"
    check_modifier(estimation.sample, name, values)
    # More knots than would predict best, so that the band need not allow for smoothing bias.
    count = int(np.clip(min(1.8 * len(values) ** 0.2, len(values) / 40), 3, 14))
    knots = np.unique(np.quantile(values, np.linspace(0.025, 0.975, count), method="nearest"))
    if len(knots) < 3:
        raise SettingError(f"'{name}' has too few distinct values for a curve. Compare its groups instead.")
    grid, inside = np.linspace(knots[0], knots[-1], 61), (values >= knots[0]) & (values <= knots[-1])
    if len(places := places_reported(estimation, place)) > 1:
        place = _usual_point(estimation, places)
    projection = Projection(estimation, natural_spline(values, knots) * inside[:, None], place)
    points = tuple(column.label(round(point)) if is_date else readable(point) for point in grid)
    each = replace(projection.at(points, natural_spline(grid, knots)), at=grid)
    return EffectCurve(**each.parts, **projection.described(name, _unit_steps(len(knots))), grid=grid, is_date=is_date)


def _usual_point(estimation: Estimation, places: list[int]) -> int:
    """The one point of a curve that is followed along another column: the last dose, the median, or horizon 0."""
    if is_mean_curve(estimation):
        return places[-1]
    return min(places, key=lambda place: abs((estimation.parameters[place].at or 0.0) - 0.5))


def _unit_steps(terms: int) -> Floats:
    """For a basis whose first column is the constant: that alone, and then with each other column at 1."""
    rows = np.eye(terms)
    rows[:, 0] = 1.0
    return rows
