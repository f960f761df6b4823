"""The sections that a result falls into, and how each is made. The page, the command and the report all read these."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from orthofit.data.column import Column
from orthofit.data.preparing import MISSING_LEVEL, keeping_present
from orthofit.engine.estimation import Estimation
from orthofit.errors import NotEstimableError
from orthofit.inference.estimates import Estimates
from orthofit.models import MODELS
from orthofit.postestimation import refits
from orthofit.postestimation.baselines import baselines
from orthofit.postestimation.gap import Gap, gap, has_gap
from orthofit.postestimation.policy import Policy, has_two_arms
from orthofit.postestimation.residuals import thinned
from orthofit.postestimation.row_effects import Heterogeneity, compare_methods
from orthofit.postestimation.sensitivity import benchmarks
from orthofit.report import design, folds, heterogeneity, learning, residuals, robustness
from orthofit.report.estimate import estimate_exhibit
from orthofit.report.exhibit import Exhibit
from orthofit.report.gap import gap_exhibit
from orthofit.report.outcomes import outcomes_exhibit
from orthofit.report.policy import policy_exhibit
from orthofit.report.section import Section
from orthofit.result import DMLResult
from orthofit.work import Work, complete

_MOST_NUMERIC_LEVELS = 10


def modifier(result: DMLResult, name: str, as_groups: bool | None = False) -> Column:
    """A column that effects may vary with, in the rows analysed. With None, one with few values becomes groups."""
    assert result.sample.table is not None
    own = result.sample.table.column(name)
    if as_groups is None:
        as_groups = own.kind == "category" or len(np.unique(thinned(own.values[~own.missing]))) <= _MOST_NUMERIC_LEVELS
    return result.column(name, as_groups)


def _has_gap(result: DMLResult) -> bool:
    return has_gap(result, complete(result.cached(baselines)), result.focus)


def _accounted(result: DMLResult, focus: int) -> Work[Gap]:
    return gap(result, (yield from result.cached(baselines)), focus)


def _gap(result: DMLResult, focus: int) -> Work[Exhibit]:
    return gap_exhibit(result, (yield from result.cached(_accounted, focus)), result.labels, focus)


def _varying(
    result: DMLResult, columns: list[Column], show: Callable[[DMLResult], Exhibit], as_peers: bool = True
) -> Work[Exhibit]:
    """Any new fit is made here, where the page's workers can share it. The follow-up itself then finds it ready."""
    fit, added = yield from result.adjusted_for(columns, as_peers)
    return heterogeneity.with_added_controls(show(fit), result, fit, added, result.focus)


def _subgroups(result: DMLResult, focus: int) -> Work[Exhibit]:
    groups = modifier(result, result.spec.value("subgroups"), None)
    quantiles = None if groups.kind == "category" else result.spec.follow_ups.quantiles

    def show(fit: DMLResult) -> Exhibit:
        return heterogeneity.groups_exhibit(fit, result.gate(groups, quantiles, focus))

    try:
        return (yield from _varying(result, [groups], show))
    except NotEstimableError as refusal:
        if f"'{MISSING_LEVEL}'" not in str(refusal):
            raise
        # The rows with no value are no level of the column, so they cannot be merged with another.
        fix = keeping_present(result.spec.value("subgroups"))
        raise NotEstimableError(f"{refusal} Rows with no value can be filtered out.", [fix, *refusal.fixes]) from None


def _linear(result: DMLResult, focus: int) -> Work[Exhibit]:
    columns = [modifier(result, name) for name in result.spec.follow_ups.modifiers]
    return _varying(result, columns, lambda fit: heterogeneity.linear_exhibit(fit, result.blp(columns, focus)))


def _curve(result: DMLResult, focus: int) -> Work[Exhibit]:
    column = modifier(result, result.spec.value("curve"))
    return _varying(result, [column], lambda fit: heterogeneity.curve_exhibit(fit, result.effect_curve(column, focus)))


def row_effects(result: DMLResult) -> Work[Heterogeneity]:
    return replace((yield from result.cached(compare_methods)), estimation=result)


def _row_effects(result: DMLResult, _: int) -> Work[Exhibit]:
    return heterogeneity.row_effects_exhibit((yield from row_effects(result)))


def policy(result: DMLResult) -> Work[Policy]:
    """The rule for whom to treat that the specification asks for."""
    return result.policy_work(_rule_columns(result), result.spec.follow_ups)


