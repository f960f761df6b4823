"""Concerns about an estimate that do not stop it."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import numpy as np

from orthofit.checks.array_designs import designs_in_arrays
from orthofit.checks.curvature import missed_curvature
from orthofit.checks.dependence import dependence
from orthofit.checks.influential_rows import influential_rows
from orthofit.checks.running_variables import running_variable
from orthofit.checks.variation import shares_left
from orthofit.crossfit.known import KNOWN
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding, Fix, counted, quoted
from orthofit.inference.weak import WEAK_BELOW
from orthofit.numerics.averages import effective_count, share_unexplained, totals
from orthofit.options import options_of
from orthofit.render.numbers import readable
from orthofit.spec.settings import FollowUps, Learners
from orthofit.spec.specification import all_options

_FEW_CLUSTERS = 30
_FEW_DEGREES = 5
"""Below this, t's critical value is a third above the normal's."""

_DISAGREEMENT = 2.0
"""In standard errors: the other learner's estimate is outside the interval."""

_DEFAULT_COVARIANCE = Fix("Use the default standard errors", settings=(("vcov", None),))
_JACKKNIFE = Fix("Use the jackknife", settings=(("vcov", "jackknife"),))


Check: TypeAlias = Callable[[Estimation], Iterator[Finding]]


def fit_findings(estimation: Estimation, checks: Iterable[Check], own: Iterable[Finding]) -> list[Finding]:
    """Run the checks that every fit gets and those that its model lists, and add the model's `own` findings."""
    of_clusters = _few_clusters, _clusters_ignored
    first = (
        designs_in_arrays,
        missed_curvature,
        _weak_instrument,
        *of_clusters,
        *checks,
        _few_degrees,
        _little_left,
        _poor_fit,
    )
    last = _members_disagree, _unstable, _follow_ups_left_out, _learning_options_unused
    before, after = ([finding for check in some for finding in check(estimation)] for some in (first, last))
    found = [*before, *own, *after]
    if estimation.is_curve:
        # The points of one curve share their rows, so the first of each kind speaks for the rest.
        return [each for at, each in enumerate(found) if all(each.code != other.code for other in found[:at])]
    return found


def _weak_instrument(estimation: Estimation) -> Iterator[Finding]:
    test = estimation.instrument_test
    if test and test.first_stage_f < WEAK_BELOW:
        yield Finding(
            "weak_instrument",
            "warning",
            f"The instrument is weak (effective first-stage F = {test.first_stage_f:.1f}, below {WEAK_BELOW}), so "
            "the interval and p-value are Anderson–Rubin's.",
            "Rely on that set, which may be unbounded, and not on the estimate and its standard error.",
        )


def _instruments_disagree(estimation: Estimation) -> Iterator[Finding]:
    test = estimation.instrument_test
    if (
        test
        and test.df > 1
        and not test.confidence_set(0.99, estimation.estimates.theta[0], estimation.estimates.se[0])
    ):
        yield Finding(
            "instruments_disagree",
            "warning",
            f"No single effect agrees with all {test.df} instruments (Anderson–Rubin test, 1% level).",
            "One may affect the outcome directly, or they move different people. Try them one at a time.",
        )


def _clusters_ignored(estimation: Estimation) -> Iterator[Finding]:
    clustering = estimation.sample.clustering
    if clustering is None or (clustering.implied and estimation.covariance.kind == "newey_west"):
        return
    # A model that puts each unit's whole contribution in one row has clustered by unit already.
    if estimation.covariance.clusters is None and np.count_nonzero(estimation.solved[0].influence[:, 0]) > len(
        clustering.labels
    ):
        yield Finding(
            "clusters_ignored",
            "warning",
            f"Rows are clustered by '{clustering.name}', but the standard errors are {estimation.covariance} and "
            "ignore that.",
            "Leave the covariance on its default.",
            (_DEFAULT_COVARIANCE,),
        )


def _clusters_divided(estimation: Estimation) -> Iterator[Finding]:
    clustering = estimation.sample.clustering
    if clustering is None or clustering.implied or estimation.splits[0].cells is not None:
        return
    clusters = clustering.codes
    folds, home = estimation.splits[0].folds, np.zeros(clusters.max() + 1, dtype=np.intp)
    home[clusters] = folds
    if divided := len(np.unique(clusters[home[clusters] != folds])):
        yield Finding(
            "clusters_divided",
            "warning",
            f"The folds divide {counted(divided, 'cluster')}, so learners have seen relatives of held-out rows.",
            "Use the automatic split, which keeps clusters whole.",
            (Fix("Use the automatic split", settings=(("split", "auto"),)),),
        )


def _little_left(estimation: Estimation) -> Iterator[Finding]:
    for key, share in shares_left(estimation).items():
        if share < 0.02:
            running = running_variable(estimation.sample, decided=estimation.sample.observed(key.role)[key.place])
            yield Finding(
                "little_variation",
                "warning",
                f"The controls leave only {share:.2%} of the variance of '{estimation.nuisances[key].label}', so small "
                "errors of the learner can move the estimate a long way.",
                str(running or "Check that no control restates it, and compare learners."),
            )


def _poor_fit(estimation: Estimation) -> Iterator[Finding]:
    for key, nuisance in estimation.nuisances.items():
        if nuisance.among is None and estimation.sample.n >= 100:
            share = share_unexplained(nuisance.target, estimation.fitted[0][key], estimation.sample.weights)
            if share > 1.25:
                yield Finding(
                    "poor_fit",
                    "warning",
                    f"The learner predicts '{nuisance.label}' worse than its mean does (held-out R² {1 - share:.2f}).",
                    "Use the automatic learner, or fewer controls.",
                )


