"""Concerns about an estimate that do not stop it."""

from collections.abc import Iterator

import numpy as np

from orthofit.arrays import Floats
from orthofit.checks.curvature import missed_curvature
from orthofit.checks.overlap import shares_left
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding, Fix
from orthofit.inference.weak import WEAK_BELOW
from orthofit.models.interactive import Interactive, TwoArms
from orthofit.numerics.averages import effective_count, share_unexplained


def fit_findings(estimation: Estimation) -> list[Finding]:
    checks = (_instruments, _clusters_unused, _little_left, _poor_fit, _clipped, _concentrated, _serial, _unstable)
    return [finding for check in (missed_curvature, *checks) for finding in check(estimation)]


def _instruments(estimation: Estimation) -> Iterator[Finding]:
    test = estimation.instrument_test
    if test and test.first_stage_f < WEAK_BELOW:
        yield Finding(
            "weak_instrument",
            "warning",
            f"The instrument is weak (first-stage F = {test.first_stage_f:.1f}, below {WEAK_BELOW}), so the interval "
            "and p-value are Anderson–Rubin's.",
            "Rely on that set, which may be unbounded, and not on the estimate and its standard error.",
        )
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


def _clusters_unused(estimation: Estimation) -> Iterator[Finding]:
    clusters = estimation.sample.clusters
    if clusters is None:
        return
    if estimation.covariance.kind != "cluster":
        yield Finding(
            "clusters_ignored",
            "warning",
            f"Clusters were given, but the standard errors are {estimation.covariance} and ignore them.",
            "Leave the covariance on its default.",
            (Fix("Use clustered standard errors", settings=(("vcov", None),)),),
        )
    folds, home = estimation.splits[0].folds, np.zeros(clusters.max() + 1, dtype=np.intp)
    home[clusters] = folds
    if divided := len(np.unique(clusters[home[clusters] != folds])):
        yield Finding(
            "clusters_divided",
            "warning",
            f"{divided:,} clusters are divided between folds, so learners have seen relatives of held-out rows.",
            "Use the automatic split, which keeps clusters whole.",
            (Fix("Use the automatic split", settings=(("split", "auto"),)),),
        )


def _little_left(estimation: Estimation) -> Iterator[Finding]:
    for key, share in shares_left(estimation).items():
        if share < 0.02:
            yield Finding(
                "little_variation",
                "warning",
                f"The controls leave only {share:.2%} of the variance of '{estimation.nuisances[key].label}', so small "
                "errors of the learner can move the estimate a long way.",
                "Check that no control restates it, and compare learners.",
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


def clipped_count(model: TwoArms, propensity: Floats) -> int:
    return int(np.count_nonzero((propensity <= model.clip) | (propensity >= 1 - model.clip)))


def _clipped(estimation: Estimation) -> Iterator[Finding]:
    model, n = estimation.model, estimation.sample.n
    if not isinstance(model, TwoArms) or (isinstance(model, Interactive) and model.estimand in ("overlap", "trimmed")):
        return
    if count := clipped_count(model, estimation.fitted[0][model.propensity_key]):
        way_out = Fix("Switch to the overlap-weighted effect", settings=(("estimand", "overlap"),))
        yield Finding(
            "clipped_propensities",
            "warning" if count > n / 100 else "note",
            f"{count:,} of {n:,} propensities were clipped to between {model.clip:g} and {1 - model.clip:g}; "
            "for those rows the estimate leans on the outcome model.",
            "Compare with an estimate that gives such rows little weight.",
            (way_out,) if isinstance(model, Interactive) else (),
        )


def _concentrated(estimation: Estimation) -> Iterator[Finding]:
    for name, influence in zip(estimation.names, estimation.solutions[0].influence.T, strict=True):
        squares = influence**2
        if squares.any() and effective_count(squares) < min(10, len(squares) / 60):
            share = np.sort(squares)[-5:].sum() / squares.sum()
            yield Finding(
                "influential_rows",
                "warning",
                f"Five rows carry {share:.0%} of the variance of the estimate for '{name}'.",
                "Check them for errors, and see whether the result survives winsorising.",
            )


def _serial(estimation: Estimation) -> Iterator[Finding]:
    if estimation.covariance.kind not in ("hc0", "hc1"):
        return
    influence = estimation.solutions[0].influence[:, 0]
    products = influence[1:] * influence[:-1]
    total, size = products.sum(), influence @ influence
    if total <= max(0.1 * size, 3.5 * np.sqrt(products @ products)):
        return
    # Sorting by the outcome makes neighbours alike without making them dependent.
    steps = np.sign(np.diff(estimation.sample.y))
    if abs(steps.sum()) < 0.8 * np.count_nonzero(steps) > 20:
        yield Finding(
            "serial_dependence",
            "warning",
            f"Neighbouring rows pull the estimate the same way (correlation {total / size:.2f}), so the interval is "
            "probably too narrow.",
            "Use Newey–West errors if the rows are a time series, or clusters if they come in groups.",
        )


def _unstable(estimation: Estimation) -> Iterator[Finding]:
    if len(estimation.by_split) < 3:
        return
    spread = np.std([theta for theta, _ in estimation.by_split], axis=0, ddof=1)
    for name, moved, se in zip(estimation.names, spread, estimation.estimates.se, strict=True):
        if moved > 0.5 * se:
            yield Finding(
                "unstable_splits",
                "warning",
                f"The estimate for '{name}' moves by {moved / se:.1f} standard errors from split to split.",
                "Use more folds and more repeats.",
                (Fix("Use 10 folds and 11 repeats", settings=(("n_folds", 10), ("n_repeats", 11))),),
            )
