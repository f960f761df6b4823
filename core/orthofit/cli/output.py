"""What `fit` and `run` print and write."""

import argparse
import json
from pathlib import Path

from orthofit.analysis.comparing import every_learner
from orthofit.analysis.document import report_archive, report_of
from orthofit.analysis.exports import record_of, rows_csv
from orthofit.analysis.saving import to_json
from orthofit.analysis.script import to_script
from orthofit.analysis.study import Study, stamped
from orthofit.analysis.topics import TOPICS, exhibit, topics_of
from orthofit.errors import SettingError, quoted
from orthofit.render.formats import DOCUMENT_FORMATS, TABLE_FORMATS
from orthofit.report import prose
from orthofit.report.comparison import comparison_exhibit
from orthofit.report.estimate import estimate_table
from orthofit.report.exhibit import Exhibit
from orthofit.report.robustness import robustness_text
from orthofit.work import Work

_BY_SUFFIX = {form.suffix: form for form in DOCUMENT_FORMATS.values()}


def check_destinations(args: argparse.Namespace) -> None:
    """Before any work is done, so that none is lost."""
    taken = {path.resolve() for path in (args.data, getattr(args, "analysis", args.data))}
    for path in filter(None, (args.report, args.rows, args.save, args.script)):
        if path.resolve() in taken:
            raise SettingError(f"'{path}' is already an input or another output. Choose another name.")
        if path.exists() and not args.force:
            raise SettingError(f"'{path}' exists. Choose another name, or add --force to overwrite it.")
        if not path.resolve().parent.is_dir():
            raise SettingError(f"'{path}' cannot be written: its folder does not exist.")
        taken.add(path.resolve())
    if args.report and args.report.suffix.lower() not in (".zip", *_BY_SUFFIX):
        raise SettingError(f"The report's name must end in one of {quoted(['.zip', *_BY_SUFFIX])}.")


def printed(study: Study, args: argparse.Namespace) -> Work[str]:
    exhibits = yield from _exhibits(study, args)
    if args.format == "json":
        return json.dumps(record_of(study, exhibits), indent=2, allow_nan=False)
    render, fit = TABLE_FORMATS[args.format].render, study.estimation
    parts = [render(estimate_table(fit))]
    if args.format == "text":
        parts = [*(prose.headline(fit, place) for place in range(len(fit.names))), *parts, prose.assumption(fit)]
        parts += [robustness_text(study.sensitivity)] if study.sensitivity and "sensitivity" not in exhibits else []
        parts += [finding.headed for finding in study.result.findings]
    for each in exhibits.values():
        parts += [f"{each.title}. {each.reading}"] if args.format == "text" else []
        parts += map(render, (*each.tables, *each.row_tables))
    return "\n\n".join(part.rstrip("\n") for part in parts)


def _exhibits(study: Study, args: argparse.Namespace) -> Work[dict[str, Exhibit]]:
    available, focused = topics_of(study), study.fit.sample.treatments[study.focus]
    if study.analysis.focus not in (None, focused.name, focused.source):
        raise SettingError(f"The treatment in focus must be one of {quoted(study.fit.names)}.")
    if absent := [key for key in args.show if key not in (*available, "all")]:
        raise SettingError(f"This analysis has no {quoted(absent)} to show. It has {quoted(available, most=20)}.")
    exhibits = {}
    for key in available:
        if key != "estimate" and (key in args.show or "all" in args.show or TOPICS[key].asked_for(study.analysis)):
            exhibits[key] = yield from exhibit(study, key)
    if args.every_learner:
        runs, refusals = yield from every_learner(study)
        compared = comparison_exhibit(runs)
        exhibits["every_learner"] = Exhibit(
            compared.title, " ".join([compared.reading, *refusals]), tables=compared.tables
        )
    return exhibits


def files(study: Study, args: argparse.Namespace) -> Work[dict[Path, bytes]]:
    texts: dict[Path, str | bytes] = {}
    if args.report:
        report, form = (yield from report_of(study, args.row_level)), _BY_SUFFIX.get(args.report.suffix.lower())
        texts[args.report] = form.render(report) if form else report_archive(report)
    if args.rows:
        texts[args.rows] = yield from rows_csv(study)
    if args.save:
        texts[args.save] = to_json(stamped(study.analysis, study.as_read))
    if args.script:
        texts[args.script] = to_script(study.analysis, study.table.name)
    return {path: text.encode() if isinstance(text, str) else text for path, text in texts.items()}
