"""What `fit` and `run` print and write."""

import argparse
import json
from pathlib import Path

from orthofit.analysis.comparing import every_learner
from orthofit.analysis.document import report_archive, report_of
from orthofit.analysis.exports import json_record, policy_record, rows_csv
from orthofit.analysis.idle_words import check_focus, check_follow_ups
from orthofit.analysis.plan import Analysis
from orthofit.analysis.running import own_labels, stamped
from orthofit.analysis.saving import to_json
from orthofit.analysis.script import to_script
from orthofit.analysis.text import printed
from orthofit.data.table import DataTable
from orthofit.errors import SettingError, quoted
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render.formats import DOCUMENT_FORMATS
from orthofit.report.comparison import comparison_exhibit
from orthofit.report.exhibit import Exhibit
from orthofit.sections import asked_exhibits, policy, sections_of
from orthofit.work import Work

_BY_SUFFIX = {form.suffix: form for form in DOCUMENT_FORMATS.values()}


def check_destinations(args: argparse.Namespace) -> None:
    """Refuse an output file that cannot be written. This comes before the fit, so that no work is lost."""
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


def shown(result: StudyFit, analysis: Analysis, args: argparse.Namespace) -> Work[str]:
    """The text for standard output, in the format that was asked for."""
    exhibits = yield from _exhibits(result, args)
    if args.format == "json":
        record = json_record(result, analysis, exhibits)
        if "policy" in exhibits:
            record["policy"] = policy_record((yield from policy(result.labelled(own_labels(analysis)))))
        return json.dumps(record, indent=2, allow_nan=False)
    return printed(result, exhibits, args.format)


def _exhibits(result: StudyFit, args: argparse.Namespace) -> Work[dict[str, Exhibit]]:
    check_focus(result)
    if args.command == "fit":
        check_follow_ups(result)
    available = sections_of(result)
    if absent := [key for key in args.show if key not in (*available, "all")]:
        raise SettingError(f"This analysis has no {quoted(absent)} to show. It has {quoted(available, most=20)}.")
    further = (key for key in available if key != "estimate" and (key in args.show or "all" in args.show))
    exhibits = yield from asked_exhibits(result, tuple(further))
    if args.every_learner:
        runs, refusals = yield from every_learner(result)
        compared = comparison_exhibit(runs)
        exhibits["every_learner"] = Exhibit(
            compared.title, " ".join([compared.reading, *refusals]), tables=compared.tables
        )
    return exhibits


def files(result: StudyFit, analysis: Analysis, table: DataTable, args: argparse.Namespace) -> Work[dict[Path, bytes]]:
    """The content of each file that the flags ask for."""
    texts: dict[Path, str | bytes] = {}
    if args.report:
        report, form = (yield from report_of(result, args.row_level)), _BY_SUFFIX.get(args.report.suffix.lower())
        texts[args.report] = form.render(report) if form else report_archive(report)
    if args.rows:
        texts[args.rows] = yield from rows_csv(result)
    if args.save:
        texts[args.save] = to_json(stamped(analysis, table, result, args.row_level))
    if args.script:
        texts[args.script] = to_script(stamped(analysis, table, result, args.row_level), table.name)
    return {path: text.encode() if isinstance(text, str) else text for path, text in texts.items()}
