"""A result in words and tables, as the command and an exported script print it."""

from orthofit.errors import where_explained
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render.formats import TABLE_FORMATS
from orthofit.report import prose
from orthofit.report.exhibit import Exhibit
from orthofit.report.outcomes import focus_text, outcomes_reading
from orthofit.report.over_time import past_text
from orthofit.report.robustness import stated_robustness
from orthofit.report.whole import adoptions_of, concerns_of, findings_of, main_table
from orthofit.result import DMLResult, fit_of
from orthofit.sections import asked_exhibits
from orthofit.work import complete


def describe(result: DMLResult) -> str:
    """The headline, table, baselines and findings, then every follow-up that the analysis asks for.

    Parameters
    ----------
    result : DMLResult
        From `run`, or from an estimator.

    Returns
    -------
    str
        What the command prints.
    """
    fit = fit_of(result)
    return printed(fit, complete(asked_exhibits(fit)))


def printed(result: StudyFit, exhibits: dict[str, Exhibit], form: str = "text") -> str:
    """Write out a result and its exhibits. Any format but text gets only the tables."""
    render = TABLE_FORMATS[form].render
    table = render(main_table(result))
    parts = _in_words(result, table, "sensitivity" in exhibits) if form == "text" else [table]
    for key, each in exhibits.items():
        if key == "outcomes":  # Its table is the main one.
            continue
        if form == "text":
            parts.append(f"{each.title}. {each.reading}")
        parts += map(render, (*each.tables, *each.row_tables))
    return "\n\n".join(part.rstrip("\n") for part in parts if part)


def _in_words(result: StudyFit, table: str, bounds_follow: bool) -> list[str]:
    """The headlines, the main table, and the paragraphs that go under it."""
    parts = [*map(str, adoptions_of(result))]
    parts += [line for each in result.by_outcome for line in (past_text(each.sample), *prose.headlines(each))]
    parts.append(table)
    if result.outcomes:
        parts += [outcomes_reading(result.outcome_family), focus_text(result)]
    parts += [prose.baselines_text(result, result.baselines()), prose.assumption(result)]
    if not bounds_follow:
        parts.append(stated_robustness(result))
    if result.replay and result.replay.reproduced:
        parts.append(result.replay.message)
    return [*parts, *(finding.headed for finding in concerns_of(result)), where_explained(findings_of(result))]
