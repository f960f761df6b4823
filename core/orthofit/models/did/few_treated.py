"""Standard errors for sums of cell effects that stay honest when cohorts are small.

A cohort of one cluster shows no spread, and one of three shows little. So it is given the noise of the clusters that it
is compared with (Conley and Taber 2011), scaled for its size (Ferman and Pinto 2019), and then moved towards the noise
that it showed itself before its treatment.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.inference.estimates import Estimates
from orthofit.models.did.adoption import Adoption, Cell
from orthofit.models.did.cell_effects import CellEffect
from orthofit.numerics.averages import divided, effective_count, totals
from orthofit.numerics.products import dots, mix

_ENOUGH_TO_SHOW_SPREAD = 10
"""A cohort with an effective number of clusters below this borrows its noise."""

_PRIOR_PERIODS = 6.0
"""How many of a cohort's own earlier periods the borrowed noise is worth, unless the cohort looks noisier than that."""

_DONORS_PER_TERM = 4
_LEAST_PRESENT = 0.75
"""A cluster lends its noise if it is in this share of the cells that the best-covered cluster is in."""


class _Side(NamedTuple):
    """The treated or the compared in one cell, by cluster."""

    influence: Floats
    share: Floats


class _ByCluster(NamedTuple):
    """One cell's effect, with its terms totalled in each cluster."""

    cell: Cell
    theta: float
    sides: tuple[_Side, _Side]
    """The treated, and the compared."""


class _Variance(NamedTuple):
    """One part of each sum's variance, with its degrees of freedom."""

    value: Floats
    freedom: Floats


