"""The command's arguments, and the analysis that they describe."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import MISSING
from pathlib import Path
from typing import Any, NoReturn

from orthofit.analysis.plan import Analysis
from orthofit.analysis.words import STEPS, analysis_from_words
from orthofit.cli.spelling import Flag, unguarded
from orthofit.data.options import ReadOptions
from orthofit.data.roles import ROLES
from orthofit.data.steps import Preparation
from orthofit.errors import SettingError
from orthofit.options import Option, flag_of, options_of
from orthofit.sections import all_sections
from orthofit.spec.specification import all_options

_FORMATS = ("text", "json", "markdown", "latex", "typst", "csv", "word")
_PLACEHOLDERS = {"whole": "N", "number": "X", "column": "COLUMN", "text": "TEXT"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingError(f"{message}. See '{self.prog} --help'.")


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="orthofit", description="Double/debiased machine learning.")
    commands = top.add_subparsers(dest="command", required=True)
    app = commands.add_parser("app", help="build the app if needed, serve it on this machine and open it")
    app.add_argument("--port", type=int)
    app.add_argument("--no-browser", action="store_true", help="print the address without opening it")
    replay = commands.add_parser("run", help="replay a saved analysis")
    replay.add_argument("analysis", type=Path, metavar="ANALYSIS.json")
    fit = commands.add_parser("fit", help="estimate an effect", argument_default=argparse.SUPPRESS)
    help = "a CSV, Excel, Stata, SPSS or Parquet file, which may be in a gzip or zip archive"
    for command in (replay, fit):
        command.add_argument("data", type=Path, metavar="DATA", help=help)
    _add_options(fit, "columns", ROLES)
    method = _add_options(fit, "method and follow-ups", all_options())
    method.add_argument("--randomised", action="store_true", help="--design experiment")
    _add_steps(_add_options(fit, "reading and preparing", options_of(ReadOptions) | options_of(Preparation)))
    for command in (replay, fit):
        _add_output(command.add_argument_group("output", argument_default=None))
    return top


def wants_json(argv: Sequence[str] | None) -> bool:
    """Whether `--format json` is given, even if the other arguments make no sense."""
    only_format = _Parser(add_help=False)
    only_format.add_argument("--format", nargs="?")
    with suppress(SettingError):
        return only_format.parse_known_args(argv)[0].format == "json"
    return False


def output_flags(args: argparse.Namespace) -> Iterator[Flag]:
    """The flags that were given for what to print and write."""
    only_output = _Parser(add_help=False)
    _add_output(only_output)
    for name, default in vars(only_output.parse_args([])).items():
        if (value := getattr(args, name)) != default:
            flag = flag_of(name)
            if value is True:
                yield (flag,)
            elif isinstance(value, list):
                yield flag, *value
            else:
                yield (f"{flag}={value}",) if str(value).startswith("-") else (flag, str(value))


def _add_options(command: argparse.ArgumentParser, title: str, options: Mapping[str, Option]) -> Any:
    """A group with a flag for each option. The options check their own values."""
    group = command.add_argument_group(title)
    extended = {option.extends: f" {option.label} may follow. {option.help}" for option in options.values()}
    for name, option in options.items():
        if option.extends:
            continue
        kind = option.kind.removesuffix("s")
        how: dict[str, Any] = {"type": {"whole": int, "number": float}.get(kind, unguarded)}
        how["metavar"] = "|".join(map(option.spelled, option.choices)) or _PLACEHOLDERS.get(kind)
        if kind == "switch":
            how = {"action": "store_true"}
        elif option.is_list or name in extended:
            how |= {"nargs": "*" if name == "controls" else "+", "action": "extend"}
        default = f" Default: {option.default}." if option.default and option.default is not MISSING else ""
        help = (option.help + extended.get(name, "") + default).replace("%", "%%")
        group.add_argument(option.flag_text, required=option.default is MISSING, help=help, **how)
    return group


def _add_steps(group: Any) -> None:
    for word, takes in STEPS.items():
        parts = takes.split(";")[0].split()
        shape = {"nargs": 2, "metavar": tuple(parts)} if len(parts) == 2 else {"nargs": "+", "metavar": "WORD"}
        group.add_argument(flag_of(word), action="append", type=unguarded, help=takes, **shape)
    group.add_argument("--leave-out", nargs="+", type=int, action="extend", metavar="ROW", help="by number in the file")


def _add_output(group: Any) -> None:
    group.add_argument("--format", choices=_FORMATS, default="text")
    group.add_argument(
        "--show",
        nargs="+",
        choices=[*all_sections(), "all"],
        default=[],
        metavar="TOPIC",
        help=f"also print: all, {', '.join(all_sections())}",
    )
    group.add_argument("--every-learner", action="store_true", help="also compare all learners on the same folds")
    group.add_argument(
        "--report", type=Path, metavar="FILE", help="write the report as .html, .typ, .tex, or .zip for all three"
    )
    help = "let the report show individual rows, and let it, --save and --script name rare levels"
    group.add_argument("--row-level", action="store_true", help=help)
    group.add_argument("--rows", type=Path, metavar="FILE", help="write each row's residuals and effects as CSV")
    group.add_argument("--save", type=Path, metavar="FILE", help="write the analysis as JSON")
    group.add_argument("--script", type=Path, metavar="FILE", help="write the analysis as a Python script")
    group.add_argument("--force", action="store_true", help="overwrite those files if they exist")
    group.add_argument("--jobs", type=int, default=1, metavar="N", help="processes to fit on")


def analysis_from(args: argparse.Namespace) -> Analysis:
    return analysis_from_words(vars(args))
