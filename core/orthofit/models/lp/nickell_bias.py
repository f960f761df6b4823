"""The correction of a panel's local projections for the bias that its unit effects cause."""

from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data.past import changing_columns, lacking_lags, present_values, rows_at, with_lags
from orthofit.data.paths import related
from orthofit.data.sample import FixedEffect, Past, Sample
from orthofit.errors import Fix, NotEstimableError
from orthofit.inference.solver import Score, solve
from orthofit.models.base import cached_on_sample
from orthofit.numerics.absorption import within
from orthofit.numerics.averages import column_totals, lagged_products, totals
from orthofit.numerics.least_squares import Regression, inverse_of
from orthofit.numerics.panel_var import Autoregression, lags_needed, lost_products
from orthofit.numerics.products import dots, gram
from orthofit.sampling.groups import intersection

FEWEST_PERIODS = 3
"""The periods that a unit needs at every horizon."""

_MOST_CONTROLS = 3
"""More controls enter the autoregression only as what they predict of the outcome, the treatment and instruments."""

_MOST_LAGS, _GROUPS, _HALVES, _MOST_APART = 8, 200, 120, 400
_ROUNDING = 1e-9
_DOUBTED = 0.25
"""The share of a correction that counts as further error, since the autoregression is only an approximation."""

_MEAN_OF_TAIL = 1.9
"""A normal distribution's highest twentieth has a mean of 2.06. Near a unit root, halves understate the tail."""


@dataclass(frozen=True)
class Correction:
    """How one horizon's least-squares estimate is corrected."""

    shift: float
    """What is added to least squares' estimate."""
    stretch: float
    """What its standard error is multiplied by, since the shift is estimated too."""

    def applied(self, score: Score, theta: float) -> Score:
        """A score whose root was `theta`, with the root shifted and the errors stretched."""
        errors = score.errors(np.array([theta]))
        return replace(score, response=score.regressor[:, 0] * (theta + self.shift) + self.stretch * errors)


def lasting_effect(sample: Sample) -> FixedEffect | None:
    """The fixed effect whose levels hold the most of one unit's rows, as a share: the unit's own, if it has one."""
    if sample.unit is None:
        return None
    units = sample.unit.codes

    def share(effect: FixedEffect) -> float:
        cells = intersection(units, effect.codes)
        return float(np.mean((np.bincount(cells)[cells] - 1) / np.bincount(effect.codes)[effect.codes]))

    shares = [share(effect) for effect in sample.fixed_effects]
    return sample.fixed_effects[int(np.argmax(shares))] if max(shares, default=0) > 0.05 else None


def periods_each(units: Ints) -> float:
    """How many rows a unit has, on average over the rows."""
    counts = np.bincount(units)
    return float(counts @ counts / max(counts.sum(), 1))


def stays_on(sample: Sample) -> bool:
    """Whether a two-valued treatment changes only one way, but for a few units."""
    d, before = sample.d[:, 0], rows_at(sample, -1)
    changes = (d - d[before])[before >= 0]
    one_way = min(np.sum(changes > 0), np.sum(changes < 0)) <= np.sum(changes != 0) / 10
    return sample.treatments[0].level is not None and bool(changes.any() and one_way)


def selects_on_outcome(sample: Sample) -> bool:
    """Whether the treatment starts once and stays on, and a rise or fall in the outcome foretells its start.

    Such a treatment stops responding to the outcome once it has started, which no autoregression describes.
    """
    if not stays_on(sample):
        return False
    d, before, earlier = sample.d[:, 0], rows_at(sample, -1), rows_at(sample, -2)
    changes = (d - d[before])[before >= 0]
    assert sample.time is not None
    rows = np.flatnonzero((before >= 0) & (earlier >= 0) & (d[before] == (d.min() if changes.sum() > 0 else d.max())))
    if len(rows) < 4:
        return False
    recent = np.column_stack([d[rows], sample.y[before[rows]] - sample.y[earlier[rows]]])
    starts, movement = within(recent, [sample.time.index[rows]], None).T
    return related(starts[:, None], movement)