@dataclass(frozen=True, eq=False)
class CellSums:
    """Weighted sums of the effects in some cells."""

    adoption: Adoption
    cells: Sequence[Cell]
    """Every usable cell, by cohort and then by period."""
    effect: Callable[[Cell], CellEffect]

    def estimates(self, coefficients: Mapping[Cell, Floats], level: float, own_trend: bool = False) -> Estimates:
        """One estimate for each entry of the coefficients. How they covary is not worked out.

        With `own_trend`, a lone cluster's steady drift before its treatment is not counted as noise.
        """
        count = len(next(iter(coefficients.values())))
        theta, (influence, shares), borrowed = np.zeros(count), np.zeros((2, count, self._count)), []
        for _, own in groupby(self.cells, lambda cell: cell.cohort):
            every = [*own]
            if not (used := [cell for cell in every if cell in coefficients]):
                continue
            is_small = self.adoption.sample.clusters is not None and self.sizes(used[-1:])[0] < _ENOUGH_TO_SHOW_SPREAD
            by_cluster = self._cached_by_cluster if is_small else self._by_cluster
            needed = [cell for cell in every if cell in coefficients or (is_small and cell.is_earlier)]
            effects = {cell: by_cluster(cell) for cell in needed}
            for cell in used:
                places = np.flatnonzero(coefficients[cell])
                weight = coefficients[cell][places, None]
                theta[places] += weight[:, 0] * effects[cell].theta
                treated, compared = effects[cell].sides
                for side in [compared] if is_small else [treated, compared]:
                    # A mean lies closer to its own clusters than the truth does.
                    influence[places] += weight * side.influence / np.sqrt(np.maximum(1 - side.share, 1e-9))
                    shares[places] += np.abs(weight) * side.share
            if is_small:
                weights = np.column_stack([coefficients.get(cell, np.zeros(count)) for cell in effects])
                borrowed.append(self._borrowed([*effects.values()], weights, own_trend))
        freedom = np.array([max(effective_count(each**2) - 1, 1.0) if each.any() else 1.0 for each in shares])
        variance, freedom = _added(_Variance((influence**2).sum(axis=1), freedom), borrowed)
        return Estimates(("",) * count, theta, np.diag(variance), level, freedom=freedom)

    def sizes(self, cells: Sequence[Cell]) -> tuple[float, float]:
        """The effective numbers of treated and of compared clusters that carry these cells' variance."""
        treated, compared = np.zeros((2, self._count))
        for cell in cells:
            own, others = self._totals(cell, cell.treated), self._totals(cell, cell.compared)
            treated, compared = treated + own, compared + others * own.sum() / others.sum()
        return effective_count(treated**2), effective_count(compared**2)

    @cached_property
    def _clusters(self) -> Ints:
        clusters = self.adoption.sample.clusters
        return np.arange(self.adoption.sample.n) if clusters is None else clusters

    @property
    def _count(self) -> int:
        clustering = self.adoption.sample.clustering
        return self.adoption.sample.n if clustering is None else len(clustering.labels)

    def _totals(self, cell: Cell, values: Floats | Mask) -> Floats:
        return totals(self._clusters[cell.rows], self.adoption.weights[cell.rows] * values, self._count)

    def _by_cluster(self, cell: Cell) -> _ByCluster:
        effect = self.effect(cell)
        shares = np.abs(effect.outcome_weights) / (1 if self.adoption.is_panel else 2)
        treated, compared = (
            _Side(self._totals(cell, terms), self._totals(cell, shares * rows))
            for terms, rows in ((effect.from_treated, cell.treated), (effect.from_compared, cell.compared))
        )
        return _ByCluster(cell, effect.theta, (treated, compared))

    @cached_property
    def _cached_by_cluster(self) -> Callable[[Cell], _ByCluster]:
        """A small cohort's earlier cells are needed again for each of its intervals."""
        return cache(self._by_cluster)

    @cached_property
    def _weight_sums(self) -> Callable[[Cell], Floats]:
        """For a cell: each cluster's sum of weights, and of their squares."""

        def sums(cell: Cell) -> Floats:
            rows = cell.treated | cell.compared
            return np.array([self._totals(cell, rows), self._totals(cell, rows * self.adoption.weights[cell.rows])])

        return cache(sums)

    def _borrowed(self, effects: list[_ByCluster], weights: Floats, own_trend: bool) -> tuple[_Variance, Floats]:
        """What one cohort's treated clusters add to each sum's variance, and how many clusters lent their noise."""
        (own, own_shares), (lent, lent_shares) = np.array([each.sides for each in effects]).transpose(1, 2, 0, 3)
        # Cells × clusters: each one's change, less the mean change of its side.
        own, lent = divided(own, own_shares), divided(lent, lent_shares)
        present, treated = lent_shares > 0, own_shares.any(axis=0)
        by_size = self._noise_by_size(effects, lent, present)
        # The mean of a side is itself noisy, which adds to each change or, for its large clusters, takes away.
        expected = _about_mean(lent_shares, by_size)
        standard = divided(lent, np.sqrt(expected) * present)
        covered = mix(np.abs(weights), present * 1.0)
        lends = (covered > 0) & (covered >= _LEAST_PRESENT * covered.max(axis=1, keepdims=True))
        stretch = divided(np.abs(weights).sum(axis=1, keepdims=True), covered * lends)
        n_lenders = lends.sum(axis=1)
        each = ((mix(weights, standard) * stretch) ** 2).sum(axis=1) / np.maximum(n_lenders, 1)
        shares = mix(np.abs(weights), own_shares) / np.maximum(np.abs(weights).sum(axis=1, keepdims=True), 1e-300)
        variance = each * dots(shares**2, by_size[None])[:, 0]

        # Scale that by how noisy the cohort was before its treatment, relative to the lenders.
        earlier = np.array([effect.cell.is_earlier for effect in effects])
        times = np.array([self.adoption.between(effect.cell.base, effect.cell.period) for effect in effects])[earlier]
        if is_lone := np.count_nonzero(treated) == 1:
            own = own_shares * np.array([effect.theta for effect in effects])[:, None]
            expected = by_size + dots(lent_shares**2, by_size[None])
        else:
            expected = _about_mean(own_shares, by_size)
        seen = (own_shares > 0) & (expected > 1e-9 * by_size)
        own = divided(own, np.sqrt(expected.clip(1e-300)) * seen)
        paths = ((own, seen), (standard, present))
        (noise, periods), (usual, usual_periods) = (
            _path_noise(values[earlier], where[earlier], times, own_trend and is_lone) for values, where in paths
        )
        if not (periods.any() and usual.any()):
            return _Variance(variance, np.full(len(variance), np.inf)), n_lenders
        importance = own_shares.mean(axis=0) ** 2 * by_size * (periods > 0)
        ratio = (importance @ (noise / periods.clip(1))) / importance.sum() / (usual.sum() / usual_periods.sum())
        own_freedom = periods[periods > 0].mean() * max(effective_count(importance) - 1, 1)
        prior = _PRIOR_PERIODS / max(ratio, 1.0) ** 2
        scale = (prior + own_freedom * ratio) / (prior + own_freedom)
        return _Variance(variance * scale, np.full(len(variance), prior + own_freedom)), n_lenders

    def _noise_by_size(self, effects: list[_ByCluster], changes: Floats, present: Mask) -> Floats:
        """Each cluster's variance up to a factor: a constant, plus terms in one over its weight and over its rows."""
        sums = np.array([self._weight_sums(each.cell) for each in effects])
        (weight, squares), cells = sums.sum(axis=0), np.count_nonzero(sums[:, 0], axis=0)
        inverse = divided(1.0, weight)
        terms = np.column_stack([weight > 0, cells * inverse, cells * squares * inverse**2])
        donors = present.any(axis=0)
        noise = (changes**2).sum(axis=0)[donors] / present.sum(axis=0)[donors]
        return dots(terms, _variance_slopes(terms[donors], noise)[None])[:, 0]


