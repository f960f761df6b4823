"""Fitting a model's nuisances, without running the checks."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.fitting import cross_fit, stacked
from orthofit.crossfit.known import known
from orthofit.crossfit.nuisances import Key, Nuisance, Predictions
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.engine.splitting import drawn_split, splits_for
from orthofit.engine.straight_lines import needs_no_learner
from orthofit.models.fixed_effects import pilot_effects, varying_within
from orthofit.sampling.folds import Split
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
    if early := {key: nuisances[key] for each in nuisances.values() for key in each.depends_on}:
        (learned,) = yield from cross_fit(learner_inputs(sample, spec), sample.weights, early, splits[:1])
        first = {key: each.prediction for key, each in learned.items()}
        nuisances = {
            key: replace(each, target=each.target_from(first), target_from=None) if each.target_from else each
            for key, each in nuisances.items()
        }
    if needs_no_learner(sample, splits[0]):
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


def _fit(
    sample: Sample,
    spec: Specification,
    nuisances: dict[Key, Nuisance],
    splits: list[Split],
    on_repeat: Callable[[Estimation], None] | None = None,
) -> Work[Estimation]:
    arrived: list[Predictions] = []

    def report(predictions: Predictions) -> None:
        predictions.update(_judged_where_used(sample, nuisances, predictions))
        arrived.append(predictions)
        if on_repeat:
            on_repeat(Estimation(sample, spec, splits[: len(arrived)], nuisances, arrived.copy()))

    yield from cross_fit(learner_inputs(sample, spec), sample.weights, nuisances, splits, report)
    return Estimation(sample, spec, splits, nuisances, arrived)


def _judged_where_used(sample: Sample, nuisances: dict[Key, Nuisance], predictions: Predictions) -> Predictions:
    """An arm's stack, chosen again on its rows weighted to resemble those that it has to predict."""
    fitted = {key: learned.prediction for key, learned in predictions.items()}
    base = 1.0 if sample.weights is None else sample.weights
    return {
        key: stacked({each: predictions[key].members}, predictions[key].rows_trained, base * weights(fitted))[0]
        for key, each in nuisances.items()
        if (weights := each.stacking_weights) and each.learner.adaptive
    }


def with_offsets(
    sample: Sample, spec: Specification, nuisances: dict[Key, Nuisance], split: Split
) -> Work[dict[Key, Nuisance]]:
    """Each mean with a first guess at its fixed effects."""
    means = {key: each for key, each in nuisances.items() if not (each.probability or each.learner.classifies)}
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
