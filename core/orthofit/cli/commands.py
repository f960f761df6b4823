"""The three commands."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TYPE_CHECKING

from orthofit.analysis.idle_words import check_against_table
from orthofit.analysis.plan import Analysis
from orthofit.analysis.running import result_of
from orthofit.analysis.saving import MOST_BYTES, from_json
from orthofit.analysis.stand_ins import revealed
from orthofit.cli import output, refusals
from orthofit.cli.arguments import analysis_from, parser, wants_json
from orthofit.cli.progress import ProgressLine
from orthofit.data.reading import read_path
from orthofit.data.table import DataTable
from orthofit.engine.estimation import Estimation
from orthofit.errors import OrthofitError
from orthofit.options import check_whole
from orthofit.report.headline import headline
from orthofit.report.whole import findings_of
from orthofit.work import complete

if TYPE_CHECKING:
    from concurrent.futures import Executor

REFUSED, INTERRUPTED, PIPE_CLOSED = 2, 130, 141
_NO_MEMORY = "There is not enough memory for this analysis. Use fewer rows, controls or --jobs, or a simpler learner."


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    progress, analysis = ProgressLine(), None
    try:
        args = parser().parse_args(argv)
        if args.command == "app":
            _app(args)
        else:
            analysis = _saved(args) if args.command == "run" else analysis_from(args)
            output.check_destinations(args)
            # A remedy is a `fit` command, which needs the names of levels that a saved analysis keeps secret.
            analysis, table = revealed(analysis, read_path(args.data, analysis.read, progress=progress))
            if args.command == "fit":
                check_against_table(analysis, table)
            _estimate(args, analysis, table, progress)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough. Python would complain again on exit, as it flushes what is left.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (OrthofitError, OSError, MemoryError) as refusal:
        progress.clear()
        message = _NO_MEMORY if isinstance(refusal, MemoryError) else str(refusal)
        fixes = refusal.fixes if isinstance(refusal, OrthofitError) else ()
        remedies = [*refusals.remedies_for(fixes, analysis, args)] if analysis else []
        print(refusals.as_text(message, remedies), file=sys.stderr)
        if wants_json(argv):
            print(refusals.as_json(message, remedies))
        return REFUSED
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def _app(args: argparse.Namespace) -> None:
    from orthofit_app.site.command import launch
    from orthofit_app.site.tools import BuildError

    try:
        launch(args.port, not args.no_browser)
    except BuildError as error:
        raise OrthofitError(str(error)) from None


def _saved(args: argparse.Namespace) -> Analysis:
    with args.analysis.open("rb") as file:
        return from_json(file.read(MOST_BYTES + 1))


def _estimate(args: argparse.Namespace, analysis: Analysis, table: DataTable, progress: ProgressLine) -> None:
    with _executor(args.jobs) as executor:
        result = complete(result_of(analysis, table, on_repeat=partial(_provisional, progress)), executor, progress)
        text = complete(output.shown(result, analysis, args), executor, progress)
        files = complete(output.files(result, analysis, table, args), executor, progress)
    progress.clear()
    try:
        print(text, flush=True)
    finally:
        # The files are written even if the output's reader has gone, as `head` does.
        for path, content in files.items():
            path.write_bytes(content)
    if args.format not in ("text", "json"):
        for finding in findings_of(result):
            print(finding.headed, file=sys.stderr)


def _provisional(progress: ProgressLine, estimation: Estimation) -> None:
    if len(estimation.splits) == 1:
        progress.aside(f"Provisional, from the first split: {headline(estimation)}")


def _executor(jobs: int) -> "AbstractContextManager[Executor | None]":
    check_whole("--jobs", jobs, 1, 256)
    if jobs == 1:
        return nullcontext()
    from concurrent.futures import ProcessPoolExecutor

    return ProcessPoolExecutor(jobs)
