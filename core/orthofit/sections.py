"""The sections that a result falls into, and how each is made. The page, the command and the report all read these."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from orthofit.data.column import Column
from orthofit.data.preparing import MISSING_LEVEL, keeping_present
from orthofit.engine.estimation import Estimation
from orthofit.errors import NotEstimableError
from orthofit.inference.estimates import Estimates
from orthofit.models import import_from_each_folder
from orthofit.options import options_of
from orthofit.postestimation import varying
from orthofit.postestimation.baselines import baselines
from orthofit.postestimation.gap import Gap, gap, has_gap
from orthofit.postestimation.placebo import placebo
from orthofit.postestimation.policy import Policy
from orthofit.postestimation.policy_scores import has_arms
from orthofit.postestimation.residuals import thinned
from orthofit.postestimation.row_effects import Heterogeneity, compare_methods
from orthofit.postestimation.sensitivity import benchmarks, bias_model, has_bounds
from orthofit.postestimation.stability import stability
from orthofit.postestimation.study_fit import StudyFit
from orthofit.report import design, folds, heterogeneity, learning, residuals, robustness
from orthofit.report.estimate import estimate_exhibit
from orthofit.report.exhibit import Exhibit
from orthofit.report.gap import gap_exhibit
from orthofit.report.outcomes import outcomes_exhibit
from orthofit.report.policy import policy_exhibit
from orthofit.report.presentation import PRESENTATIONS, Presentation, presentation
from orthofit.report.refits import placebo_exhibit, stability_exhibit
from orthofit.report.section import Section
from orthofit.spec.settings import FollowUps
from orthofit.spec.specification import Specification
from orthofit.work import Work, complete

import_from_each_folder("exhibits")

_MOST_NUMERIC_LEVELS = 10


def modifier(result: StudyFit, name: str, as_groups: bool | None = False) -> Column:
    """A column that effects may vary with, in the rows analysed. With None, one with few values becomes groups."""
    assert result.sample.table is not None
    own = result.sample.table.column(name)
    if as_groups is None:
        as_groups = own.kind == "category" or len(np.unique(thinned(own.values[~own.missing]))) <= _MOST_NUMERIC_LEVELS
    return varying.named_column(result, name, as_groups)


def _has_gap(result: StudyFit) -> bool:
    return has_gap(result, complete(result.cached(baselines)), result.focus)


def _accounted(result: StudyFit, focus: int) -> Work[Gap]:
    return gap(result, (yield from result.cached(baselines)), focus)


def _gap(result: StudyFit, focus: int) -> Work[Exhibit]:
    return gap_exhibit(result, (yield from result.cached(_accounted, focus)), result.labels, focus)


def _varying(
    result: StudyFit, columns: list[Column], show: Callable[[StudyFit], Exhibit], as_peers: bool = True
) -> Work[Exhibit]:
    """Any new fit is made here, where the page's workers can share it. The follow-up itself then finds it ready."""
    fit, added = yield from varying.adjusted_for(result, columns, as_peers)
    return heterogeneity.with_added_controls(show(fit), result, fit, added, result.focus)


def _subgroups(result: StudyFit, _: int) -> Work[Exhibit]:
    groups = modifier(result, result.spec.value("subgroups"), None)
    quantiles = None if groups.kind == "category" else result.spec.follow_ups.quantiles

    def show(fit: StudyFit) -> Exhibit:
        return heterogeneity.groups_exhibit(
            fit, complete(varying.gate(result, groups, quantiles, result.chosen_place()))
        )

    try:
        return (yield from _varying(result, [groups], show))
    except NotEstimableError as refusal:
        if f"'{MISSING_LEVEL}'" not in str(refusal):
            raise
        # The rows with no value are no level of the column, so they cannot be merged with another.
        fix = keeping_present(result.spec.value("subgroups"))
        raise NotEstimableError(f"{refusal} Rows with no value can be filtered out.", [fix, *refusal.fixes]) from None


