"""Whether the arms are comparable: overlap of propensities, and balance of the controls."""

from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.checks.overlap import stranded_share
from orthofit.engine.estimation import Estimation
from orthofit.models.interactive import Interactive, TwoArms
from orthofit.numerics.averages import effective_count
from orthofit.numerics.products import dots, row_chunks


@dataclass(frozen=True, eq=False)
class Overlap:
    """In the first split. Pairs are (arm 0, arm 1)."""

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


@dataclass(frozen=True, eq=False)
class Balance:
    """Standardised differences of the controls between arms; for a dose, their correlations with it."""

    names: tuple[str, ...]
    before: Floats
    after: Floats
    measure: str
    variable: str
    """The treatment or instrument that the controls are compared across."""


@dataclass(frozen=True, eq=False)
class _Arms:
    arm: Floats
    propensity: Floats
    base: Floats
    adjusted: Floats
    """The weight that the estimator gives each row within its arm."""


def has_arms(estimation: Estimation) -> bool:
    treatments, model = estimation.sample.treatments, estimation.model
    return isinstance(model, TwoArms) or (
        len(treatments) == 1 and treatments[0].level is not None and not model.instrumented
    )


def _arms(estimation: Estimation, clipped: bool = True) -> _Arms | None:
    model, sample, fitted = estimation.model, estimation.sample, estimation.fitted[0]
    base = np.ones(sample.n) if sample.weights is None else sample.weights
    if isinstance(model, TwoArms):
        adjusted = np.abs((model if clipped else replace(model, clip=0.0)).outcome_weights(sample, fitted))
        return _Arms(model.assignment(sample)[1], fitted[model.propensity_key], base, base * adjusted)
    if not has_arms(estimation):
        return None
    d = sample.d[:, 0]
    arm, propensity = (d == d.max()) * 1.0, ((fitted["d0"] - d.min()) / np.ptp(d)).clip(0, 1)
    return _Arms(arm, propensity, base, base * np.abs(arm - propensity))


def overlap(estimation: Estimation) -> Overlap | None:
    """None unless rows fall into two arms."""
    arms, unclipped, model = _arms(estimation), _arms(estimation, clipped=False), estimation.model
    if arms is None or unclipped is None:
        return None
    variable = (estimation.sample.instruments or estimation.sample.treatments)[0]
    edges, without, given = np.linspace(0, 1, 41), arms.arm == 0, arms.arm == 1

    def shares(rows: np.ndarray) -> Floats:
        return np.histogram(arms.propensity[rows], 40, (0, 1), weights=arms.base[rows])[0] / arms.base[rows].sum()

    return Overlap(
        variable.source,
        (variable.reference or "0", variable.level or "1"),
        edges,
        (shares(without), shares(given)),
        (int(without.sum()), int(given.sum())),
        (effective_count(arms.adjusted[without]), effective_count(arms.adjusted[given])),
        model.clipped_count(estimation.fitted[0]) if isinstance(model, TwoArms) else 0,
        float(np.average(np.abs(arms.propensity - 0.5) > 0.4, weights=arms.base)),
        stranded_share(model if isinstance(model, TwoArms) else Interactive(), arms.propensity, arms.base),
        min(effective_count(unclipped.adjusted[rows]) / rows.sum() for rows in (without, given)),
    )


def balance(estimation: Estimation, treatment: int = 0) -> Balance:
    """Of the instrument if there is one, and otherwise of the treatment."""
    sample, arms = estimation.sample, _arms(estimation)
    base = np.ones(sample.n) if sample.weights is None else sample.weights
    key = "z0" if sample.instruments else f"d{treatment}"
    if arms is None:
        dose = estimation.nuisances[key].target
        contrasts = [_correlating(values, base) for values in (dose, dose - estimation.fitted[0][key])]
    else:
        contrasts = [_differencing(arms.arm, weights) for weights in (arms.base, arms.adjusted)]
    loadings = np.array([*contrasts, base / base.sum()])
    sums, squares = np.zeros((3, sample.x.shape[1])), np.zeros(sample.x.shape[1])
    for chunk in row_chunks(*sample.x.shape):
        block = np.ascontiguousarray((sample.x[chunk] - sample.x[0]).T)
        sums += dots(loadings[:, chunk], block)
        squares += dots(loadings[2:, chunk], block**2)[0]
    spread = np.sqrt(np.maximum(squares - sums[2] ** 2, 0))
    before, after = sums[:2] / np.where(spread > 0, spread, np.inf)
    measure = "Correlation" if arms is None else "Standardised difference"
    return Balance(
        tuple(variable.name for variable in sample.controls), before, after, measure, estimation.nuisances[key].label
    )


def _correlating(values: Floats, weights: Floats) -> Floats:
    centred = values - np.average(values, weights=weights)
    return weights * centred / np.sqrt(weights.sum() * (weights @ centred**2))


def _differencing(arm: Floats, weights: Floats) -> Floats:
    return weights * (arm / (weights @ arm) - (1 - arm) / (weights @ (1 - arm)))
