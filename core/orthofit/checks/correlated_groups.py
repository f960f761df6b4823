"""Groups whose rows pull the estimate the same way, which shows only after a fit."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.checks.groupings import Grouping, Screen, clustered, groupings_of, some_rows
from orthofit.data import column_names as names
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding
from orthofit.numerics.averages import is_nested, standardised, totals
from orthofit.numerics.least_squares import Regression
from orthofit.recognition.clusters import clustering_by, without_larger_clusters
from orthofit.recognition.pairs import CLEAR
from orthofit.recognition.proposal import Proposal
from orthofit.sampling.assignment import share_alone

_FEWEST_GROUPS = 10
"""Fewer are usually kinds of row, and not a sample of groups."""

_FEWEST_UNNAMED = 20
"""Among fewer groups, with no name to say that they are units, an effect that differs by group is no dependence."""

_LEAST_INFLATION = 1.4
"""Of the variance, as the influence values show it. That estimate is noisy, so the bar is higher than the next."""

_LEAST_MOULTON = 1.2
"""Of the variance. Less than this costs an interval under three points of coverage."""

_SHARED_WEIGHT = 0.3
"""A correlation within groups of what is left of the treatment."""

_MOST_ALONE = 2 / 3
"""If more of a control's values occur only once, it is each row's own amount and describes no groups."""

_MOST_UNSAMPLED = 20_000
"""Among more rows, columns are screened in a random part of them."""

_PATTERN = 0.25
"""A correlation between neighbouring groups that independent groups seldom reach."""


@dataclass(frozen=True, eq=False)
class CorrelatedGroups:
    """A column's groups, and the factor by which clustering by them would raise the variance."""

    groups: Grouping
    inflation: float

    @property
    def seen(self) -> str:
        return (
            f"Rows with the same '{self.groups.name}' pull the estimate the same way, so its {self.groups.count:,} "
            "groups carry less information than as many separate rows would."
        )

    @property
    def finding(self) -> Finding:
        """The warning for a fit that is not clustered by them."""
        return Finding(
            "undeclared_clusters",
            "warning",
            f"Rows with the same '{self.groups.name}' pull the estimate the same way. Allowing for that would make the "
            f"standard error about {np.sqrt(self.inflation):.1f} times as large.",
            f"Cluster by '{self.groups.name}' if its {self.groups.count:,} groups were sampled, treated or followed as "
            "units.",
            (self.groups.fix,),
        )

    def proposal(self, design: str, unit: str | None) -> Proposal:
        """For the analysis of a table."""
        return Proposal("clusters", self.seen, (clustering_by(self.groups.name), without_larger_clusters(design, unit)))

    def applied_to(self, sample: Sample) -> Sample:
        """The sample that was fitted, now clustered by them."""
        return clustered(sample, self.groups, self.seen)


def correlated_groups(estimation: Estimation) -> CorrelatedGroups | None:
    """The column whose groups matter most, if any clearly does."""
    sample = estimation.sample
    if sample.design == "series" or estimation.covariance.kind == "newey_west" or len(sample.sampling.clusterings) > 1:
        return None
    if CorrelatedGroups not in estimation.cache:
        found = [CorrelatedGroups(each, _inflation(estimation, each)) for each in _candidates(estimation)]
        found = [each for each in found if each.inflation and not _is_rounded_outcome(sample, each.groups)]
        largest = max((each.inflation for each in found), default=0.0)
        near = [each for each in found if each.inflation >= max(0.8 * largest, 1)]
        # A column that only labels the groups is the natural one to cluster by.
        estimation.cache[CorrelatedGroups] = max(
            near, key=lambda each: (not each.groups.is_control, _is_label(each.groups), each.inflation), default=None
        )
    return estimation.cache[CorrelatedGroups]


