"""The report: a study as one document."""

import io
import zipfile
from dataclasses import replace
from itertools import groupby

from orthofit.analysis.study import Study
from orthofit.analysis.topics import TOPICS, exhibit, topics_of
from orthofit.errors import OrthofitError
from orthofit.render.document import Block, Bullets, Document, Heading, Paragraph, References
from orthofit.render.formats import DOCUMENT_FORMATS
from orthofit.report import prose
from orthofit.report.estimate import descriptives_table, ledger_table
from orthofit.report.references import cited_in
from orthofit.report.robustness import robustness_text
from orthofit.work import Work


def report_of(study: Study, row_level: bool = False) -> Work[Document]:
    """Unless `row_level`, nothing in it shows an individual row, or a level that fewer than five rows have."""
    estimation, sample = study.estimation, study.estimation.sample
    findings = (
        each if row_level else replace(each, message=each.discreet or each.message) for each in study.result.findings
    )
    blocks: list[Block] = [
        Heading("Question and answer"),
        Paragraph(prose.question(estimation)),
        *(Paragraph(prose.headline(estimation, place), lead=True) for place in range(len(estimation.names))),
        Paragraph(prose.assumption(estimation)),
        *([Paragraph(robustness_text(study.sensitivity))] if study.sensitivity else []),
        Heading("Findings"),
        Bullets(tuple(map(str, findings)) or ("The automatic checks raised no concern.",)),
        Heading("Sample"),
        Bullets(study.analysis.preparation.describe()),
        ledger_table(sample),
        descriptives_table(sample),
    ]
    for section, keys in groupby(topics_of(study), lambda key: TOPICS[key].section):
        blocks.append(Heading(section))
        for key in keys:
            blocks += yield from _topic_blocks(study, key, row_level)
    methods = prose.methods_paragraph(estimation)
    if study.sensitivity:
        methods += " Bounds on hidden confounding follow Chernozhukov et al. (2022)."
    if "row_effects" in topics_of(study):
        methods += " Effects row by row follow Künzel et al. (2019), Nie and Wager (2021) and Athey et al. (2019)."
    blocks += [Heading("Methods"), Paragraph(methods), Heading("References"), References(cited_in(methods))]
    title = f"The effect of {prose.listed(sample.treatments)} on {sample.outcome.name}"
    return Document(title, tuple(blocks), f"An Orthofit analysis of {study.table.name}")


def _topic_blocks(study: Study, key: str, row_level: bool) -> Work[list[Block]]:
    try:
        made = yield from exhibit(study, key)
    except OrthofitError as refusal:
        # A refusal can quote cells of the data.
        return [Paragraph(f"The requested '{key}' section could not be made. {str(refusal) * row_level}".strip())]
    shown = made if row_level else made.without_rows()
    return [Heading(shown.title, 2), Paragraph(shown.reading), *shown.charts, *shown.tables, *shown.row_tables]


def report_archive(report: Document) -> bytes:
    """A zip file of the report as HTML, Typst and LaTeX."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for form in DOCUMENT_FORMATS.values():
            archive.writestr(f"report{form.suffix}", form.render(report))
    return buffer.getvalue()
