"""Checks of how an experiment went: whether the arms began alike, and whether they lost outcomes alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.design_matrix import singles_out
from orthofit.data.eligibility import eligibility
from orthofit.data.sample import Sample
from orthofit.errors import Finding, Fix
from orthofit.models.arms.levels import arms_of
from orthofit.models.arms.randomised import block_codes, undeclared
from orthofit.numerics.averages import group_means, totals
from orthofit.numerics.distributions import two_sided_p
from orthofit.render.numbers import p_text
from orthofit.sampling.groups import intersection, ranks

_NOT_RANDOM, _UNEVEN_LOSS = 0.001, 0.01
"""The p-values below which imbalance, and attrition that differs by arm, are warned of."""


class _BalanceTest:
    """Tests whether a column differs between arms by more than the draw would give (Hansen and Bowers 2008)."""

    def __init__(self, members: Mask, blocks: Ints, units: Ints | None, clusters: Ints | None) -> None:
        """`members` is arms × rows. Any `units` were assigned as wholes, and any `clusters` hold related rows."""
        self._blocks, self._clusters = blocks, clusters
        self._units = np.arange(len(blocks)) if units is None else units
        shares = 1 / np.bincount(self._units)[self._units]
        compared = (members[1:] if len(members) == 2 else members) * 1.0  # Two arms make only one comparison.
        chances = np.array([group_means(blocks, each, shares) for each in compared])
        in_block = totals(blocks, shares)[blocks]
        self._surprise = compared - chances
        # A block's units share its mean, so they differ from it by less than independent ones would.
        self._inflation = in_block / np.maximum(in_block - 1, 1)
        self._variances = chances * (1 - chances) * self._inflation * shares
        self.comparisons = len(compared)

    def z(self, values: Floats, weights: Floats | None = None) -> float:
        """The largest |z| over the arms; 0 for a column that does not vary within blocks."""
        centred = values - group_means(self._blocks, values, weights)
        if centred.std() <= 1e-9 * np.ptp(values):
            return 0.0
        centred = centred / np.abs(centred).max() * (1.0 if weights is None else weights)
        terms, unit_totals = self._surprise * centred, totals(self._units, centred)[self._units]
        groups = self._units if self._clusters is None else self._clusters
        observed = [(totals(groups, each * np.sqrt(self._inflation)) ** 2).sum() for each in terms]
        # Either variance alone raises false alarms about a rare event in a small arm, in opposite cases.
        variance = np.maximum((self._variances * unit_totals**2).sum(axis=1), observed)
        return float((np.abs(terms.sum(axis=1)) / np.sqrt(variance).clip(1e-300)).max())


@dataclass(frozen=True)
class Imbalance:
    """The control that differs most clearly between arms, with a p-value that allows for the search (Bonferroni)."""

    control: str
    z: float
    p_value: float


def imbalance(sample: Sample) -> Imbalance | None:
    """Find the least balanced control. None if there is no control to compare."""
    (codes, levels), clustering = arms_of(sample), sample.sampling.assigned or sample.clustering
    rows = slice(None) if sample.weights is None else sample.weights > 0
    clusters, weights = clustering.codes[rows] if clustering else None, sample.weights
    members = codes[rows] == np.arange(len(levels))[:, None]
    units = sample.sampling.assigned_units
    test = _BalanceTest(members, block_codes(sample)[rows], None if units is None else units[rows], clusters)
    found = {
        variable.name: z
        for variable, values in zip(sample.controls, sample.x.T, strict=True)
        if not singles_out(values) and (z := test.z(values[rows], None if weights is None else weights[rows]))
    }
    if not found:
        return None
    worst = max(found, key=found.__getitem__)
    return Imbalance(worst, found[worst], min(two_sided_p(found[worst]) * len(found) * test.comparisons, 1.0))


def imbalance_findings(sample: Sample, takes_fixed_effects: bool) -> Iterator[Finding]:
    """Yield a warning if the arms look non-random. Its fix is offered only if the model could keep any blocks."""
    if (found := imbalance(sample)) and found.p_value < _NOT_RANDOM:
        leaving = Fix("Do not assume random assignment", settings=undeclared(sample))
        yield Finding(
            "not_balanced",
            "warning",
            f"The arms differ in '{found.control}' by more than a random draw would give (z = {found.z:.1f}, "
            f"{p_text(found.p_value)}).",
            "Name any blocks or clusters that the draw used, and remove controls measured after it. If treatment was "
            "not drawn at random, do not declare an experiment, and adjust for any blocks.",
            (leaving,) if takes_fixed_effects or not (sample.blocks or sample.unit) else (),
        )


@dataclass(frozen=True, eq=False)
class Attrition:
    """For each arm, the rows that were assigned to it and passed the filters, and those of them with no outcome."""

    assigned: Floats
    lost: Floats
    p_value: float
    """Of the test that every arm loses the same share, which allows for blocks and clusters."""


def attrition(sample: Sample) -> Attrition | None:
    """Count lost outcomes by arm; None for arrays. The sample must be unlabelled, since columns are read by name."""
    table = sample.table
    if table is None:
        return None
    eligible, lost = eligibility(table, sample.preparation, sample.outcome.source)
    codes, levels = arms_of(sample)
    given = table.column((sample.instruments or sample.treatments)[0].source).values
    members = np.array([np.isin(given, given[sample.rows][codes == arm]) for arm in range(len(levels))])
    sampling = sample.sampling
    times = sample.roles.times if sampling.time and sample.roles else ()
    if times:
        periods = reduce(intersection, (ranks(table.column(name).values) for name in times))
        eligible = eligible & np.isin(periods, periods[sample.rows])
    rows = np.flatnonzero(members.any(axis=0) & eligible)
    members, lost = members[:, rows], lost[rows]

    def groups(*names: str) -> Ints:
        codes = (ranks(table.column(name).values[rows]) for name in names)
        return reduce(intersection, codes, np.zeros(len(rows), np.intp))

    clustering = next(filter(None, (sampling.assigned, *sampling.named_clusterings, sampling.unit)), None)
    test = _BalanceTest(
        members,
        groups(*(each.name for each in sampling.blockings), *times),
        groups(sampling.assigned.name, *times) if sampling.assigned else None,
        groups(clustering.name) if clustering else None,
    )
    p_value = min(two_sided_p(test.z(lost.astype(float))) * test.comparisons, 1.0)
    return Attrition(members.sum(axis=1) * 1.0, (members & lost).sum(axis=1) * 1.0, p_value)


def with_attrition_finding(sample: Sample) -> Sample:
    """The sample, with a warning if the arms lost clearly different shares of their outcomes."""
    if not ((found := attrition(sample)) and found.p_value < _UNEVEN_LOSS):
        return sample
    rates = found.lost / found.assigned
    message = (
        f"The outcome is missing or filtered out for {rates.min():.1%} of one arm and {rates.max():.1%} of another "
        f"({p_text(found.p_value)}), so the rows that remain may no longer be alike."
    )
    remedy = "Report the attrition by arm, and adjust for what predicts dropping out."
    return sample.noting(Finding("uneven_attrition", "warning", message, remedy))
