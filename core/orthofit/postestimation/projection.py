"""Effects that vary with a few known variables: by group, along straight lines, or along a curve."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from orthofit.arrays import Floats
from orthofit.checks.modifiers import check_modifier
from orthofit.checks.roles import LEAST_IN_ARM
from orthofit.checks.support import check_terms
from orthofit.data.inputs import Labels
from orthofit.engine.estimation import Estimation
from orthofit.errors import NotEstimableError, SettingError, quoted
from orthofit.inference.estimates import Estimates, WaldTest, pool_repeats
from orthofit.inference.parameters import Parameters
from orthofit.inference.solver import Score, solve
from orthofit.numerics.averages import totals
from orthofit.numerics.products import gram
from orthofit.numerics.splines import natural_spline
from orthofit.render.numbers import readable
from orthofit.spec.settings import MOST_GROUPS

_LEAST_CLUSTERS = 5
_LEAST_FIRST_STAGE_F = 10


class Projection:
    """One treatment's effect as a linear function of a basis, solved in each split."""

    def __init__(self, estimation: Estimation, basis: Floats, treatment: int = 0) -> None:
        estimation.require("subgroups")
        if not estimation.estimates.interval.trusts_estimate:
            raise NotEstimableError(
                "The instrument is weak in the whole sample, so intervals for parts of it would not cover."
            )
        self._estimation, sample = estimation, estimation.sample
        self._own = slice(treatment * basis.shape[1], (treatment + 1) * basis.shape[1])
        self._solutions = [solve(each.linear_in(basis).scores[0], sample.weights) for each in estimation.effects]
        check_terms(self._solutions[0], estimation.covariance)

    def at(self, names: tuple[str, ...], rows: Floats) -> Estimates:
        """The effect at each given row of the basis."""
        estimation, contrasts = self._estimation, np.zeros((len(rows), len(self._solutions[0].theta)))
        contrasts[:, self._own] = rows
        return pool_repeats(
            [
                estimation.inferred(Parameters([each], contrasts @ each.theta, contrasts), names)
                for each in self._solutions
            ]
        )

    def test(self, contrasts: Floats) -> WaldTest:
        return self.at(("",) * len(contrasts), contrasts).joint_test()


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
    counts: tuple[int, ...]


@dataclass(frozen=True, eq=False, repr=False)
class LinearEffect(Varying):
    """The intercept, then a slope for each modifier."""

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


def group_effects(estimation: Estimation, groups: Labels, treatment: int = 0) -> GroupEffects:
    identity = np.eye(len(groups.levels))
    projection = Projection(estimation, identity[groups.codes], treatment)
    each = projection.at(groups.levels, identity)
    return GroupEffects(
        **each.parts,
        treatment=estimation.names[treatment],
        variable=groups.name,
        constant_effect=projection.test(identity[1:] - identity[0]),
        counts=tuple(np.bincount(groups.codes, estimation.counted).astype(int).tolist()),
    )


def check_groups(estimation: Estimation, groups: Labels, treatment: int) -> None:
    """Refuse groups that are too many, come from the outcome or the treatment, or cannot each give an interval."""
    estimation.require("subgroups")
    count = len(groups.levels)
    if count > MOST_GROUPS:
        raise SettingError(
            f"'{groups.name}' has {count:,} groups, and the limit is {MOST_GROUPS}. Merge them, or use quantiles."
        )
    check_modifier(estimation.sample, groups.name, groups.codes.astype(float), ordered=False)
    _check_each_group(estimation, groups, treatment)


def _check_each_group(estimation: Estimation, groups: Labels, treatment: int) -> None:
    sample, score, count = estimation.sample, estimation.effects[0].scores[0], len(groups.levels)
    counted = estimation.counted

    def total(values: np.ndarray) -> Floats:
        return totals(groups.codes, values, count)

    def require(enough: np.ndarray, lack: str) -> None:
        if not enough.all():
            short = quoted(level for level, fine in zip(groups.levels, enough, strict=True) if not fine)
            raise NotEstimableError(
                f"In '{groups.name}', {lack} for {short}, so an interval there would not cover. "
                "Merge that group with another, or use fewer quantiles."
            )

    require(total(counted) >= LEAST_IN_ARM, f"there are fewer than {LEAST_IN_ARM} rows")
    for _, _, variable, values in (sample.observed("treatment")[treatment], *sample.observed("instrument")):
        if variable.level is not None:
            given = total(counted & (values == values.max()))
            fewer = np.minimum(given, total(counted) - given)
            require(fewer >= LEAST_IN_ARM, f"an arm of '{variable.name}' has fewer than {LEAST_IN_ARM} rows")
    spread = np.abs(
        sample.d[:, treatment] - sample.d[np.unique(groups.codes, return_index=True)[1], treatment][groups.codes]
    )
    require(total(spread) > 0, "the treatment does not vary")
    if estimation.covariance.clusters is not None:
        pairs = np.unique((estimation.covariance.clusters.astype(np.int64) * count + groups.codes)[counted])
        clusters = np.bincount((pairs % count).astype(np.intp), minlength=count)
        require(clusters >= _LEAST_CLUSTERS, f"there are fewer than {_LEAST_CLUSTERS} clusters")
    if sample.instruments:
        first_stage = Score(score.instrument, score.instrument, score.regressor[:, 0])
        solution = solve(first_stage.interacted(np.eye(count)[groups.codes]), sample.weights)
        strong = solution.theta**2 >= _LEAST_FIRST_STAGE_F * solution.vcov(estimation.covariance).diagonal()
        require(strong, f"the instrument is weak (first-stage F below {_LEAST_FIRST_STAGE_F})")


def linear_effect(
    estimation: Estimation, modifiers: Floats, names: tuple[str, ...], treatment: int = 0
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
    projection = Projection(estimation, basis, treatment)
    each = projection.at(("Intercept", *names), standardiser)
    return LinearEffect(
        **each.parts,
        treatment=estimation.names[treatment],
        variable=", ".join(names),
        constant_effect=projection.test(np.eye(len(standardiser))[1:]),
        projection=projection,
        standardiser=standardiser,
    )


def effect_curve(estimation: Estimation, name: str, values: Floats, treatment: int = 0) -> EffectCurve:
    """A natural cubic spline with knots at quantiles, fitted to the middle 95% of the rows."""
    check_modifier(estimation.sample, name, values)
    # More knots than would predict best, so that the band need not allow for smoothing bias.
    count = int(np.clip(min(1.8 * len(values) ** 0.2, len(values) / 40), 3, 14))
    knots = np.unique(np.quantile(values, np.linspace(0.025, 0.975, count), method="nearest"))
    if len(knots) < 3:
        raise SettingError(f"'{name}' has too few distinct values for a curve. Compare its groups instead.")
    grid, inside = np.linspace(knots[0], knots[-1], 61), (values >= knots[0]) & (values <= knots[-1])
    projection = Projection(estimation, natural_spline(values, knots) * inside[:, None], treatment)
    each = projection.at(tuple(readable(point) for point in grid), natural_spline(grid, knots))
    return EffectCurve(
        **each.parts,
        treatment=estimation.names[treatment],
        variable=name,
        constant_effect=projection.test(np.eye(len(knots))[1:]),
        grid=grid,
    )