def _linear(result: StudyFit, _: int) -> Work[Exhibit]:
    columns = [modifier(result, name) for name in result.spec.follow_ups.modifiers]
    return _varying(
        result,
        columns,
        lambda fit: heterogeneity.linear_exhibit(fit, complete(varying.blp(result, columns, result.chosen_place()))),
    )


def _curve(result: StudyFit, _: int) -> Work[Exhibit]:
    column = modifier(result, result.spec.value("curve"))
    return _varying(
        result,
        [column],
        lambda fit: heterogeneity.curve_exhibit(
            fit, complete(varying.effect_curve(result, column, result.chosen_place()))
        ),
    )


def row_effects(result: StudyFit) -> Work[Heterogeneity]:
    return replace((yield from result.cached(compare_methods)), estimation=result)


def _row_effects(result: StudyFit, _: int) -> Work[Exhibit]:
    return heterogeneity.row_effects_exhibit((yield from row_effects(result)))


def policy(result: StudyFit) -> Work[Policy]:
    """The rule for whom to treat that the specification asks for."""
    return varying.policy(result, _rule_columns(result), result.spec.follow_ups)


def _rule_columns(result: StudyFit) -> list[Column]:
    return [varying.named_column(result, name, None) for name in dict.fromkeys(result.spec.follow_ups.policy)]


def _policy(result: StudyFit, _: int) -> Work[Exhibit]:
    found = yield from policy(result)
    return (yield from _varying(result, _rule_columns(result), lambda fit: policy_exhibit(fit, found), as_peers=False))


def _sensitivity(result: StudyFit, focus: int) -> Work[Exhibit]:
    found = []
    for name in result.spec.follow_ups.benchmarks:
        assert result.sample.table is not None
        source = result.sample.table.column(name).name
        (each,) = yield from result.cached(benchmarks, ((source,),), focus)
        found.append(replace(each, name=result.labels.get(source, source)))
    bias = bias_model(result, focus)
    return robustness.sensitivity_exhibit(bias, bias.bounds(result.spec.follow_ups), found)


def _refitted(
    refit: Callable[[Estimation], Work[dict[str, Estimates]]],
    show: Callable[[Estimation, dict[str, Estimates], int], Exhibit],
    result: StudyFit,
    focus: int,
) -> Work[Exhibit]:
    found = yield from result.cached(refit)
    return show(result, {name: replace(each, level=result.spec.inference.level) for name, each in found.items()}, focus)


_ESTIMATES, _LEARNING, _CHECKS, _WHO = "Estimates", "Learners and folds", "Diagnostics", "Who is affected most"
_stability = partial(_refitted, stability, stability_exhibit)
_placebo = partial(_refitted, placebo, placebo_exhibit)

_SHARED = {
    "estimate": Section(_ESTIMATES, "Estimate", lambda fit, _: estimate_exhibit(fit, fit.baselines())),
    "gap": Section(_ESTIMATES, "Why the estimates differ", _gap, _has_gap),
    "outcomes": Section(
        _ESTIMATES,
        "All outcomes",
        lambda fit, _: outcomes_exhibit(fit.outcome_family, fit),
        lambda fit: fit.outcomes,
        options=("focus_outcome",),
    ),
    "instrument": Section(
        _ESTIMATES, "Instrument", lambda fit, _: design.instrument_exhibit(fit), lambda fit: fit.sample.instruments
    ),
    "repeats": Section(_ESTIMATES, "Repeated splits", learning.repeats_exhibit, lambda fit: len(fit.splits) > 1),
    "residuals": Section(_ESTIMATES, "Residuals", residuals.residuals_exhibit),
    "folds": Section(
        _LEARNING,
        "Folds",
        lambda fit, _: folds.folds_exhibit(fit),
        lambda fit: fit.model.cross_fitted and fit.nuisances,
    ),
    "learners": Section(_LEARNING, "Learners", learning.learners_exhibit, lambda fit: fit.nuisances),
    "overlap": Section(_CHECKS, "Overlap", lambda fit, _: design.overlap_exhibit(fit), lambda fit: fit.two_arms),
    "balance": Section(_CHECKS, "Balance", design.balance_exhibit, lambda fit: fit.sample.controls),
    "influence": Section(_CHECKS, "Influential rows", residuals.influence_exhibit),
    "stability": Section(_CHECKS, "Stability", _stability, options=("stability",), optional=True),
    "placebo": Section(_CHECKS, "Placebo", _placebo, options=("placebo",), optional=True),
    "subgroups": Section(_WHO, "Subgroup effects", _subgroups, options=("subgroups", "quantiles"), optional=True),
    "linear": Section(_WHO, "Best linear predictor", _linear, options=("modifiers",), optional=True),
    "curve": Section(_WHO, "Effect curve", _curve, options=("curve",), optional=True),
    "row_effects": Section(_WHO, "Effects row by row", _row_effects, options=("row_effects",), optional=True),
    "policy": Section(
        _WHO,
        "Whom to treat",
        _policy,
        # Someone who asks for a rule that cannot be had is told why.
        lambda fit: has_arms(fit.sample) or fit.spec.follow_ups.policy,
        options=("policy", "policy_depth", "cost", "lower_is_better"),
        optional=True,
    ),
    "sensitivity": Section(
        "Sensitivity",
        "Hidden confounding",
        _sensitivity,
        has_bounds,
        options=robustness.OPTIONS,
    ),
}


