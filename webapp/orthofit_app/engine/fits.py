"""Fitting, and everything that is made from a fit."""

from dataclasses import replace

from orthofit.analysis import comparing, topics
from orthofit.analysis.document import report_archive, report_of
from orthofit.analysis.exports import rows_csv
from orthofit.analysis.running import labelled, labels_for
from orthofit.analysis.specification import Analysis
from orthofit.analysis.study import Study, focus_of
from orthofit.data.options import PAGE_LIMITS
from orthofit.engine.estimation import Estimation
from orthofit.inference.estimates import Estimates
from orthofit.render.formats import DOCUMENT_FORMATS
from orthofit.render.numbers import readable
from orthofit.report import prose
from orthofit.report.comparison import Run, run_of
from orthofit.report.exhibit import Exhibit
from orthofit.report.learning import provisional_exhibit
from orthofit.report.phrases import capitalised, level_text, set_text
from orthofit.report.robustness import robustness_text
from orthofit.work import Work
from orthofit_app.engine.held import studies, tables
from orthofit_app.runtime.reporting import emit
from orthofit_app.values import ORIGIN, Answer, Effect, Figure


def fit(ticket: int, table_ticket: int, analysis: Analysis) -> Work[Answer]:
    table = tables.get(table_ticket)

    def show_so_far(estimation: Estimation) -> None:
        emit(
            provisional_exhibit(
                labelled(estimation, labels_for(analysis, table)), focus_of(analysis, estimation.sample)
            )
        )

    study = yield from Study.start(analysis, table, PAGE_LIMITS, show_so_far)
    made = _answer(study)
    studies.put(ticket, study)
    return made


def _study(ticket: int, analysis: Analysis) -> Study:
    if studies.get(ticket).analysis != analysis.effective():
        studies.replace(ticket, studies.get(ticket).updated(analysis))
    return studies.get(ticket)


def answer(ticket: int, analysis: Analysis) -> Answer:
    return _answer(_study(ticket, analysis))


def _answer(study: Study) -> Answer:
    fitted, sample = study.estimation, study.estimation.sample
    learner = prose.learner_text(fitted)
    about = f"For {fitted.names[study.focus]}: " if len(fitted.names) > 1 else ""
    return Answer(
        kind=capitalised(fitted.model.effect_name),
        method=" · ".join(
            [f"{prose.count_text(fitted)} rows", prose.controls_text(sample), learner, prose.splitting_text(fitted)]
        ),
        effects=tuple(_effect(study, place) for place in range(len(fitted.names))),
        robustness=about + robustness_text(study.sensitivity) if study.sensitivity else "",
        assumption=prose.assumption(fitted),
        ledger=prose.ledger_text(sample),
        findings=tuple(study.result.findings),
        methods_paragraph=prose.methods_paragraph(fitted),
        topics=tuple(key for key, each in topics.TOPICS.items() if each.suits(study)),
        treatments=study.fit.names,
        run=_with_origin(run_of(f"{capitalised(fitted.model.short_name)}, {learner}", fitted), study),
    )


def _with_origin(run: Run, study: Study) -> Run:
    table = study.table
    origin = f"{table.name}, {table.sheet}" if len(table.sheets) > 1 else table.name
    return replace(run, details={ORIGIN: origin, **run.details})


def _effect(study: Study, place: int) -> Effect:
    def figure(label: str, found: Estimates) -> Figure:
        return Figure(label, readable(found.theta[place]), f"{level_text(found.level)}: {set_text(found, place)}")

    fitted = study.estimation
    own = prose.method_name(fitted)
    figures = [figure(label, found) for label, found in {own: fitted.estimates, **study.baselines}.items()]
    if study.sensitivity and place == study.focus:
        figures.append(Figure("Robustness value", f"{study.sensitivity.rv:.1%}", "to hidden confounding"))
    if fitted.instrument_test:
        figures.append(Figure("Effective F", readable(fitted.instrument_test.first_stage_f), "instrument strength"))
    return Effect(fitted.names[place], prose.headline(fitted, place), tuple(figures))


def topic(ticket: int, analysis: Analysis, key: str) -> Work[Exhibit]:
    return topics.exhibit(_study(ticket, analysis), key)


def every_learner(ticket: int, analysis: Analysis) -> Work[tuple[list[Run], list[str]]]:
    study = _study(ticket, analysis)
    runs, refusals = yield from comparing.every_learner(study)
    return [_with_origin(run, study) for run in runs], refusals


def report(ticket: int, analysis: Analysis, form: str, row_level: bool) -> Work[str | bytes]:
    """In one format, or as an archive of them all."""
    document = yield from report_of(_study(ticket, analysis), row_level)
    return DOCUMENT_FORMATS[form].render(document) if form in DOCUMENT_FORMATS else report_archive(document)


def rows(ticket: int, analysis: Analysis) -> Work[bytes]:
    return (yield from rows_csv(_study(ticket, analysis))).encode()