def _follow_ups_left_out(estimation: Estimation) -> Iterator[Finding]:
    """Yield a warning for options that the model has, but not for this kind of sample."""
    spec, options = estimation.spec, options_of(FollowUps)
    if idle := [name for name in options if spec.is_set(name) and not spec.applies(name)]:
        message = f"{quoted(options[name].word for name in idle)} had no effect in the {spec.model.title}."
        yield Finding("follow_up_left_out", "warning", message, " ".join(dict.fromkeys(map(spec.why_idle, idle))))


def _learning_options_unused(estimation: Estimation) -> Iterator[Finding]:
    """Note options for learners and folds where the design leaves them nothing to learn."""
    spec = estimation.spec
    learned = {key.role for key, each in estimation.nuisances.items() if each.learner != KNOWN}
    if not learned:
        names = [*options_of(Learners), "n_folds", "n_repeats", "split"]
        why = "There was nothing to learn, as in an experiment or a policy change without controls."
    elif learned == {"outcome"}:
        names, why = ["treatment_learner"], "In this design, only the outcome is learned."
    else:
        return
    if idle := [all_options()[name].word for name in names if spec.is_set(name)]:
        yield Finding("option_without_effect", "note", f"{quoted(idle)} had no effect on the estimate.", why)


def _few_clusters(estimation: Estimation) -> Iterator[Finding]:
    """The jackknife's interval widens to allow for few clusters, so only other standard errors are a concern."""
    sample = estimation.sample
    if sample.clusters is None or estimation.covariance.kind in ("jackknife", "newey_west"):
        return
    sizes = totals(sample.clusters, sample.weights)
    count, effective = np.count_nonzero(sizes), effective_count(sizes)
    if count < _FEW_CLUSTERS or effective < _FEW_CLUSTERS / 2:
        uneven = f", worth {effective:.0f} of equal size" if effective < 0.8 * count else ""
        yield Finding(
            "few_clusters",
            "warning",
            f"There are only {count} clusters{uneven}, so these standard errors give too narrow an interval.",
            "Use the jackknife, whose interval widens to allow for that.",
            (_JACKKNIFE,),
        )


def _few_degrees(estimation: Estimation) -> Iterator[Finding]:
    if estimation.covariance.clusters is None:
        return
    df = estimation.by_default.by_split[0].df
    if df.min() < _FEW_DEGREES:
        allowed = estimation.covariance.kind == "jackknife"
        yield Finding(
            "few_effective_clusters",
            "note" if allowed else "warning",
            f"A few clusters carry the comparison for '{estimation.names[df.argmin()]}', which leaves its "
            f"standard error {df.min():.1f} degrees of freedom.",
            "The interval is widened to match." if allowed else "Only the jackknife widens the interval to match.",
            () if allowed else (_DEFAULT_COVARIANCE,),
        )


def _members_disagree(estimation: Estimation) -> Iterator[Finding]:
    """One poor member is no concern, since it gets no weight. Most of them, or one that counts, is."""
    members, own = estimation.member_estimates, estimation.estimates
    if len(members) < 2 or not own.interval.trusts_estimate:
        return
    # A further term of a column may have next to nothing to learn, and any member then gets its weight.
    main = [key for key, each in estimation.nuisances.items() if key.group is None or each.among is not None]
    learned = [each[key] for each in estimation.predictions for key in main]
    for row, name in enumerate(own.names):
        gaps = {
            key: abs(each.theta[row] - own.theta[row]) / max(each.se[row], own.se[row], 1e-300)
            for key, each in members.items()
        }
        far = [key for key, gap in gaps.items() if gap > _DISAGREEMENT]
        if own.widenings:  # Such an interval reaches further, as to the next value of a tied quantile.
            far = [key for key in far if not own.ci_lower[row] <= members[key].theta[row] <= own.ci_upper[row]]
        weight = sum(member.weight for one in learned for member in one.members if member.name in far) / len(learned)
        if len(far) > len(members) / 2 or weight > 1 / 3:
            values = ", ".join(f"{key} {readable(each.theta[row])}" for key, each in members.items())
            yield Finding(
                "learners_disagree",
                "warning",
                f"The learners disagree about '{name}' by more than the interval allows for ({values}). One may have "
                "found a real pattern that the rest miss, or memorised groups of rows that the controls identify.",
                "If rows come in groups, such as classes or repeated visits, cluster by them. Otherwise report "
                "the range.",
            )
            return


def _unstable(estimation: Estimation) -> Iterator[Finding]:
    if len(estimation.by_split) < 3:
        return
    more = max(11, len(estimation.splits))
    spread = np.std([each.theta for each in estimation.by_split], axis=0, ddof=1)
    for name, moved, se in zip(estimation.names, spread, estimation.estimates.se, strict=True):
        # Repeats that went on until the result settled have already dealt with a modest spread.
        if moved > (1.0 if estimation.spec.repeats_as_needed else 0.5) * se:
            yield Finding(
                "unstable_splits",
                "warning",
                f"The estimate for '{name}' moves by {moved / se:.1f} standard errors from split to split.",
                "Use more folds and more repeats.",
                (Fix(f"Use 10 folds and {more} repeats", settings=(("n_folds", 10), ("n_repeats", more))),),
            )


DEPENDENCE_CHECKS: tuple[Check, ...] = (_clusters_divided, dependence, influential_rows)
"""For a model whose influence values belong to single rows."""
ROW_BY_ROW_CHECKS: tuple[Check, ...] = (_instruments_disagree, *DEPENDENCE_CHECKS)
"""For such a model, if all its instruments should also agree on one effect."""
