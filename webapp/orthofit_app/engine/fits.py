"""Fitting, and everything that is made from a fit."""

import io
import zipfile

from orthofit import sections
from orthofit.analysis import comparing
from orthofit.analysis.discretion import Discretion
from orthofit.analysis.document import report_archive, report_of
from orthofit.analysis.exports import rows_csv
from orthofit.analysis.plan import Analysis
from orthofit.analysis.running import result_of, stamped
from orthofit.analysis.saving import to_json
from orthofit.analysis.script import to_script
from orthofit.analysis.settling import as_fitted, read_design
from orthofit.data.options import PAGE_LIMITS
from orthofit.data.table import DataTable
from orthofit.errors import OrthofitError
from orthofit.inference.intervals import Statistics
from orthofit.learners.catalogue import CATALOGUE
from orthofit.options import options_of
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render.formats import DOCUMENT_FORMATS
from orthofit.render.numbers import readable
from orthofit.report import prose
from orthofit.report.comparison import run_of
from orthofit.report.exhibit import Exhibit
from orthofit.report.learning import provisional_exhibit
from orthofit.report.over_time import time_text
from orthofit.report.phrases import capitalised, level_text, set_text
from orthofit.report.presentation import presentation
from orthofit.report.prose import baseline_entries
from orthofit.report.robustness import stated_bounds, stated_robustness
from orthofit.report.whole import adoptions_of, concerns_of, findings_of
from orthofit.spec.settings import Learners
from orthofit.work import Work
from orthofit_app.engine.cache import result_for, results, tables
from orthofit_app.kept import KeptEffect, KeptRun, key_of
from orthofit_app.runtime.reporting import emit
from orthofit_app.values import Answer, Effect, Figure, Fitted


def fit(ticket: int, table_ticket: int, analysis: Analysis) -> Work[Fitted]:
    table = tables.get(table_ticket)
    result = yield from result_of(
        analysis, table, PAGE_LIMITS, lambda so_far: emit(provisional_exhibit(so_far, so_far.focus))
    )
    made = Fitted(_answer(result), as_fitted(analysis, result), read_design(analysis, table).checked)
    results.put(ticket, (made.analysis, result))
    return made


def answer(ticket: int, analysis: Analysis) -> Answer:
    return _answer(result_for(ticket, analysis))


def _answer(fitted: StudyFit) -> Answer:
    sample = fitted.sample
    learning = [prose.learner_text(fitted), prose.splitting_text(fitted)] * bool(fitted.member_names)
    return Answer(
        kind=capitalised(fitted.model.effect_name),
        method=" · ".join([f"{prose.count_text(fitted)} rows", prose.controls_text(sample), *learning]),
        effects=tuple(_effect(fitted, *each) for each in enumerate(prose.headlines(fitted))),
        robustness=stated_robustness(fitted),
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
        findings=concerns_of(fitted),
        methods_paragraph=prose.methods_paragraph(fitted),
        sections=tuple(sections.suited_sections(fitted)),
        treatments=fitted.unlabelled.names,
        run=run_of(_run_name(fitted), fitted),
        is_curve=fitted.is_curve,
        over_time=time_text(sample),
        adopted=adoptions_of(fitted),
    )


def _run_name(fitted: StudyFit) -> str:
    return f"{capitalised(presentation(fitted).short_name)}, {prose.learner_text(fitted)}"


def _effect(fitted: StudyFit, place: int, sentence: str) -> Effect:
    def figure(label: str, found: Statistics, row: int) -> Figure:
        return Figure(label, readable(found.theta[row]), f"{level_text(found.level)}: {set_text(found, row)}")

    own = fitted.names[place] if fitted.is_curve else presentation(fitted).method[0]
    figures = [figure(own, fitted.estimates, place)]
    figures += [figure(*each[:3]) for each in baseline_entries(fitted.parameters[place], fitted.baselines())]
    if (bounds := stated_bounds(fitted)) and place == fitted.focus:
        figures.append(Figure("Robustness value", f"{bounds.rv:.1%}", "to hidden confounding"))
    if fitted.instrument_test:
        figures.append(Figure("Effective F", readable(fitted.instrument_test.first_stage_f), "instrument strength"))
    return Effect(fitted.names[place], sentence, tuple(figures))


