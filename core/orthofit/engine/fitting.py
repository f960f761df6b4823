"""Fitting a model's nuisances, without running the checks."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.dependencies import ancestors, resolved
from orthofit.crossfit.fitting import cross_fit
from orthofit.crossfit.jobs import stacked
from orthofit.crossfit.known import known
from orthofit.crossfit.nuisances import Key, Nuisance, Predictions, predicted
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.engine.splitting import drawn_split, splits_for
from orthofit.engine.straight_lines import needs_no_learner
from orthofit.learners.split import Split
from orthofit.models.fixed_effects import pilot_effects, varying_within
from orthofit.spec.specification import Specification
from orthofit.work import Work

_SMALL_UNITS = 10
"""In units with fewer rows, a pattern that the pilot misses is largely mistaken for their effects."""


def fit_nuisances(
    sample: Sample,
    spec: Specification,
    splits: list[Split] | None = None,
    on_repeat: Callable[[Estimation], None] | None = None,
) -> Work[Estimation]:
    """`on_repeat` is told the estimation so far after each split."""
    splits = splits or splits_for(sample, spec)
    nuisances = spec.model.nuisances(sample, spec.outcome_learner, spec.treatment_learner)
    nuisances = yield from _with_pilots(sample, spec, nuisances, splits[0])
    if needs_no_learner(sample, splits[0]) and not any(each.depends_on for each in nuisances.values()):
        nuisances = {
            key: each if each.probability else known(each, np.zeros(sample.n)) for key, each in nuisances.items()
        }
    else:
        nuisances = yield from with_offsets(sample, spec, nuisances, splits[0])
    return (yield from _fit(sample, spec, nuisances, splits, on_repeat))


def with_more_splits(estimation: Estimation, count: int) -> Work[Estimation]:
    """The same as if that many more repeats had been asked for at the start."""
    sample, spec, done = estimation.sample, estimation.spec, len(estimation.splits)
    more = [drawn_split(sample, spec, done + step) for step in range(count)]
    return estimation.joined((yield from _fit(sample, spec, estimation.nuisances, more)))


def learner_inputs(sample: Sample, spec: Specification) -> Floats:
    """Least squares on all rows needs no means: within the fixed effects, it equals a regression on indicators."""
    if sample.fixed_effects and not spec.model.cross_fitted:
        return varying_within(sample, sample.x)
    if spec.model.cross_fitted and sample.past and sample.past.in_levels:
        sample = sample.without_past()  # From the trend, a learner would find the date of a step in the treatment.
    return spec.model.features(sample)


def _with_pilots(
    sample: Sample, spec: Specification, nuisances: dict[Key, Nuisance], split: Split
) -> Work[dict[Key, Nuisance]]:
    """Those that need only a pilot estimate from their parents get it from this split, and then depend on nothing."""
    children = {key: each for key, each in nuisances.items() if each.pilot_only}
    if not children:
        return nuisances
    parents = ancestors(children.values(), nuisances)
    (learned,) = yield from cross_fit(learner_inputs(sample, spec), sample.weights, parents, [split])
    return nuisances | {
        key: replace(each.given(predicted(learned)), depends_on=(), target_from=None, weights_from=None)
        for key, each in children.items()
    }


def _fit(
    sample: Sample,
    spec: Specification,
    nuisances: dict[Key, Nuisance],
    splits: list[Split],
    on_repeat: Callable[[Estimation], None] | None = None,
) -> Work[Estimation]:
    arrived: list[Predictions] = []

    def so_far() -> Estimation:
        return Estimation(sample, spec, splits[: len(arrived)], resolved(nuisances, arrived[0]), arrived.copy())

    def report(predictions: Predictions) -> None:
        predictions.update(_judged_where_used(sample, resolved(nuisances, predictions), predictions))
        arrived.append(predictions)
        if on_repeat:
            on_repeat(so_far())

    yield from cross_fit(learner_inputs(sample, spec), sample.weights, nuisances, splits, report)
    return so_far()


def _judged_where_used(sample: Sample, nuisances: dict[Key, Nuisance], predictions: Predictions) -> Predictions:
    """An arm's stack, chosen again on its rows weighted to resemble those that it has to predict."""
    judged = {}
    for key, each in nuisances.items():
        if each.stacking_weights and each.learner.adaptive:
            base, weights = each.row_weights(sample.weights), each.stacking_weights(predicted(predictions))
            members, rows_trained = predictions[key].members, predictions[key].rows_trained
            (judged[key],) = stacked({each: members}, rows_trained, weights if base is None else base * weights)
    return judged


def with_offsets(
    sample: Sample, spec: Specification, nuisances: dict[Key, Nuisance], split: Split
) -> Work[dict[Key, Nuisance]]:
    """Each mean with a first guess at its fixed effects, if its target is known before the fit."""
    means = {key: each for key, each in nuisances.items() if not (each.probability or each.learner.classifies)}
    means = {key: each for key, each in means.items() if not each.depends_on}
    sizes = [sample.n / (effect.codes.max() + 1) for effect in sample.fixed_effects if effect.grouping]
    if not (means and (sizes if spec.model.cross_fitted else sample.fixed_effects)):
        return nuisances
    targets = np.column_stack([each.target for each in means.values()])

    def offset(effects: Floats) -> dict[Key, Nuisance]:
        return {key: replace(each, offset=own) for (key, each), own in zip(means.items(), effects.T, strict=True)}

    if not spec.model.cross_fitted:
        return nuisances | offset(targets - sample.within(targets))
    terms = [each.among.astype(float) for each in means.values() if each.among is not None]
    guessed = offset(pilot_effects(sample, targets, terms))
    if spec.outcome_learner.adaptive and min(sizes) < _SMALL_UNITS and sample.controls:
        (first,) = yield from cross_fit(learner_inputs(sample, spec), sample.weights, guessed, [split])
        for key, each in guessed.items():
            terms.append(
                (first[key].prediction - each.target + each.unknown) * (1.0 if each.among is None else each.among)
            )
        guessed = offset(pilot_effects(sample, targets, terms))
    return nuisances | guessed
