"""Fitting, and everything that is made from a fit."""

from dataclasses import replace

from orthofit.analysis import comparing, sections
from orthofit.analysis.document import report_archive, report_of
from orthofit.analysis.exports import rows_csv
from orthofit.analysis.plan import Analysis
from orthofit.analysis.running import result_of
from orthofit.data.options import PAGE_LIMITS
from orthofit.inference.estimates import Estimates
from orthofit.render.formats import DOCUMENT_FORMATS
from orthofit.render.numbers import readable
from orthofit.report import prose
from orthofit.report.comparison import Run, run_of
from orthofit.report.exhibit import Exhibit
from orthofit.report.headline import headline
from orthofit.report.intervals import baseline_entries
from orthofit.report.learning import provisional_exhibit
from orthofit.report.phrases import capitalised, level_text, set_text
from orthofit.report.robustness import robustness_text
from orthofit.result import DMLResult
from orthofit.work import Work
from orthofit_app.engine.cache import result_for, results, tables
from orthofit_app.runtime.reporting import emit
from orthofit_app.values import ORIGIN, Answer, Effect, Figure


def fit(ticket: int, table_ticket: int, analysis: Analysis) -> Work[Answer]:
    result = yield from result_of(
        analysis, tables.get(table_ticket), PAGE_LIMITS, lambda so_far: emit(provisional_exhibit(so_far, so_far.focus))
    )
    made = _answer(result)
    results.put(ticket, (analysis, result))
    return made


def answer(ticket: int, analysis: Analysis) -> Answer:
    return _answer(result_for(ticket, analysis))


def _answer(fitted: DMLResult) -> Answer:
    sample = fitted.sample
    learner = prose.learner_text(fitted)
    about = f"For {fitted.names[fitted.focus]}: " if len(fitted.names) > 1 else ""
    return Answer(
        kind=capitalised(fitted.model.effect_name),
        method=" · ".join(
            [f"{prose.count_text(fitted)} rows", prose.controls_text(sample), learner, prose.splitting_text(fitted)]
        ),
        effects=tuple(_effect(fitted, place) for place in range(len(fitted.names))),
        robustness=about + robustness_text(fitted.bounds) if fitted.bounds else "",
        assumption=prose.assumption(fitted),
        ledger=" ".join(
            filter(
                None,
                [
                    prose.ledger_text(sample),
                    fitted.replay.message if fitted.replay and fitted.replay.reproduced else "",
                ],
            )
        ),
        findings=tuple(fitted.findings),
        methods_paragraph=prose.methods_paragraph(fitted),
        topics=tuple(key for key, each in sections.SECTIONS.items() if each.suits(fitted)),
        treatments=fitted.unlabelled.names,
        run=_with_origin(run_of(f"{capitalised(fitted.model.short_name)}, {learner}", fitted), fitted),
    )


def _with_origin(run: Run, fitted: DMLResult) -> Run:
    table = fitted.sample.table
    assert table is not None
    origin = f"{table.name}, {table.sheet}" if len(table.sheets) > 1 else table.name
    return replace(run, details={ORIGIN: origin, **run.details})


def _effect(fitted: DMLResult, place: int) -> Effect:
    def figure(label: str, found: Estimates, row: int) -> Figure:
        return Figure(label, readable(found.theta[row]), f"{level_text(found.level)}: {set_text(found, row)}")

    own = fitted.model.method[0]
    figures = [figure(own, fitted.estimates, place)]
    figures += [figure(*each[:3]) for each in baseline_entries(fitted.parameters[place], fitted.baselines())]
    if fitted.bounds and place == fitted.focus:
        figures.append(Figure("Robustness value", f"{fitted.bounds.rv:.1%}", "to hidden confounding"))
    if fitted.instrument_test:
        figures.append(Figure("Effective F", readable(fitted.instrument_test.first_stage_f), "instrument strength"))
    return Effect(fitted.names[place], headline(fitted, place), tuple(figures))


def topic(ticket: int, analysis: Analysis, key: str) -> Work[Exhibit]:
    return sections.exhibit(result_for(ticket, analysis), key)


def every_learner(ticket: int, analysis: Analysis) -> Work[tuple[list[Run], list[str]]]:
    fitted = result_for(ticket, analysis)
    runs, refusals = yield from comparing.every_learner(fitted)
    return [_with_origin(run, fitted) for run in runs], refusals


def report(ticket: int, analysis: Analysis, form: str, row_level: bool) -> Work[str | bytes]:
    """In one format, or as an archive of them all."""
    document = yield from report_of(result_for(ticket, analysis), row_level)
    return DOCUMENT_FORMATS[form].render(document) if form in DOCUMENT_FORMATS else report_archive(document)


def rows(ticket: int, analysis: Analysis) -> Work[bytes]:
    return (yield from rows_csv(result_for(ticket, analysis))).encode()