def section(ticket: int, analysis: Analysis, key: str) -> Work[Exhibit]:
    return sections.exhibit(result_for(ticket, analysis), key)


def _table(fitted: StudyFit) -> DataTable:
    assert fitted.sample.file_table is not None
    return fitted.sample.file_table


def recorded(ticket: int, analysis: Analysis, row_level: bool = False) -> Analysis:
    """With the fingerprint of the fit's own data, and its estimates."""
    fitted = result_for(ticket, analysis)
    return stamped(analysis, _table(fitted), fitted, row_level)


def script(ticket: int, analysis: Analysis, row_level: bool = False) -> str:
    return to_script(recorded(ticket, analysis, row_level), _table(result_for(ticket, analysis)).name)


def _kept(name: str, analysis: Analysis, fitted: StudyFit, digest: str) -> KeptRun:
    table, run, found, plain = _table(fitted), run_of(name, fitted), fitted.estimates, fitted.unlabelled
    saved, discreet = stamped(analysis, table, fitted), Discretion(fitted)
    effects = tuple(
        KeptEffect(
            each, float(found.theta[at]), float(found.se[at]), float(found.p_value[at]), found.confidence_set(at)
        )
        for at, each in enumerate(discreet(plain.names))
    )
    return KeptRun(
        key=key_of(saved, digest),
        name=name,
        analysis=saved,
        origin=f"{table.name}, {table.sheet}" if len(table.sheets) > 1 else table.name,
        digest=digest,
        outcome=plain.sample.outcome.name,
        effects=effects,
        labels={
            plain.sample.outcome.name: discreet(fitted.sample.outcome.name),
            **dict(zip(discreet(plain.names), discreet(fitted.names), strict=True)),
        },
        details=discreet(run.details),
        interval_name="" if found.interval.follows_from_se else found.interval.name,
        null=found.null,
        covariance=run.covariance,
        notes=discreet(run.notes),
        findings=[(each.severity, discreet(each.discreet or each.message)) for each in findings_of(fitted)],
        finding_codes=[each.code for each in findings_of(fitted)],
    )


def kept_run(ticket: int, analysis: Analysis, digest: str) -> KeptRun:
    fitted = result_for(ticket, analysis)
    return _kept(_run_name(fitted), analysis, fitted, digest)


def every_learner(ticket: int, analysis: Analysis, digest: str) -> Work[tuple[list[KeptRun], list[str]]]:
    def keep(label: str, other: StudyFit) -> KeptRun:
        # Settings that give this run again, on the same splits.
        alias = next(alias for alias, entry in CATALOGUE.items() if entry.label == label)
        untuned = {name: option.default for name, option in options_of(Learners).items()}
        own, splits = analysis.changed(**untuned | {"learner": alias}), len(other.splits)
        is_usual = own.n_repeats is None and splits == 1 and not own.spec.repeats_as_needed
        return _kept(label, own if is_usual else own.changed(n_repeats=splits), other, digest)

    return comparing.every_learner(result_for(ticket, analysis), keep)


def report(ticket: int, analysis: Analysis, form: str, row_level: bool) -> Work[str | bytes]:
    """In one format, or as an archive of them all with what replays the same run."""
    document = yield from report_of(result_for(ticket, analysis), row_level)
    if form in DOCUMENT_FORMATS:
        return DOCUMENT_FORMATS[form].render(document)
    buffer = io.BytesIO(report_archive(document))
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("analysis.json", to_json(recorded(ticket, analysis, row_level)))
        archive.writestr("replay.py", script(ticket, analysis, row_level))
    return buffer.getvalue()


def rows(ticket: int, analysis: Analysis) -> Work[bytes]:
    """Where effects row by row are refused, their own section says why, and the other columns are still of use."""
    try:
        text = yield from rows_csv(result_for(ticket, analysis))
    except OrthofitError:
        text = yield from rows_csv(result_for(ticket, analysis.changed(row_effects=False)))
    return text.encode()
