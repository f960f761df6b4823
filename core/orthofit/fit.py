"""The only way to an estimate: the checks that need no fit, the fit, then the checks that need one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from orthofit.arrays import Ints
from orthofit.checks.correlated_groups import correlated_groups
from orthofit.checks.lagged_outcome import check_lagged_outcome
from orthofit.checks.magnitudes import check_magnitudes
from orthofit.checks.roles import check_clusters_vary, check_roles
from orthofit.checks.running_variables import running_variable
from orthofit.checks.support import check_support
from orthofit.checks.suspects import dominant_cluster, far_rows
from orthofit.checks.treated_groups import with_evident_clusters
from orthofit.checks.variation import check_variation_left
from orthofit.crossfit.pooled_tasks import sharing
from orthofit.data.persistence import with_past
from orthofit.data.repeated_rows import with_strays_settled
from orthofit.data.sample import Sample
from orthofit.data.structure import apply_design
from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances, with_more_splits
from orthofit.engine.repeats import further_splits
from orthofit.engine.splitting import splits_for
from orthofit.errors import Fix, NotEstimableError, OrthofitError, reworded
from orthofit.learners.split import Split
from orthofit.postestimation.study_fit import StudyFit
from orthofit.spec.specification import Specification
from orthofit.work import Work


def fit(
    spec: Specification,
    sample: Sample,
    folds: Ints | list[Split] | None = None,
    on_repeat: Callable[[StudyFit], None] | None = None,
) -> Work[StudyFit]:
    """Estimate what the specification asks for, or refuse.

    `folds` replaces the random folds. It is either rows × repeats of fold numbers from 0, or the splits of an earlier
    fit of the same sample. `on_repeat` is called with the result so far whenever more splits are to follow.
    """
    if isinstance(folds, list):
        splits = folds
    else:
        spec, sample, splits = prepare_for_fit(spec, sample, folds)

    def show(so_far: Estimation) -> None:
        if on_repeat and len(so_far.splits) < len(splits):
            with suppress(NotEstimableError):
                check_fit(so_far)
                if not (far_rows(so_far) or dominant_cluster(so_far)):
                    on_repeat(StudyFit.of(so_far))

    try:
        estimation = yield from fit_nuisances(sample, spec, splits, show)
    except NotEstimableError as refusal:
        refusal.fixes = refusal.fixes if spec.model.cross_fitted else tuple(map(_with_learners, refusal.fixes))
        raise
    yield from check_support(estimation)
    check_fit(estimation)
    while spec.repeats_as_needed and folds is None and (count := further_splits(estimation)):
        if on_repeat:
            on_repeat(StudyFit.of(estimation))
        estimation = yield from with_more_splits(estimation, count)
    return StudyFit.of(estimation)


def _with_learners(fix: Fix) -> Fix:
    """A model that fits by least squares alone can change its learner only by becoming the cross-fitted one."""
    return replace(fix, settings=(("model", "plr"), *fix.settings)) if "learner" in dict(fix.settings) else fix


def fit_outcomes(
    spec: Specification,
    samples: Sequence[Sample],
    folds: Ints | None = None,
    on_repeat: Callable[[StudyFit], None] | None = None,
) -> Work[StudyFit]:
    """Fit one outcome or several. Outcomes that have the same rows share their folds and the treatment's fit.

    There is a sample for each outcome, all from the same input, and `folds` has every row of that input. The result
    holds every outcome, with the first in focus. `on_repeat` is called only for the first. If one outcome is refused,
    the whole fit is.
    """
    if len(samples) == 1:
        result = yield from fit(spec, samples[0], folds, on_repeat)
        # A table's analysis is clustered by name instead, so that it can be saved.
        is_open = samples[0].table is None and _may_adopt_clusters(spec, samples[0], folds)
        if is_open and result.sample.clustering is None and (found := correlated_groups(result)):
            with suppress(NotEstimableError):
                return (yield from fit(spec, found.applied_to(result.sample), None, on_repeat))
        return result

    def one(sample: Sample) -> Work[StudyFit]:
        with naming_outcome(sample.outcome.source):
            return (yield from fit(spec, sample, folds, on_repeat if sample is samples[0] else None))

    fits = yield from sharing([one(sample) for sample in samples], "Cross-fitting")
    return fits[0].restated(outcomes=tuple(fits))


@contextmanager
def naming_outcome(name: str) -> Iterator[None]:
    """Make a refusal say which of several outcomes it arose with."""
    try:
        yield
    except OrthofitError as refusal:
        raise reworded(refusal, f"For the outcome '{name}': {refusal}") from None


def prepare_for_fit(
    spec: Specification, sample: Sample, folds: Ints | None = None
) -> tuple[Specification, Sample, list[Split]]:
    """Run the checks that need no fit. Return the specification and sample as they will be fitted, and the splits."""
    check_magnitudes(sample)
    may_adopt_clusters = _may_adopt_clusters(spec, sample, folds)
    sample = with_strays_settled(sample, spec.design.design, spec.design.repeated_rows)
    sample = apply_design(sample, spec.design.design, spec.design.effects, spec.design.past == "adjust")
    if may_adopt_clusters:
        sample = with_evident_clusters(sample, spec.design.repeated_rows == "keep")
    spec = spec.for_sample(sample)
    sample = spec.model.prepare(sample)
    check_clusters_vary(sample)
    sample = with_past(sample, spec.model.requires.compares_arms)
    check_roles(sample)
    if spec.design.past == "adjust":
        check_lagged_outcome(sample)
    kept = folds if folds is None or sample.present is None else folds[sample.present]
    return spec, sample, splits_for(sample, spec, kept)


def _may_adopt_clusters(spec: Specification, sample: Sample, folds: Ints | None) -> bool:
    """Not if the user has chosen the folds or the clusters, nor for a sample that was fitted before."""
    is_stated = spec.design.as_stated or folds is not None or spec.is_set("split") or spec.is_set("conventions")
    return spec.design.design in ("rows", "experiment") and not (is_stated or sample.design or sample.clustering)


def check_fit(estimation: Estimation) -> None:
    """Refuse a fit in which the controls leave too little to compare."""
    check_variation_left(estimation)
    try:
        estimation.model.check_fit(estimation.sample, estimation.fitted)
    except NotEstimableError as refusal:
        # Overlap fails beside a cutoff, and removing its running variable would seem to mend that.
        running = running_variable(estimation.sample)
        raise (reworded(refusal, f"{refusal} {running}") if running else refusal) from None