def _rule_columns(result: DMLResult) -> list[Column]:
    return [result.column(name, None) for name in dict.fromkeys(result.spec.follow_ups.policy)]


def _policy(result: DMLResult, _: int) -> Work[Exhibit]:
    found = yield from policy(result)
    return (yield from _varying(result, _rule_columns(result), lambda fit: policy_exhibit(fit, found), as_peers=False))


def _sensitivity(result: DMLResult, focus: int) -> Work[Exhibit]:
    assert result.sample.table is not None
    found = []
    for name in result.spec.follow_ups.benchmarks:
        source = result.sample.table.column(name).name
        (each,) = yield from result.cached(benchmarks, ((source,),), focus)
        found.append(replace(each, name=result.labels.get(source, source)))
    return robustness.sensitivity_exhibit(result.bias, result.bias.bounds(result.spec.follow_ups), found)


def _refitted(
    refit: Callable[[Estimation], Work[dict[str, Estimates]]],
    show: Callable[[Estimation, dict[str, Estimates], int], Exhibit],
    result: DMLResult,
    focus: int,
) -> Work[Exhibit]:
    found = yield from result.cached(refit)
    return show(result, {name: replace(each, level=result.ci_level) for name, each in found.items()}, focus)


_ESTIMATES, _LEARNING, _CHECKS, _WHO = "Estimates", "Learners and folds", "Diagnostics", "Who is affected most"
_stability = partial(_refitted, refits.stability, robustness.stability_exhibit)
_placebo = partial(_refitted, refits.placebo, robustness.placebo_exhibit)

_SHARED = {
    "estimate": Section(_ESTIMATES, "Estimate", lambda fit, _: estimate_exhibit(fit, fit.baselines())),
    "gap": Section(_ESTIMATES, "Why the estimates differ", _gap, _has_gap),
    "outcomes": Section(
        _ESTIMATES,
        "All outcomes",
        lambda fit, _: outcomes_exhibit(fit.outcome_family, fit),
        lambda fit: fit.has_several_outcomes,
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
        lambda fit: has_two_arms(fit.sample) or fit.spec.follow_ups.policy,
        options=("policy", "policy_depth", "cost", "lower_is_better"),
        optional=True,
    ),
    "sensitivity": Section(
        "Sensitivity", "Hidden confounding", _sensitivity, options=("cf_y", "cf_d", "rho", "null", "benchmarks")
    ),
}


def _where(key: str, section: Section, own: bool) -> Section:
    """A model's own section suits only models that have it, and a shared one those that do not omit it."""

    def needs(result: DMLResult) -> object:
        return (key in result.model.sections if own else key not in result.model.omits) and section.needs(result)

    return replace(section, needs=needs)


def _in_order() -> dict[str, Section]:
    """By chapter; within each, the estimates, then the models' own sections, then the shared ones."""
    kinds = [*MODELS.values()]
    kinds += [variant for kind in kinds for variant in kind.__subclasses__()]
    own = {key: _where(key, each, True) for kind in kinds for key, each in kind.sections.items()}
    first = {key: _SHARED[key] for key in ("outcomes", "estimate")}
    every = first | own | {key: _where(key, each, False) for key, each in _SHARED.items()}
    chapters = [each.chapter for each in (*_SHARED.values(), *own.values())]
    return dict(sorted(every.items(), key=lambda item: chapters.index(item[1].chapter)))


SECTIONS = _in_order()


def sections_of(result: DMLResult) -> list[str]:
    """Those that suit the model, and the follow-ups that the specification asks for."""
    suited = {key: each for key, each in SECTIONS.items() if each.suits(result)}
    return [key for key, each in suited.items() if not each.optional or each.asked_for(result.spec)]


def exhibit(result: DMLResult, key: str) -> Work[Exhibit]:
    """Most sections are ready at once; those that refit yield their tasks."""
    made = SECTIONS[key].make(result, result.focus)
    return made if isinstance(made, Exhibit) else (yield from made)


def asked_exhibits(result: DMLResult, also: tuple[str, ...] = ()) -> Work[dict[str, Exhibit]]:
    """The model's own sections, the follow-ups that the specification asks for, and any further ones named."""
    exhibits = {}
    for key in sections_of(result):
        if key in also or key in result.model.sections or SECTIONS[key].asked_for(result.spec):
            exhibits[key] = yield from exhibit(result, key)
    return exhibits