_IF_LISTED = ("gap", "residuals", "overlap")
"""The shared sections that a model has only if its `Presentation.diagnostics` lists them."""


def all_sections() -> Mapping[str, Section]:
    """Every section of every model, by its key."""
    return _in_order(PRESENTATIONS.values())


def _in_order(kinds: Iterable[type[Presentation[Any]]]) -> dict[str, Section]:
    """By chapter; within each, the estimates, then the models' own sections, then the shared ones."""
    own = {key: each for kind in kinds for key, each in kind.sections.items()}
    every = {key: _SHARED[key] for key in ("outcomes", "estimate")} | own | _SHARED
    chapters = [each.chapter for each in (*_SHARED.values(), *own.values())]
    return dict(sorted(every.items(), key=lambda item: chapters.index(item[1].chapter)))


def suited_sections(result: StudyFit) -> dict[str, Section]:
    """The sections that this fit has or can be asked for, in the order in which they are shown."""
    own = presentation(result)
    lacking = set(_IF_LISTED) - set(own.diagnostics)
    return {key: each for key, each in _in_order([type(own)]).items() if key not in lacking and each.suits(result)}


def sections_of(result: StudyFit) -> list[str]:
    """Those that suit the model, and the follow-ups that the specification asks for."""
    return [key for key, each in suited_sections(result).items() if not each.optional or each.asked_for(result.spec)]


def exhibit(result: StudyFit, key: str) -> Work[Exhibit]:
    """Most sections are ready at once; those that refit yield their tasks."""
    made = all_sections()[key].make(result, result.focus)
    return made if isinstance(made, Exhibit) else (yield from made)


def asked_exhibits(result: StudyFit, also: tuple[str, ...] = ()) -> Work[dict[str, Exhibit]]:
    """The model's own sections, the follow-ups that the specification asks for, and any further ones named."""
    exhibits = {}
    for key in sections_of(result):
        if key in also or key in presentation(result).sections or all_sections()[key].asked_for(result.spec):
            exhibits[key] = yield from exhibit(result, key)
    return exhibits


def follow_ups_asked(spec: Specification) -> dict[str, list[str]]:
    """The sections of the follow-ups that a specification asks for, each with the options that ask for it."""
    asking = {name for name, option in options_of(FollowUps).items() if option.follow_up and spec.is_set(name)}
    found = {key: [name for name in each.options if name in asking] for key, each in all_sections().items()}
    return {key: names for key, names in found.items() if names}


def asked_follow_ups(result: StudyFit) -> Work[list[Exhibit]]:
    """The exhibits of those follow-ups alone."""
    exhibits = []
    for key in follow_ups_asked(result.spec):
        if all_sections()[key].suits(result):
            exhibits.append((yield from exhibit(result, key)))
    return exhibits