def _variance_slopes(terms: Floats, noise: Floats) -> Floats:
    """The non-negative slopes under which these variances are likeliest. The first term is a constant."""
    if not noise.any():
        return np.eye(terms.shape[1])[0]
    varying = [place for place in range(1, terms.shape[1]) if np.ptp(terms[:, place]) > 1e-9 * terms[:, place].max()]
    scale, noise, fits = terms.mean(axis=0), noise / noise.mean(), []
    for count in range(1, min(len(varying) + 1, max(len(noise) // _DONORS_PER_TERM, 1)) + 1):
        for chosen in map(list, combinations([0, *varying], count)):
            x, own = terms[:, chosen] / scale[chosen], np.full(count, 1 / count)
            # A multiplicative step raises the gamma likelihood, and keeps the slopes positive.
            for _ in range(50 if count > 1 else 1):
                fitted = dots(x, own[None])[:, 0]
                pull, push = dots(np.array([noise / fitted**2, 1 / fitted]), x.T)
                own = own * pull / push
            slopes, fitted = np.zeros(len(scale)), dots(x, own[None])[:, 0]
            slopes[chosen] = own / scale[chosen]
            fits.append((float(np.sum(noise / fitted + np.log(fitted))), slopes))
    return min(fits, key=lambda fit: fit[0])[1]


def _about_mean(shares: Floats, variances: Floats) -> Floats:
    """Cells × clusters: the variance of each one's distance from a mean in which the clusters have these shares."""
    return variances * (1 - 2 * shares) + dots(shares**2, variances[None])


def _path_noise(changes: Floats, seen: Mask, times: Floats, about_trend: bool) -> tuple[Floats, Floats]:
    """Each cluster's sum of squares about its own mean or line, with its degrees of freedom. Its base counts as 0."""
    seen = np.vstack([seen, seen.any(axis=0)])
    count = seen.sum(axis=0)
    y, t = np.vstack([changes, np.zeros(len(count))]), np.append(times, 0.0)[:, None]
    y, t = ((each - (each * seen).sum(axis=0) / count.clip(1)) * seen for each in (y, t))
    if about_trend:
        y = y - t * (t * y).sum(axis=0) / (t * t).sum(axis=0).clip(1e-300)
    freedom = (count - 1.0 - about_trend).clip(0)
    return (y**2).sum(axis=0) * (freedom > 0), freedom


def _added(shown: _Variance, borrowed: list[tuple[_Variance, Floats]]) -> _Variance:
    """The total, with Satterthwaite's degrees of freedom. Borrowed parts share lenders, and so err together."""
    total, shared, doubt = shown.value, shown.value / np.sqrt(shown.freedom), np.zeros(len(shown.value))
    for part, n_lenders in borrowed:
        total = total + part.value
        shared = shared + part.value / np.sqrt(np.maximum(n_lenders - 1, 1))
        doubt += part.value**2 / part.freedom
    doubt += shared**2
    return _Variance(total, np.divide(total**2, doubt, out=np.ones(len(total)), where=doubt > 0).clip(1))
