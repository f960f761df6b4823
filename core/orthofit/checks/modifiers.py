"""The refusal of effects that vary with something the outcome or the treatment decides, or that one unit shows."""

from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.checks.suspects import MOST_IN_ROW
from orthofit.data.sample import Sample
from orthofit.errors import NotEstimableError, SettingError
from orthofit.inference.covariance import Covariance
from orthofit.inference.solver import Solution


def check_modifier(sample: Sample, name: str, values: Floats, ordered: bool = True) -> None:
    """`values` are numbers or, if not `ordered`, the codes of groups."""
    if not np.ptp(values) or name in sample.control_names:
        return
    for _, _, variable, own in sample.observed("outcome", "treatment"):
        if name == variable.source or _follows(values, own, ordered) or (ordered and _follows(own, values, True)):
            raise circular(name, variable.source)


def check_terms(solution: Solution, covariance: Covariance) -> None:
    """Refuse effects that vary if one row or cluster is all the evidence on some term."""
    clusters = covariance.clusters
    jackknife = covariance if covariance.kind == "jackknife" else replace(covariance, kind="jackknife")
    plain, adjusted = np.abs(solution.loadings), np.abs(solution.loadings_for(jackknife))
    if (adjusted.max(axis=0) * (1 - MOST_IN_ROW) > plain.max(axis=0)).any():
        raise NotEstimableError(
            f"How the effect varies would rest on one {'row' if clusters is None else 'cluster'}, whose value of a "
            "modifier is unlike all others. Correct or filter out that value, or merge rare levels."
        )


def circular(name: str, source: str) -> SettingError:
    return SettingError(
        f"'{name}' comes from the outcome or a treatment ('{source}'), so effects that vary with it would not be "
        "causal. Choose a column that was fixed before the treatment."
    )


def _follows(values: Floats, source: Floats, ordered: bool) -> bool:
    """Whether the values are a monotone function of the source or, for groups, intervals of it."""
    order = np.argsort(source, kind="stable")
    steps, tied = np.diff(values[order]), np.diff(source[order]) == 0
    if steps[tied].any():
        return False
    if ordered:
        return bool((steps >= 0).all() or (steps <= 0).all())
    return bool(np.count_nonzero(steps) < len(np.unique(values)))
