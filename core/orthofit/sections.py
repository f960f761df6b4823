"""The sections that a result falls into, and how each is made. The page, the command and the report all read these."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from orthofit.checks.groups import SmallGroupsError
from orthofit.data.preparing import MISSING_LEVEL, keeping_present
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
from orthofit.postestimation.sensitivity import benchmark, has_bounds
from orthofit.postestimation.stability import stability
from orthofit.postestimation.study_fit import StudyFit
from orthofit.postestimation.subgroups import Varying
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

Found = TypeVar("Found", bound=Varying | Policy)

_MOST_NUMERIC_LEVELS = 10
"""A numeric column with more values than this is cut at its quantiles to make subgroups."""


def _has_gap(fit: StudyFit) -> bool:
    return has_gap(fit, complete(fit.cached(baselines)), fit.focus)


def _decomposed_gap(fit: StudyFit, place: int) -> Work[Gap]:
    return gap(fit, (yield from fit.cached(baselines)), place)


def _gap(fit: StudyFit, place: int) -> Work[Exhibit]:
    return gap_exhibit(fit, (yield from fit.cached(_decomposed_gap, place)), fit.labels, place)


def _shown(
    fit: StudyFit, follow_up: varying.Answer[Found], show: Callable[[StudyFit, Found], Exhibit]
) -> Work[Exhibit]:
    """The exhibit of a follow-up that takes columns. It says so if they had to be adjusted for in a new fit."""
    found, refit = yield from follow_up
    return heterogeneity.with_added_controls(show(refit, found), fit, refit, found.added_controls)


def _subgroups(fit: StudyFit, _: int) -> Work[Exhibit]:
    assert fit.sample.table is not None
    name = fit.spec.value("subgroups")
    own = fit.sample.table.column(name)
    has_levels = own.kind == "category" or len(np.unique(thinned(own.values[~own.missing]))) <= _MOST_NUMERIC_LEVELS
    groups = varying.named_column(fit, name, has_levels)
    quantiles = None if has_levels else fit.spec.follow_ups.quantiles
    try:
        follow_up = varying.gate(fit, groups, quantiles, fit.chosen_place())
    except SmallGroupsError as refusal:
        if MISSING_LEVEL not in refusal.levels:
            raise
        # The rows with no value are no level of the column, so they cannot be merged with another.
        raise NotEstimableError(f"{refusal} Rows with no value can be filtered out.", [keeping_present(name)]) from None
    return _shown(fit, follow_up, heterogeneity.groups_exhibit)


def _linear(fit: StudyFit, _: int) -> Work[Exhibit]:
    columns = [varying.named_column(fit, name) for name in fit.spec.follow_ups.modifiers]
    return _shown(fit, varying.blp(fit, columns, fit.chosen_place()), heterogeneity.linear_exhibit)


def _curve(fit: StudyFit, _: int) -> Work[Exhibit]:
    column = varying.named_column(fit, fit.spec.value("curve"))
    return _shown(fit, varying.effect_curve(fit, column, fit.chosen_place()), heterogeneity.curve_exhibit)


def row_effects(fit: StudyFit) -> Work[Heterogeneity]:
    """Each row's effect by every method, with the fit's present level and labels."""
    return replace((yield from fit.cached(compare_methods)), estimation=fit)


def _row_effects(fit: StudyFit, _: int) -> Work[Exhibit]:
    return heterogeneity.row_effects_exhibit((yield from row_effects(fit)))


def _asked_rule(fit: StudyFit) -> varying.Answer[Policy]:
    columns = [varying.named_column(fit, name, None) for name in dict.fromkeys(fit.spec.follow_ups.policy)]
    return varying.policy(fit, columns, fit.spec.follow_ups)


def policy(fit: StudyFit) -> Work[Policy]:
    """The rule for whom to treat that the specification asks for."""
    return (yield from _asked_rule(fit))[0]


def _sensitivity(fit: StudyFit, place: int) -> Work[Exhibit]:
    found = []
    for name in fit.spec.follow_ups.benchmarks:
        assert fit.sample.table is not None
        source = fit.sample.table.column(name).name
        each = yield from fit.cached(benchmark, (source,), place)
        found.append(replace(each, name=fit.labels.get(source, source)))
    return robustness.sensitivity_exhibit(fit, place, found)


def _refits(fit: StudyFit, refit: Callable[[StudyFit], Work[dict[str, Estimates]]]) -> Work[dict[str, Estimates]]:
    """The cached refits, at the fit's present confidence level."""
    found = yield from fit.cached(refit)
    return {label: replace(each, level=fit.spec.inference.level) for label, each in found.items()}


