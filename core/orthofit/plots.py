"""The charts that `DMLResult.plot` draws: the estimates, and every section of the result that has a chart."""

from contextlib import suppress

from orthofit.errors import OrthofitError, SettingError, quoted
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render.chart import Chart
from orthofit.report.estimate import forest_chart
from orthofit.report.exhibit import Exhibit
from orthofit.report.outcomes import outcomes_chart
from orthofit.report.section import Section
from orthofit.sections import all_sections, sections_of, suited_sections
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
    sections = {key: all_sections()[key] for key in _ON_REQUEST} | _offered(fit)
    if kind in sections and (charts := _charts(fit, sections[kind], place)):
        return charts[0]
    if kind == "learners":  # With one learner, the comparison of learners is the estimate itself.
        return forest_chart(fit)
    kinds = chart_kinds(fit)
    raise SettingError(f"This result has no chart of the kind {kind!r}. Its kinds are {quoted(kinds, len(kinds))}.")


def chart_kinds(fit: StudyFit) -> list[str]:
    """Sections that fit again are listed without being made."""
    kinds = ["forest", "baselines"]
    for key, section in _offered(fit).items():
        with suppress(OrthofitError):
            if section.optional or _charts(fit, section, fit.focus):
                kinds.append(key)
    return kinds


def _offered(fit: StudyFit) -> dict[str, Section]:
    keys = (*sections_of(fit), *_REFITS)
    return {key: each for key, each in suited_sections(fit).items() if key in keys}


def _charts(fit: StudyFit, section: Section, place: int) -> tuple[Chart, ...]:
    made = section.make(fit, place)
    return (made if isinstance(made, Exhibit) else complete(made)).charts