def check_correctable(sample: Sample, horizons: int) -> None:
    """Refuse a treatment that stays on, since the correction needs an autoregression and none describes that."""
    name = sample.treatments[0].source
    if selects_on_outcome(sample):
        raise NotEstimableError(
            f"'{name}' starts once and stays on, and its start follows a rise or fall in the outcome. Beside unit "
            "effects, the outcome's return to its usual level would pass for an effect, and for such a treatment "
            "that bias (Nickell 1981) cannot be corrected here. Use a dynamic-panel method such as Arellano–Bond."
        )
    if horizons and stays_on(sample):
        policy = Fix("Analyse it as a policy change", settings=(("design", "policy"), ("model", "did")))
        # That model takes no instrument, and no effects but those of the unit and the time.
        suits = not sample.instruments and len(sample.declared_effects) <= 2
        raise NotEstimableError(
            f"'{name}' starts once and stays on. Beside unit effects, local projections of such a treatment show "
            "a fade that is not there. The event study of a difference in differences traces its effect instead.",
            [policy] if suits else [],
        )


def enough_lags(sample: Sample, least: int) -> int:
    """The correction needs an autoregression that holds. That may take more lags than were asked for."""
    some = sample.dropping(~sample.some_units)
    assert some.unit is not None
    most = min(_MOST_LAGS, int(periods_each(some.unit.codes)) // 3)
    while most > least and lacking_lags(some, most).mean() > 0.6:
        most -= 1
    if most <= least:
        return least
    panel = _Panel(with_lags(replace(some, past=Past()), most, changing_columns(some)))
    products = panel.products(panel.columns, panel.weights)[:1]
    return max(least, lags_needed(products, panel.autoregression(products), panel.sample.n))


@cached_on_sample
def corrections(sample: Sample) -> list[Correction]:
    """Each horizon's correction, for a sample with its lags and leads. Empty if no fixed effect follows the units."""
    needed = sample.past and sample.past.corrected and lasting_effect(sample)
    return _Panel(sample).corrections() if needed else []


def beyond_lags(sample: Sample, score: Score, basis: Floats) -> Score:
    """Adjust a score that is linear in a basis for the lags of its own terms.

    The controls have the lags of the treatment, but not of its products with the basis. Those are in the outcome's
    lags, whose coefficients the unit effects bias, and so they would pull the groups' responses together.
    """
    assert sample.past
    constant, centre = _constant_and_centre(basis)
    products = score.instrument - np.outer(score.instrument @ constant, centre)
    if np.abs(products).max() <= _ROUNDING * np.abs(score.instrument).max() or not sample.past.lags:
        return score
    earlier = [rows_at(sample, -lag) for lag in range(1, sample.past.lags + 1)]
    lags = Regression(
        sample.within(np.hstack([products[rows] * (rows >= 0)[:, None] for rows in earlier])), sample.weights
    )
    return Score(
        lags.residuals(score.instrument), lags.residuals(score.regressor), lags.residuals(score.response[:, None])[:, 0]
    )


def _constant_and_centre(basis: Floats) -> tuple[Floats, Floats]:
    """The coefficients that give every row the value 1, and the mean row of the basis."""
    inside = np.asarray(basis.any(axis=1))
    return Regression(basis).slopes(inside[:, None].astype(float))[:, 0], basis[inside].mean(axis=0)


def corrected_terms(sample: Sample, scores: list[Score], basis: Floats) -> list[Score]:
    """Correct each horizon's score of a response that is linear in a basis.

    Every row gets the whole sample's shift, and each term gets what its own bias has beyond that.
    """
    assert sample.leads is not None
    constant, thetas, found = _constant_and_centre(basis)[0], list[Floats](), []
    for score, needed, lead in zip(scores, corrections(sample), sample.leads.T, strict=True):
        plain = solve(score, sample.weights)
        excess = _excess(sample, score, basis, constant, sample.row_weights * ~np.isnan(lead), thetas)
        theta = plain.theta + needed.shift * constant + excess
        thetas.append(theta)
        found.append(replace(score, response=dots(score.regressor, theta[None])[:, 0] + needed.stretch * plain.errors))
    return found


def _excess(
    sample: Sample, score: Score, basis: Floats, constant: Floats, weights: Floats, earlier: list[Floats]
) -> Floats:
    """What each term loses to the shocks that arrive before the horizon, less what the whole sample loses to them.

    Such a shock is in the later outcome, and also in the unit's mean that is taken from this row's shock (Herbst and
    Johannsen 2024). So the loss depends on a group's earlier responses, its shocks' size, and how long rows stay in it.
    """
    effect = lasting_effect(sample)
    assert effect
    codes, slope = effect.codes, dots(score.instrument.T * weights, score.regressor.T)
    shares = weights / np.maximum(totals(codes, weights), _ROUNDING)[codes]
    # Each shock is measured from the mean of its unit's other rows, so a short panel does not understate it.
    squares = (score.instrument @ constant) * (score.regressor @ constant)
    in_mean = shares * squares / np.maximum((1 - shares) ** 2, _ROUNDING)
    centred = basis - column_totals(codes, basis * shares[:, None])[codes]
    excess, total = np.zeros(len(constant)), constant @ slope @ constant
    for later, theta in enumerate(reversed(earlier), 1):
        rows = rows_at(sample, later)
        arriving = weights * in_mean[rows] * ((rows >= 0) & (codes[rows] == codes))
        lost = (arriving * (basis @ theta)[rows]) @ (centred + basis[rows])
        average = constant @ slope @ theta / total
        excess += np.linalg.solve(slope, lost) - constant * average * arriving.sum() / total
    return excess


class _Panel:
    """A sample's columns with their lags, and their cross products in all units and in random halves of them."""

    def __init__(self, sample: Sample) -> None:
        effect = lasting_effect(sample)
        assert sample.past and sample.unit and sample.time and effect
        self.sample, self.levels, self.cells = sample, effect.codes, intersection(sample.unit.codes, effect.codes)
        self.weights = sample.row_weights
        starts = np.full(self.cells.max() + 1, sample.time.index.max())
        np.minimum.at(starts, self.cells, sample.time.index)
        self.elapsed = sample.time.index - starts[self.cells]
        # Units are dealt out in the order of their labels, so that the order of the rows cannot matter.
        groups = np.argsort(np.argsort(sample.unit.labels))[sample.unit.codes] % _GROUPS
        self.groups = [np.flatnonzero(groups == each) for each in range(groups.max() + 1)]
        self.observed = 2 + len(sample.instruments)
        self.columns = self._system(sample.past)
        self.k = self.columns.shape[1] // (sample.past.lags + 1)

    def _system(self, past: Past) -> Floats:
        """The outcome, the treatment, any instruments and the controls, then their lags, with a scale of 1."""
        sample, now = self.sample, present_values(self.sample)
        lags = sample.x[:, [each.from_past for each in sample.controls]][:, : past.lags * len(past.lagged)]
        blocks = np.repeat(now[None], past.lags + 1, axis=0)
        blocks[1:, :, past.lagged] = lags.reshape(sample.n, past.lags, -1).swapaxes(0, 1)
        left = sample.centred(now)
        mix = np.diag(1 / np.where(left.any(axis=0), left.std(axis=0), np.inf))
        controls = [at for at in past.lagged if at >= self.observed and mix[at, at]]
        if len(controls) > _MOST_CONTROLS:
            lines = Regression(np.hstack([left[:, controls], sample.centred(lags)]), sample.weights)
            slopes = lines.slopes(left[:, : self.observed] * mix.diagonal()[: self.observed])[: len(controls)]
            indexes = np.zeros((len(mix), self.observed))
            indexes[controls] = slopes
            mix = np.hstack([mix[:, : self.observed], indexes])
        else:
            mix = mix[:, [*range(self.observed), *controls]]
        self.outcome_scale, self.scale = mix[0, 0], mix[1, 1] / (mix[0, 0] or np.inf)
        return np.hstack([dots(block - now[0], mix.T) for block in blocks])

    def products(self, columns: Floats, weights: Floats) -> Floats:
        """Mean cross products within the fixed effects: of all rows, then of each half of the units."""
        left = self.sample.with_sampling(weights=weights).centred(columns) * np.sqrt(weights)[:, None]
        each = np.array([gram(left[rows]) for rows in self.groups])
        sizes = np.array([weights[rows].sum() for rows in self.groups])
        chosen = _halves(len(sizes))
        counted = chosen @ sizes
        return np.einsum("sg,gab->sab", chosen / np.where(counted > 0, counted, np.inf)[:, None], each)

    def pairs(self, weights: Floats) -> Floats:
        """By how far apart they are, the weight that the levels' means give to pairs of one unit's rows."""
        sizes = totals(self.levels, weights)
        grid = np.zeros((self.cells.max() + 1, self.elapsed.max() + 1))
        grid[self.cells, self.elapsed] = weights / np.sqrt(np.where(sizes > 0, sizes, np.inf))[self.levels]
        return lagged_products(grid).sum(axis=0)[:_MOST_APART] / weights.sum()

    def autoregression(self, products: Floats) -> Autoregression:
        pairs = self.pairs(self.weights)
        return Autoregression.fitted(products, self.k, pairs, 1 - pairs[0])

    def corrections(self) -> list[Correction]:
        assert self.sample.leads is not None
        system = self.autoregression(self.products(self.columns, self.weights))
        responses = system.responses(max(min(self.elapsed.max() + 1, _MOST_APART), self.sample.leads.shape[1]))
        shocks = np.arange(2, self.observed) if self.sample.instruments else np.array([1])
        given = np.concatenate([shocks, np.arange(self.observed, self.k)])
        used = np.concatenate([given, np.arange(self.k, self.columns.shape[1])])
        found = []
        for horizon, lead in enumerate(self.sample.leads.T):
            weights = self.weights * ~np.isnan(lead)
            later = np.nan_to_num(lead - self.sample.y[0]) * self.outcome_scale
            products = self.products(np.column_stack([self.columns[:, used], later, self.columns[:, 1]]), weights)
            pairs = self.pairs(weights)
            lost = [lost_products(system, responses, pairs, given, *each)[:, used] for each in ((0, horizon), (1, 0))]
            plain, corrected = (_effects(products, each, len(shocks)) for each in (0.0, np.stack(lost, axis=2)))
            shift, plain_se = corrected[0] - plain[0], plain[1:].std()
            se = np.hypot(_reach(corrected[1:] - corrected[0]), _DOUBTED * shift)
            stretch = max(se / plain_se, 1.0) if plain_se else 1.0
            found.append(Correction(shift * self.scale, stretch))
        return found


def _halves(groups: int) -> Floats:
    """Samples × groups of ones and zeros: all groups, then random halves, each of which is as noisy as a new sample."""
    drawn = np.random.default_rng(0).permuted(np.tile(np.arange(groups) % 2, (_HALVES // 2, 1)), axis=1)
    return np.vstack([np.ones(groups), drawn, 1 - drawn])


def _reach(deviations: Floats) -> float:
    """The standard deviation that would give the longer tail. Near a unit root, the two tails are far from alike."""
    ordered, count = np.sort(deviations), len(deviations) // 20
    return float(max(-ordered[:count].mean(), ordered[-count:].mean()) / _MEAN_OF_TAIL)


def _effects(products: Floats, lost: Floats | float, shocks: int) -> Floats:
    """Two-stage least squares. The products have the shocks first, and the later outcome and the treatment last."""
    inverse = inverse_of(products[:, :-2, :-2])
    slopes = (inverse @ (products[:, :-2, -2:] + lost))[:, :shocks]
    both = slopes.mT @ inverse_of(inverse[:, :shocks, :shocks]) @ slopes
    return both[:, 1, 0] / np.where(both[:, 1, 1] > 0, both[:, 1, 1], np.inf)