def _stability(fit: StudyFit, place: int) -> Work[Exhibit]:
    return stability_exhibit(fit, (yield from _refits(fit, stability)), place)


def _placebo(fit: StudyFit, place: int) -> Work[Exhibit]:
    return placebo_exhibit(fit, (yield from _refits(fit, placebo)), place)


_ESTIMATES, _LEARNING, _CHECKS, _WHO = "Estimates", "Learners and folds", "Diagnostics", "Who is affected most"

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
    # These two are not offered where they cannot be had, but someone who asks for one is told why.
    "row_effects": Section(
        _WHO,
        "Effects row by row",
        _row_effects,
        lambda fit: len(fit.sample.treatments) == 1 or fit.spec.follow_ups.row_effects,
        options=("row_effects",),
        optional=True,
    ),
    "policy": Section(
        _WHO,
        "Whom to treat",
        lambda fit, _: _shown(fit, _asked_rule(fit), policy_exhibit),
        lambda fit: has_arms(fit.sample) or fit.spec.follow_ups.policy,
        options=("policy", "policy_depth", "cost", "lower_is_better"),
        optional=True,
    ),
    "sensitivity": Section("Sensitivity", "Hidden confounding", _sensitivity, has_bounds, options=robustness.OPTIONS),
}


_IF_LISTED = ("gap", "residuals", "overlap")
"""The shared sections that a model has only if its `Presentation.diagnostics` lists them."""


def all_sections() -> Mapping[str, Section]:
    """Every section of every model, by its key."""
    return _in_order(PRESENTATIONS.values())


def _in_order(kinds: Iterable[type[Presentation[Any]]]) -> dict[str, Section]:
    """The sections by chapter. Within each come the estimates, then the models' own sections, then the shared ones."""
    own = {key: each for kind in kinds for key, each in kind.sections.items()}
    every = {key: _SHARED[key] for key in ("outcomes", "estimate")} | own | _SHARED
    chapters = [each.chapter for each in (*_SHARED.values(), *own.values())]
    return dict(sorted(every.items(), key=lambda item: chapters.index(item[1].chapter)))


def suited_sections(fit: StudyFit) -> dict[str, Section]:
    """The sections that this fit has or can be asked for, in the order in which they are shown."""
    own = presentation(fit)
    lacking = set(_IF_LISTED) - set(own.diagnostics)
    return {key: each for key, each in _in_order([type(own)]).items() if key not in lacking and each.suits(fit)}


def sections_of(fit: StudyFit) -> list[str]:
    """The keys of a report's sections: all that suit the fit, less the optional ones that were not asked for."""
    return [key for key, each in suited_sections(fit).items() if not each.optional or each.asked_for(fit.spec)]


def exhibit(fit: StudyFit, key: str, place: int | None = None) -> Work[Exhibit]:
    """Make a section about one parameter, by default the one in focus. A section that fits again yields its tasks."""
    made = all_sections()[key].make(fit, fit.place_of(place))
    return made if isinstance(made, Exhibit) else (yield from made)


def asked_exhibits(fit: StudyFit, also: tuple[str, ...] = ()) -> Work[dict[str, Exhibit]]:
    """The model's own sections, the follow-ups that the specification asks for, and any further ones named."""
    exhibits = {}
    for key in sections_of(fit):
        is_own = key in presentation(fit).sections and all_sections()[key].printed
        if key in also or is_own or all_sections()[key].asked_for(fit.spec):
            exhibits[key] = yield from exhibit(fit, key)
    return exhibits


def follow_ups_asked(spec: Specification) -> dict[str, list[str]]:
    """The sections of the follow-ups that a specification asks for, each with the options that ask for it."""
    asking = {name for name, option in options_of(FollowUps).items() if option.follow_up and spec.is_set(name)}
    found = {key: [name for name in each.options if name in asking] for key, each in all_sections().items()}
    return {key: names for key, names in found.items() if names}


def asked_follow_ups(fit: StudyFit) -> Work[list[Exhibit]]:
    """The exhibits of the follow-ups that the specification asks for, without the model's own sections."""
    exhibits = []
    for key in follow_ups_asked(fit.spec):
        if all_sections()[key].suits(fit):
            exhibits.append((yield from exhibit(fit, key)))
    return exhibits