def _candidates(estimation: Estimation) -> list[Grouping]:
    """Rows that share an outcome or a treatment are bound to pull the same way, so those columns are passed over."""
    sample = estimation.sample
    asked = {name for each in sample.observed() for name in (each.variable.name, each.variable.source)}
    if sample.table and sample.roles:
        own = map(sample.table.column, (*sample.roles.outcomes, *sample.roles.treatments, *sample.roles.instruments))
        sources = {name for column in own for name in column.sources}
        asked |= {each.name for each in sample.table.columns if sources.intersection(each.sources)}
    screen = _screen(estimation) if sample.clusters is None else None
    found = (each for each in groupings_of(sample, screen) if each.count >= _FEWEST_GROUPS and each.name not in asked)
    found = (each for each in found if not each.is_amount or _describes_groups(each))
    if estimation.spec.design.repeated_rows == "keep" and sample.clusters is None:
        # The user has said that copies are separate observations, so the ties that they make are no groups.
        found = (each for each in found if not is_nested(each.codes, sample.y))
    return [each for each in found if _is_label(each) or not _is_a_measure(estimation, each)]


def _screen(estimation: Estimation) -> Screen:
    """A rough form of the tests in `_inflation`, with bars well below theirs."""
    n = estimation.sample.n
    rows = np.arange(n) if n <= _MOST_UNSAMPLED else some_rows(n, 100)

    @cache  # Most samples have no column to test.
    def measures() -> list[list[Floats]]:
        found = _influence(estimation), _errors(estimation)[:, None], estimation.solved[0].outcome_loadings
        # Each is shrunk first, since its squares could overflow.
        return [[standardised(each / (np.abs(each).max() or 1.0)) for each in own[rows].T] for own in found]

    def passes(codes: Ints) -> bool:
        influence, errors, loadings = measures()
        is_shared = partial(_seems_shared, codes + 1, totals(codes + 1, None)[1:])
        return is_shared(influence, CLEAR - 1.5) or (is_shared(errors, 1) and is_shared(loadings, 1))

    return Screen(rows, passes)


def _seems_shared(codes: Ints, sizes: Floats, series: list[Floats], z: float) -> bool:
    """Whether the groups' totals of any series are that many standard deviations too large. Code 0 is no group."""
    bar = sizes.sum() + z * np.sqrt(2 * sizes @ (sizes - 1))
    return any((totals(codes, each)[1:] ** 2).sum() > bar for each in series)


def _describes_groups(amount: Grouping) -> bool:
    """A control that describes the groups may be all that arrays show of them. Any other amount is passed over."""
    return amount.is_control and share_alone(amount.codes) <= _MOST_ALONE


def _is_label(groups: Grouping) -> bool:
    return not groups.is_ordered or names.suggests(groups.name, names.IDENTIFIER)


def _is_a_measure(estimation: Estimation, groups: Grouping) -> bool:
    """Whether the outcome changes smoothly with the number, as it does with an age but not with a school's code."""
    sample = estimation.sample
    codes = groups.codes if sample.clusters is None else groups.codes[sample.clusters]
    values = sample.y if sample.clusters is not None or sample.fixed_effects else _errors(estimation)
    sums = totals(codes, values - values.mean()) / np.sqrt(totals(codes, None))
    return bool(sums[1:] @ sums[:-1] > max(_PATTERN, min(3 / np.sqrt(groups.count), 0.55)) * (sums @ sums))


def _is_rounded_outcome(sample: Sample, groups: Grouping) -> bool:
    """Whether each group holds one band of the outcome, in order."""
    if sample.clusters is not None:
        return False
    steps = np.diff(groups.codes[np.lexsort((groups.codes, sample.y))])
    return bool((steps >= 0).all())


def _errors(estimation: Estimation) -> Floats:
    """What neither the controls nor the treatment predict of the outcome."""
    if _errors not in estimation.cache:
        estimation.cache[_errors] = Regression(estimation.residuals[1]).residuals(estimation.noise[:, None])[:, 0]
    return estimation.cache[_errors]


