"""What a rule is chosen from: its columns, each arm's cost, and each row's doubly robust gain from each arm."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from orthofit.arrays import Floats
from orthofit.checks.modifiers import check_modifier
from orthofit.crossfit.nuisances import Fitted
from orthofit.data.column import Column, number_label
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances
from orthofit.errors import NotEstimableError, SettingError, quoted
from orthofit.inference.effects import Effects
from orthofit.inference.solver import Score
from orthofit.models.arms.levels import arms_of, check_untreated_level_known
from orthofit.models.base import Model
from orthofit.models.irm.model import Interactive
from orthofit.models.requirements import is_one_category
from orthofit.options import check_between
from orthofit.postestimation.metalearners import EffectLearning
from orthofit.reasons import FOLLOW_UPS, NotApplicableError, Reason
from orthofit.spec.settings import MOST_GROUPS
from orthofit.work import Work

_MOST_COLUMNS = 50


def has_arms(sample: Sample) -> bool:
    """Whether there is one treatment, and it has two values or a few levels."""
    return is_one_category(sample) or (len(sample.treatments) == 1 and sample.treatments[0].level is not None)


def check_rule(estimation: Estimation, columns: Sequence[Column]) -> None:
    """Refuse a rule that cannot be had, before anything is learned."""
    sample = estimation.sample
    _check_columns(sample, columns)
    estimation.require("policy")
    if not has_arms(sample):
        names = quoted(dict.fromkeys(each.source for each in sample.treatments))
        subject = f"{FOLLOW_UPS['policy']} need one treatment with two values or a few levels, unlike {names}."
        raise NotApplicableError(subject, Reason.NEEDS_ARMS if len(sample.treatments) == 1 else Reason.SEVERAL_EFFECTS)


def _check_columns(sample: Sample, columns: Sequence[Column]) -> None:
    if not 0 < len(columns) <= _MOST_COLUMNS:
        raise SettingError(f"A rule is chosen from 1 to {_MOST_COLUMNS} columns, not {len(columns):,}.")
    if len({each.name for each in columns}) < len(columns):
        raise SettingError(f"A rule's columns need different names, unlike {quoted(each.name for each in columns)}.")
    for column in columns:
        if column.kind == "category" and (count := len(np.unique(column.values))) > MOST_GROUPS:
            raise SettingError(f"'{column.name}' has {count:,} levels, and a rule takes {MOST_GROUPS}. Merge them.")
        check_modifier(sample, column.name, column.values, ordered=column.kind != "category")


def arm_costs(sample: Sample, cost: float | Mapping[Any, float]) -> dict[str, float]:
    """By level, what each arm costs beyond the reference. One number is the cost of every other arm."""
    reference, *others = levels = arms_of(sample)[1]
    if not isinstance(cost, Mapping):
        if cost:
            check_untreated_level_known(sample, "A rule with a cost of treating")
        return {reference: 0.0} | dict.fromkeys(others, cost)
    given = {_as_level(key, levels): value for key, value in cost.items()}
    if not set(others) <= set(given) <= set(levels):
        raise SettingError(
            f"Give a cost for each of {quoted(others)} and, if it has one, for '{reference}'. The costs given are for "
            f"{quoted(given) or 'no level'}."
        )
    for level, value in given.items():
        check_between(f"The cost of '{level}'", value, -np.inf)
    return {level: float(given.get(level, 0) - given.get(reference, 0)) for level in levels}


def _as_level(key: Any, levels: list[str]) -> str:
    """Levels are text, but those of a numbered treatment may be given as numbers."""
    is_number = isinstance(key, int | float | np.number | np.bool_)
    return number_label(float(key)) if is_number and str(key) not in levels else str(key)


class RowGains(NamedTuple):
    """What each row says of the gain from being given another arm than the reference."""

    scores: Sequence[Score]
    """One for each other arm, whose response is that gain."""
    residual: Floats
    """The outcome's residual in the row's own arm, which the scores weight."""


def effect_scores(estimation: Estimation) -> Work[RowGains]:
    """Each row's doubly robust gains, as their mean over the splits."""
    if not all(each.row_scores for each in estimation.effects):
        return (yield from _learned_scores(estimation))
    return _mean_gains(estimation.effects)


def _mean_gains(splits: Sequence[Effects]) -> RowGains:
    by_arm = zip(*(each.row_scores() for each in splits if each.row_scores), strict=True)
    scores = [replace(own[0], response=np.mean([each.response for each in own], axis=0)) for own in by_arm]
    return RowGains(scores, np.mean([each.noise() for each in splits if each.noise], axis=0))


def _learned_scores(estimation: Estimation) -> Work[RowGains]:
    """Learn the interactive model's scores on the first split, for a fit that has no doubly robust ones."""
    sample, spec = estimation.sample, estimation.spec
    if len(sample.treatments) == 1:
        job = EffectLearning.after(estimation, spec.outcome_learner, held_out=True)
        yield from job.learn_for_score()
        _check_overlap(job.weighting, job.sample, job.known)
        return _mean_gains([job.doubly_robust()])
    spec = replace(spec, model=Interactive().for_sample(sample))
    interactive = yield from fit_nuisances(sample, spec, estimation.splits[:1])
    _check_overlap(interactive.model, sample, interactive.fitted[0])
    return (yield from effect_scores(interactive))


def _check_overlap(model: Model, sample: Sample, fitted: Fitted) -> None:
    try:
        model.check_fit(sample, [fitted])
    except NotEstimableError:
        raise NotEstimableError(
            f"Overlap fails for '{sample.treatments[0].source}': many rows have hardly any counterparts in another "
            "arm, so the data cannot say whether to treat them. Keep only rows that could have gone either way."
        ) from None
