"""The topics that a study's results fall into, and how each is made."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from orthofit.analysis.running import label_of
from orthofit.analysis.specification import Analysis
from orthofit.analysis.study import Study
from orthofit.diagnostics import refits
from orthofit.diagnostics.overlap import has_arms
from orthofit.diagnostics.residuals import thinned
from orthofit.diagnostics.sensitivity import benchmarks
from orthofit.engine.estimation import Estimation
from orthofit.heterogeneity.comparison import Heterogeneity, compare_methods
from orthofit.inference.estimates import Estimates
from orthofit.report import design, heterogeneity, learning, residuals, robustness
from orthofit.report.estimate import estimate_exhibit
from orthofit.report.exhibit import Exhibit
from orthofit.work import Work

_MOST_NUMERIC_LEVELS = 10


@dataclass(frozen=True)
class Topic:
    section: str
    make: Callable[[Study], Exhibit | Work[Exhibit]]
    suits: Callable[[Study], object] = lambda _: True
    options: tuple[str, ...] = ()
    """The options that ask for it."""
    optional: bool = False
    """Whether it is made only when asked for."""

    def asked_for(self, analysis: Analysis) -> bool:
        return any(getattr(analysis, name) != getattr(Analysis, name) for name in self.options)


def _subgroups(study: Study) -> Exhibit:
    name = str(study.analysis.subgroups)
    column = study.table.column(name)
    many = column.kind != "category" and len(np.unique(thinned(column.values[~column.missing]))) > _MOST_NUMERIC_LEVELS
    groups = study.column(name, as_groups=not many)
    found = study.result.gate(groups, study.analysis.quantiles if many else None, study.focus)
    return heterogeneity.groups_exhibit(study.estimation, found)


def _linear(study: Study) -> Exhibit:
    columns = [study.column(name) for name in study.analysis.modifiers]
    return heterogeneity.linear_exhibit(study.estimation, study.result.blp(columns, study.focus))


def _curve(study: Study) -> Exhibit:
    found = study.result.effect_curve(study.column(str(study.analysis.curve)), study.focus)
    return heterogeneity.curve_exhibit(study.estimation, found)


def row_effects(study: Study) -> Work[Heterogeneity]:
    found = yield from study.remembered("row_effects", lambda: compare_methods(study.fit))
    return replace(found, estimation=study.estimation)


def _row_effects(study: Study) -> Work[Exhibit]:
    return heterogeneity.row_effects_exhibit((yield from row_effects(study)))


def _sensitivity(study: Study) -> Work[Exhibit]:
    assert study.sensitivity is not None
    found = []
    for name in study.analysis.benchmarks:
        source = study.table.column(name).name
        (each,) = yield from study.remembered(
            ("benchmark", source, study.focus, study.fit.model), partial(benchmarks, study.fit, [[source]], study.focus)
        )
        found.append(replace(each, name=label_of(study.labels, source)))
    return robustness.sensitivity_exhibit(study.bias, study.sensitivity, found)


def _refitted(
    refit: Callable[[Estimation], Work[dict[str, Estimates]]],
    show: Callable[[Estimation, dict[str, Estimates], int], Exhibit],
    study: Study,
) -> Work[Exhibit]:
    how = study.analysis
    found = yield from study.remembered((refit, how.vcov, how.lags), lambda: refit(study.fit))
    return show(study.estimation, {name: replace(each, level=how.level) for name, each in found.items()}, study.focus)


TOPICS = {
    "estimate": Topic("Estimates", lambda study: estimate_exhibit(study.estimation, study.baselines)),
    "residuals": Topic("Estimates", lambda study: residuals.residuals_exhibit(study.estimation, study.focus)),
    "repeats": Topic(
        "Estimates",
        lambda study: learning.repeats_exhibit(study.estimation, study.focus),
        lambda study: len(study.fit.splits) > 1,
    ),
    "instrument": Topic(
        "Estimates",
        lambda study: design.instrument_exhibit(study.estimation),
        lambda study: study.fit.model.instrumented,
    ),
    "learners": Topic("Learners and folds", lambda study: learning.learners_exhibit(study.estimation, study.focus)),
    "folds": Topic(
        "Learners and folds",
        lambda study: learning.folds_exhibit(study.estimation),
        lambda study: study.fit.settings.cross_fit,
    ),
    "overlap": Topic(
        "Diagnostics", lambda study: design.overlap_exhibit(study.estimation), lambda study: has_arms(study.fit)
    ),
    "balance": Topic(
        "Diagnostics",
        lambda study: design.balance_exhibit(study.estimation, study.focus),
        lambda study: study.fit.sample.controls,
    ),
    "influence": Topic(
        "Diagnostics", lambda study: residuals.influence_exhibit(study.estimation, study.focus, study.row_numbers)
    ),
    "stability": Topic(
        "Diagnostics",
        partial(_refitted, refits.stability, robustness.stability_exhibit),
        options=("stability",),
        optional=True,
    ),
    "placebo": Topic(
        "Diagnostics",
        partial(_refitted, refits.placebo, robustness.placebo_exhibit),
        options=("placebo",),
        optional=True,
    ),
    "subgroups": Topic("Who is affected most", _subgroups, options=("subgroups",), optional=True),
    "linear": Topic("Who is affected most", _linear, options=("modifiers",), optional=True),
    "curve": Topic("Who is affected most", _curve, options=("curve",), optional=True),
    "row_effects": Topic("Who is affected most", _row_effects, options=("row_effects",), optional=True),
    "sensitivity": Topic(
        "Sensitivity",
        _sensitivity,
        lambda study: not study.fit.model.instrumented,
        ("cf_y", "cf_d", "rho", "null", "benchmarks"),
    ),
}


def topics_of(study: Study) -> list[str]:
    """Those that suit the model, and the follow-ups that the analysis asks for."""
    return [
        key
        for key, topic in TOPICS.items()
        if topic.suits(study) and (not topic.optional or topic.asked_for(study.analysis))
    ]


def exhibit(study: Study, key: str) -> Work[Exhibit]:
    """Most topics are ready at once; those that refit yield their tasks."""
    made = TOPICS[key].make(study)
    return made if isinstance(made, Exhibit) else (yield from made)