def _influence(estimation: Estimation) -> Floats:
    """Where the model separates it, the part that only reflects how effects differ is left out."""
    solved = estimation.solved[0]
    separates = solved.solutions[0].score.outcome_weights is not None and estimation.weighs_by_propensity
    return solved.outcome_loadings * estimation.noise[:, None] if separates else solved.influence


def _inflation(estimation: Estimation, groups: Grouping) -> float:
    """The clustered variance over the unclustered one; 0 unless it is clearly enough to matter."""
    sample, solved = estimation.sample, estimation.solved[0]
    found, has_clusters = [0.0], sample.clusters is not None
    if not (has_clusters or sample.fixed_effects):
        found += [_moulton(groups, each, _errors(estimation)) for each in solved.outcome_loadings.T]
    if has_clusters or groups.count >= _FEWEST_UNNAMED or names.suggests(groups.name, names.IDENTIFIER):
        # Small blocks tie their rows' residuals together, which the standard errors allow for already.
        allowed = 1 - estimation.covariance.absorbed / estimation.covariance.n if sample.blocks else 1.0
        for each in _influence(estimation).T:
            ratio = allowed * _ratio(groups, each if sample.clusters is None else totals(sample.clusters, each))
            found.append(ratio if ratio >= _LEAST_INFLATION else 0.0)
    return max(found)


def _moulton(groups: Grouping, loadings: Floats, noise: Floats) -> float:
    """Moulton's factor, from how far a group's rows share their noise and their weight in the estimate.

    Each of the two correlations is far better determined than their product, so this sees what `_ratio` would miss.
    """
    sizes = totals(groups.codes, None)
    others = float(sizes @ sizes) / len(noise) - 1
    shared, clarity = [], []
    for values in (loadings, noise):
        ratio, z = _clustered_over_separate(groups, values - values.mean())
        shared.append(min((ratio - 1) / others, 1.0))
        clarity.append(z)
    factor = 1 + others * shared[0] * shared[1]
    # Where a group's rows plainly share their weight, even a little shared noise matters, so less evidence will do.
    least = CLEAR / 2 if shared[0] > _SHARED_WEIGHT else CLEAR - 1
    return float(factor) if max(clarity) > CLEAR and min(clarity) > least and factor >= _LEAST_MOULTON else 0.0


def _ratio(groups: Grouping, influence: Floats) -> float:
    """The ratio that the influence values themselves show; 0 unless it is clearly above 1."""
    ratio, z = _clustered_over_separate(groups, influence)
    return ratio if z > CLEAR else 0.0


def _clustered_over_separate(groups: Grouping, values: Floats) -> tuple[float, float]:
    """The variance of the values' total with those clusters over that without, and its z-statistic against 1."""
    codes, sizes = groups.codes, totals(groups.codes, None)
    values = values / (np.abs(values).max() or 1.0)
    if groups.is_ordered:
        # Something that varies with a number is no dependence. Along a control it may jump; elsewhere it is smooth.
        sums = totals(codes, values)
        if groups.is_control and sums[1:] @ sums[:-1] > _PATTERN * (sums @ sums):
            return 1.0, 0.0
        trend, root = np.vander((sizes.cumsum() - sizes / 2) / len(codes), 4), np.sqrt(sizes)
        values = values - (trend @ np.linalg.lstsq(trend * root[:, None], sums / root)[0])[codes]
    sums, squares = totals(codes, values), totals(codes, values**2)
    pairs = squares @ squares - (values**2) @ (values**2)
    if pairs <= 0:
        return 1.0, 0.0
    # The ratio is close to a χ² over its degrees of freedom, whose cube root is close to normal.
    ratio, spread = sums @ sums / squares.sum(), 2 / 9 * pairs / squares.sum() ** 2
    return float(ratio), float((ratio ** (1 / 3) - 1 + spread) / np.sqrt(spread))
