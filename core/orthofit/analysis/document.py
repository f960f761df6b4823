"""The report: a result as one document."""

import io
import zipfile
from dataclasses import replace
from itertools import groupby

from orthofit.analysis.discretion import Discretion
from orthofit.errors import OrthofitError, where_explained
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render.document import Block, Bullets, Document, Heading, Paragraph, References
from orthofit.render.formats import DOCUMENT_FORMATS
from orthofit.report import outcomes, policy, prose
from orthofit.report.estimate import descriptives_table, ledger_table
from orthofit.report.over_time import time_text
from orthofit.report.references import cited_in
from orthofit.report.robustness import stated_robustness
from orthofit.report.whole import adoptions_of, concerns_of, findings_of
from orthofit.sections import all_sections, exhibit, sections_of
from orthofit.work import Work


def report_of(result: StudyFit, row_level: bool = False) -> Work[Document]:
    """Write the report. Unless `row_level`, it shows no single row, and no level that fewer than five people have."""
    report = yield from _report(result, row_level)
    return report if row_level else Discretion(result)(report)


def _report(result: StudyFit, row_level: bool) -> Work[Document]:
    sample, robustness = result.sample, stated_robustness(result)
    findings = (
        each if row_level else replace(each, message=each.discreet or each.message) for each in concerns_of(result)
    )
    blocks: list[Block] = [
        Heading("Question and answer"),
        Paragraph(prose.question(result)),
        *(Paragraph(str(each)) for each in adoptions_of(result)),
        *([Paragraph(time_text(sample))] if sample.time else []),
        *(Paragraph(sentence, lead=True) for each in result.by_outcome for sentence in prose.headlines(each)),
        *([Paragraph(outcomes.outcomes_reading(result.outcome_family))] if result.outcomes else []),
        Paragraph(prose.assumption(result)),
        *([Paragraph(robustness)] if robustness else []),
        Heading("Findings"),
        Bullets(tuple(map(str, findings)) or ("The automatic checks raised no concern.",)),
        *([Paragraph(where_explained(findings_of(result)))] if findings_of(result) else []),
        Heading("Sample"),
        Bullets(sample.steps),
        ledger_table(sample),
        descriptives_table(sample),
    ]
    for section, keys in groupby(sections_of(result), lambda key: all_sections()[key].chapter):
        blocks.append(Heading(section))
        for key in keys:
            blocks += yield from _section_blocks(result, key, row_level)
    methods = prose.methods_paragraph(result)
    if robustness:
        methods += " Bounds on hidden confounding follow Chernozhukov et al. (2022)."
    if "gap" in sections_of(result):
        methods += " The gap from OLS is taken apart as in Gelbach (2016)."
    if "row_effects" in sections_of(result):
        methods += " Effects row by row follow Künzel et al. (2019), Nie and Wager (2021) and Athey et al. (2019)."
    further = {"outcomes": outcomes.method_text(result.outcome_family), "policy": policy.METHOD}
    methods = " ".join([methods, *(each for key, each in further.items() if key in sections_of(result))])
    blocks += [Heading("Methods"), Paragraph(methods), Heading("References"), References(cited_in(methods))]
    names = ", ".join(each.sample.outcome.name for each in result.by_outcome)
    title = f"The effect of {sample.listed('treatment')} on {names}"
    return Document(title, tuple(blocks), "An Orthofit analysis" + (f" of {sample.table.name}" if sample.table else ""))


def _section_blocks(result: StudyFit, key: str, row_level: bool) -> Work[list[Block]]:
    try:
        made = yield from exhibit(result, key)
    except OrthofitError as refusal:
        # A refusal can quote cells of the data.
        return [Paragraph(f"The requested '{key}' section could not be made. {refusal if row_level else ''}".strip())]
    shown = made if row_level else made.without_rows()
    return [Heading(shown.title, 2), Paragraph(shown.reading), *shown.charts, *shown.tables, *shown.row_tables]


def report_archive(report: Document) -> bytes:
    """A zip file of the report as HTML, Typst and LaTeX."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for form in DOCUMENT_FORMATS.values():
            archive.writestr(f"report{form.suffix}", form.render(report))
    return buffer.getvalue()
