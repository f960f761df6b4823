"""The charts that `DMLResult.plot` draws: the estimates, and every section of the result that has a chart."""

from contextlib import suppress

from orthofit.errors import OrthofitError, SettingError, quoted
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render.chart import Chart
from orthofit.report.estimate import forest_chart
from orthofit.report.outcomes import outcomes_chart
from orthofit.sections import exhibit, sections_of, suited_sections
from orthofit.work import complete

_ON_REQUEST = ("residuals", "influence", "learners", "repeats", "overlap", "balance", "sensitivity")
"""These are tried even for a fit whose report leaves them out. One that does not apply says why."""

_REFITS = ("stability", "placebo", "row_effects")
"""These need no column to be named, so asking for the chart is enough."""


def chart_of(fit: StudyFit, kind: str, place: int) -> Chart:
    """The first chart of a section, about the parameter at that place."""
    if kind == "forest":
        return outcomes_chart(fit.outcome_family) if fit.outcomes else forest_chart(fit)
    if kind == "baselines":
        return forest_chart(fit, fit.baselines())
    if kind in (*_ON_REQUEST, *_offered(fit)) and (charts := complete(exhibit(fit, kind, place)).charts):
        return charts[0]
    if kind == "learners":  # With one learner, the comparison of learners is the estimate itself.
        return forest_chart(fit)
    kinds = chart_kinds(fit)
    raise SettingError(f"This result has no chart of the kind {kind!r}. Its kinds are {quoted(kinds, len(kinds))}.")


def chart_kinds(fit: StudyFit) -> list[str]:
    """The kinds of chart that this fit has. Those in `_REFITS` are slow, so they are listed without being made."""
    kinds = ["forest", "baselines"]
    for key in _offered(fit):
        with suppress(OrthofitError):
            if key in _REFITS or complete(exhibit(fit, key)).charts:
                kinds.append(key)
    return kinds


def _offered(fit: StudyFit) -> list[str]:
    keys = (*sections_of(fit), *_REFITS)
    return [key for key in suited_sections(fit) if key in keys]
