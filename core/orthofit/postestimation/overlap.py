"""Whether the arms are comparable: overlap of propensities, and balance of the controls."""

from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import INSTRUMENT, Key
from orthofit.engine.estimation import Estimation
from orthofit.models.requirements import is_one_category
from orthofit.numerics.averages import effective_count
from orthofit.numerics.products import dots, row_chunks
from orthofit.render import numbers
from orthofit.render.notebook import Tabulated
from orthofit.render.table import Table, columns


@dataclass(frozen=True, eq=False, repr=False)
class Overlap(Tabulated):
    """The propensities in the two arms, in the first split. Each pair is (arm 0, arm 1)."""

    variable: str
    levels: tuple[str, str]
    edges: Floats
    shares: tuple[Floats, Floats]
    """The share of each arm in each bin of the propensity."""
    counts: tuple[int, int]
    effective_counts: tuple[float, float]
    n_clipped: int
    outside_tenth: float
    """The share of rows with a propensity below 0.1 or above 0.9."""
    stranded: float
    """The share of the rows in question with hardly any counterparts in the other arm."""
    worth: float
    """The weaker arm's effective share of its rows, were no propensity clipped."""

    def _table(self) -> Table:
        rows = tuple(
            (f"{self.variable} is {level}", numbers.count(count), numbers.count(round(worth)))
            for level, count, worth in zip(self.levels, self.counts, self.effective_counts, strict=True)
        )
        return Table("Arms", columns("Arm", "Rows", "Effective sample size"), rows, notes=(self.extremes,))

    @property
    def extremes(self) -> str:
        """A sentence on how many propensities lie near 0 or 1."""
        return (
            f"{self.outside_tenth:.0%} of rows have a propensity below 0.1 or above 0.9, and {self.n_clipped:,} "
            f"{'was' if self.n_clipped == 1 else 'were'} clipped."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Balance(Tabulated):
    """Standardised differences of the controls between arms; for a dose, their correlations with it."""

    names: tuple[str, ...]
    before: Floats
    after: Floats
    measure: str
    variable: str
    """The treatment or instrument that the controls are compared across."""

    def _table(self) -> Table:
        rows = tuple(
            (name, numbers.fixed(before, 3), numbers.fixed(after, 3))
            for name, before, after in zip(self.names, self.before, self.after, strict=True)
        )
        return Table(f"{self.measure}s {self.across}", columns("Control", "Before", "After"), rows)

    @property
    def across(self) -> str:
        """What the controls are compared across, as the end of a sentence."""
        return f"with {self.variable}" if self.measure == "Correlation" else f"between the arms of {self.variable}"


def overlap(estimation: Estimation) -> Overlap | None:
    """Describe the propensities in each arm. It is None unless the rows fall into two arms and have a propensity."""
    arms = estimation.two_arms
    if arms is None:
        return None
    has_propensity = ~np.isnan(arms.propensity)
    if not (base := _row_weights(estimation) * has_propensity).any():
        return None
    variable = (estimation.sample.instruments or estimation.sample.treatments)[0]
    compared = has_propensity if arms.row_weights is None else base > 0
    edges, without, given = np.linspace(0, 1, 41), compared & (arms.arm == 0), compared & (arms.arm == 1)

    def shares(rows: np.ndarray) -> Floats:
        return np.histogram(arms.propensity[rows], 40, (0, 1), weights=base[rows])[0] / base[rows].sum()

    return Overlap(
        variable.source,
        (variable.reference or "0", variable.level or "1"),
        edges,
        (shares(without), shares(given)),
        (int(without.sum()), int(given.sum())),
        (effective_count((base * arms.weights)[without]), effective_count((base * arms.weights)[given])),
        arms.n_clipped,
        float(np.average(np.abs(arms.propensity - 0.5) > 0.4, weights=base)),
        arms.stranded,
        min(effective_count((base * arms.unclipped_weights)[rows]) / rows.sum() for rows in (without, given)),
    )


def _row_weights(estimation: Estimation) -> Floats:
    """What each row counts for before any weighting by a propensity."""
    arms = estimation.two_arms
    return estimation.sample.row_weights if arms is None or arms.row_weights is None else arms.row_weights


def balance(estimation: Estimation, place: int = 0) -> Balance:
    """Compare the controls across the instrument if there is one, and otherwise across the treatment."""
    sample, arms, base = estimation.sample, estimation.two_arms, _row_weights(estimation)
    key = INSTRUMENT if sample.instruments else Key("treatment", estimation.parameters[place].treatment)
    measure = "Correlation" if arms is None else "Standardised difference"
    nuisance, own = estimation.nuisances.get(key), sample.observed(key.role)[key.place].variable
    variable = nuisance.label if nuisance else own.name
    if arms is None and is_one_category(sample) and not sample.instruments:
        variable = f"whether {own.source} is {own.level}"
    if not sample.controls:
        return Balance((), np.zeros(0), np.zeros(0), measure, variable)
    if arms is None:
        dose = estimation.nuisances[key].target
        contrasts = [_correlating(values, base) for values in (dose, dose - estimation.fitted[0][key])]
    else:
        contrasts = [_differencing(arms.arm, weights) for weights in (base, base * arms.weights)]
    loadings = np.array([*contrasts, base / base.sum()])
    sums, squares = np.zeros((3, sample.x.shape[1])), np.zeros(sample.x.shape[1])
    for chunk in row_chunks(*sample.x.shape):
        block = np.ascontiguousarray((sample.x[chunk] - sample.x[0]).T)
        sums += dots(loadings[:, chunk], block)
        squares += dots(loadings[2:, chunk], block**2)[0]
    spread = np.sqrt(np.maximum(squares - sums[2] ** 2, 0))
    before, after = sums[:2] / np.where(spread > 0, spread, np.inf)
    return Balance(tuple(control.name for control in sample.controls), before, after, measure, variable)


def _correlating(values: Floats, weights: Floats) -> Floats:
    centred = values - np.average(values, weights=weights)
    return weights * centred / np.sqrt(weights.sum() * (weights @ centred**2))


def _differencing(arm: Floats, weights: Floats) -> Floats:
    return weights * (arm / (weights @ arm) - (1 - arm) / (weights @ (1 - arm)))
