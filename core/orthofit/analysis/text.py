"""A result in words and tables, as the command and an exported script print it."""

from orthofit.errors import where_explained
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render.formats import TABLE_FORMATS
from orthofit.report import prose
from orthofit.report.exhibit import Exhibit
from orthofit.report.outcomes import focus_text, outcomes_reading
from orthofit.report.over_time import past_text
from orthofit.report.robustness import stated_robustness
from orthofit.report.whole import findings_of, main_table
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
    """In any format but text, only the tables."""
    render = TABLE_FORMATS[form].render
    parts = [render(main_table(result))]
    if form == "text":
        parts = [
            *(line for each in result.by_outcome for line in (past_text(each.sample), *prose.headlines(each))),
            *parts,
        ]
        parts += [outcomes_reading(result.outcome_family), focus_text(result)] if result.outcomes else []
        parts += [prose.baselines_text(result, result.baselines()), prose.assumption(result)]
        if "sensitivity" not in exhibits:
            parts.append(stated_robustness(result))
        parts += [result.replay.message] if result.replay and result.replay.reproduced else []
        parts += [*(finding.headed for finding in findings_of(result)), where_explained(findings_of(result))]
    for each in (each for key, each in exhibits.items() if key != "outcomes"):  # That table is the first.
        parts += [f"{each.title}. {each.reading}"] if form == "text" else []
        parts += map(render, (*each.tables, *each.row_tables))
    return "\n\n".join(part.rstrip("\n") for part in parts if part)
