"""The findings and the table of a whole fit, whether it has one outcome or several."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from orthofit.checks.findings import fit_findings
from orthofit.checks.sample_findings import sample_findings
from orthofit.errors import Finding
from orthofit.postestimation.study_fit import StudyFit
from orthofit.recognition.proposal import ADOPTED
from orthofit.render.table import Table
from orthofit.report.estimate import estimate_table
from orthofit.report.outcomes import outcomes_table
from orthofit.report.presentation import presentation


def main_table(fit: StudyFit) -> Table:
    """The table of every estimate, before it is put in any format."""
    return outcomes_table(fit.outcome_family) if fit.outcomes else estimate_table(fit)


def findings_of(fit: StudyFit) -> tuple[Finding, ...]:
    """The concerns that did not stop the estimate. They are worked out once."""
    if Finding not in fit.cache:
        fit.cache[Finding] = tuple(_findings(fit))
    return fit.cache[Finding]


def adoptions_of(fit: StudyFit) -> tuple[Finding, ...]:
    """The notes on what was read from the data, which stand above a result."""
    return tuple(each for each in findings_of(fit) if each.code == ADOPTED)


def concerns_of(fit: StudyFit) -> tuple[Finding, ...]:
    """The other findings, which stand under it."""
    return tuple(each for each in findings_of(fit) if each.code != ADOPTED)


def _findings(fit: StudyFit) -> Iterator[Finding]:
    if not fit.outcomes:
        yield from sample_findings(fit.sample)
    if fit.replay and not fit.replay.reproduced:
        advice = "If the data and settings are the same, the changelog says what has changed since that release."
        yield Finding("not_reproduced", "warning", fit.replay.message, advice)
    if fit.outcomes:
        yield from _findings_of_all(fit.by_outcome)
    else:
        own = presentation(fit)
        yield from fit_findings(fit, own.checks, own.findings())


def _findings_of_all(fits: Sequence[StudyFit]) -> Iterator[Finding]:
    """Yield each finding once, saying which outcomes it is about unless that is all of them."""
    about: dict[str, tuple[Finding, list[str]]] = {}
    for fit in fits:
        for finding in findings_of(fit):
            about.setdefault(finding.message, (finding, []))[1].append(fit.sample.outcome.name)
    for finding, names in about.values():
        start = f"For {', '.join(names)}: " if len(names) < len(fits) else ""
        yield replace(finding, message=start + finding.message, discreet=finding.discreet and start + finding.discreet)
