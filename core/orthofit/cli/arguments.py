"""The command's arguments, and the analysis that they describe."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn, get_args

from orthofit.analysis.option import Option
from orthofit.analysis.specification import OPTIONS, Analysis, Label
from orthofit.analysis.topics import TOPICS
from orthofit.data import options as reading
from orthofit.data.column import Kind, number_label
from orthofit.data.steps import (
    OPERATION_WORDS,
    TEST_WORDS,
    Code,
    Derived,
    LeftOut,
    Merged,
    Preparation,
    Reference,
    Roles,
    RowFilter,
    needs_other,
)
from orthofit.errors import Fix, SettingError
from orthofit.learners.catalogue import SYNONYMS
from orthofit.options import check_choice

_FORMATS = ("text", "json", "markdown", "latex", "typst", "csv", "word")
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
_READING: dict[str, dict[str, Any]] = {
    "sheet": {"help": "the sheet of a workbook, or the file in a zip archive"},
    "delimiter": {
        "type": lambda text: _DELIMITERS.get(text, text),
        "choices": get_args(reading.Delimiter),
        "metavar": "|".join(_DELIMITERS),
    },
    "decimal": {"choices": get_args(reading.DecimalMark), "metavar": "MARK", "help": "the decimal mark: . or ,"},
    "date_order": {"choices": get_args(reading.DateOrder)},
    "encoding": {"choices": get_args(reading.Encoding)},
    "header_row": {"type": int, "metavar": "ROW", "help": "counting from 1; 0 if there is no header"},
    "first_row": {"type": int, "metavar": "ROW"},
    "last_row": {"type": int, "metavar": "ROW"},
    "row_names": {"choices": ("first", "none"), "help": "whether an unnamed first column holds row names"},
    "percent": {"choices": ("fraction", "points"), "help": "whether 12%% is 0.12 or 12"},
    "short_rows": {"choices": ("refuse", "pad")},
    "missing_marks": {"nargs": "+", "metavar": "MARK", "help": "further marks for a missing value"},
    "not_missing": {"nargs": "+", "metavar": "MARK", "help": "usual marks that are real values here"},
}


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
    for command in (replay, fit):
        command.add_argument(
            "data",
            type=Path,
            metavar="DATA",
            help="a CSV, Excel, Stata, SPSS or Parquet file, which may be in a gzip or zip archive",
        )
    _add_roles(fit.add_argument_group("columns"))
    method = fit.add_argument_group("method and follow-ups")
    for name, option in OPTIONS.items():
        method.add_argument(flag_of(name), dest=name, **_declared(name, option))
    _add_preparation(fit.add_argument_group("reading and preparing"))
    for command in (replay, fit):
        _add_output(command.add_argument_group("output", argument_default=None))
    return top


def flag_of(name: str) -> str:
    return "--" + (OPTIONS[name].flag or name).replace("_", "-")


def flags_for(fixes: Sequence[Fix]) -> str:
    """The remedies that a refusal offers, as flags, where it can say them so."""
    offers = ((fix.label, _words(fix)) for fix in fixes)
    return "".join(f" {label}: {shlex.join(words)}." for label, words in offers if words).removesuffix(".")


def _words(fix: Fix) -> list[str]:
    steps = [step for _, step in fix.additions]
    words = [
        word
        for step in steps
        if isinstance(step, RowFilter)
        for word in ("--filter", step.column, step.test, *step.values)
    ]
    if rows := [str(step.row) for step in steps if isinstance(step, LeftOut)]:
        words += ["--leave-out", *rows]
    if codes := [step for step in steps if isinstance(step, Code)]:
        words += [f"--{codes[0].meaning}-code", codes[0].column, *(number_label(code.value) for code in codes)]
    for path, value in fix.settings:
        if path in ("read.sheet", "read.row_names"):
            words += ["--" + path.removeprefix("read.").replace("_", "-"), str(value)]
    return words


def _declared(name: str, option: Option) -> dict[str, Any]:
    default = getattr(Analysis, name)
    kinds: dict[str, dict[str, Any]] = {
        "choice": {"type": _choice, "choices": list(option.choices)},
        "whole": {"type": int, "metavar": "N"},
        "number": {"type": float, "metavar": "X"},
        "numbers": {"type": float, "nargs": "+", "metavar": "X"},
        "switch": {"action": "store_true"},
        "column": {"metavar": "COLUMN"},
        "columns": {"nargs": "+", "metavar": "COLUMN"},
    }
    return {"help": option.help + (f" Default: {default}." if default else ""), **kinds[option.kind]}


def _choice(text: str) -> str:
    return {"vanilla": "hc0", **SYNONYMS}.get(text.lower(), text.lower())


def _add_roles(group: Any) -> None:
    many = {"nargs": "+", "action": "extend", "metavar": "COLUMN"}
    group.add_argument("--outcome", required=True, metavar="COLUMN")
    group.add_argument("--treatment", required=True, **many)
    group.add_argument("--controls", required=True, **{**many, "nargs": "*"})
    group.add_argument("--instrument", default=[], help="makes pliv the default model", **many)
    group.add_argument("--cluster", default=None, metavar="COLUMN")
    group.add_argument("--weights", default=None, metavar="COLUMN")
    group.add_argument("--label", nargs=2, action="append", default=[], metavar=("COLUMN", "TEXT"))


def _add_preparation(group: Any) -> None:
    for name, how in _READING.items():
        group.add_argument("--" + name.replace("_", "-"), **how)
    repeatable = {"action": "append", "default": []}
    group.add_argument("--type", nargs=2, metavar=("COLUMN", "KIND"), help=", ".join(get_args(Kind)), **repeatable)
    group.add_argument("--reference", nargs=2, metavar=("COLUMN", "LEVEL"), **repeatable)
    tests, operations = ", ".join(TEST_WORDS), ", ".join(OPERATION_WORDS)
    group.add_argument(
        "--filter", nargs="+", metavar="WORD", help=f"COLUMN TEST [VALUE…]; tests: {tests}", **repeatable
    )
    group.add_argument(
        "--derive",
        nargs="+",
        metavar="WORD",
        help=f"NAME OPERATION COLUMN [NUMBER or COLUMN]; operations: {operations}",
        **repeatable,
    )
    group.add_argument(
        "--leave-out", nargs="+", type=int, action="extend", default=[], metavar="ROW", help="by number in the file"
    )
    group.add_argument("--merge", nargs="+", metavar="WORD", help="COLUMN NEW_LEVEL LEVEL…", **repeatable)
    for meaning in ("missing", "real"):
        help = f"COLUMN VALUE…: values that look like codes, and are {meaning} in that column"
        group.add_argument(f"--{meaning}-code", nargs="+", metavar="WORD", help=help, **repeatable)
    group.add_argument("--missing", choices=("drop", "impute"), help="impute fills in controls only")
    group.add_argument("--pool-below", type=int, metavar="N", help="pool the levels of a control with fewer rows")


def _add_output(group: Any) -> None:
    group.add_argument("--format", choices=_FORMATS, default="text")
    group.add_argument(
        "--show",
        nargs="+",
        choices=[*TOPICS, "all"],
        default=[],
        metavar="TOPIC",
        help=f"also print: all, {', '.join(TOPICS)}",
    )
    group.add_argument(
        "--every-learner", action="store_true", default=False, help="also compare all learners on the same folds"
    )
    group.add_argument(
        "--report", type=Path, metavar="FILE", help="write the report as .html, .typ, .tex, or .zip for all three"
    )
    group.add_argument("--row-level", action="store_true", default=False, help="let the report show individual rows")
    group.add_argument("--rows", type=Path, metavar="FILE", help="write each row's residuals and effects as CSV")
    group.add_argument("--save", type=Path, metavar="FILE", help="write the analysis as JSON")
    group.add_argument("--script", type=Path, metavar="FILE", help="write the analysis as a Python script")
    group.add_argument("--force", action="store_true", default=False, help="overwrite those files if they exist")
    group.add_argument("--jobs", type=int, default=1, metavar="N", help="processes to fit on")


def analysis_from(args: argparse.Namespace) -> Analysis:
    def given(names: Any) -> dict[str, Any]:
        values = {name: getattr(args, name) for name in names if hasattr(args, name)}
        return {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}

    for _, kind in args.type:
        check_choice("A column's type", kind, get_args(Kind))
    options = given(OPTIONS)
    implied = {"model": "pliv" if args.instrument else "irm" if "estimand" in options else "plr"}
    implied |= {"vcov": "newey_west"} if "lags" in options else {}
    analysis = Analysis(
        Roles(
            args.outcome,
            tuple(args.treatment),
            tuple(args.controls),
            tuple(args.instrument),
            args.cluster,
            args.weights,
        ),
        reading.ReadOptions(**given(_READING), types=tuple(reading.ColumnType(*pair) for pair in args.type)),
        Preparation(
            tuple(map(_filter, args.filter)),
            tuple(map(_derived, args.derive)),
            tuple(Reference(*pair) for pair in args.reference),
            **given(("missing", "pool_below")),
            left_out=tuple(map(LeftOut, args.leave_out)),
            codes=(*_codes(args.missing_code, "missing"), *_codes(args.real_code, "real")),
            merged=tuple(Merged(words[0], "".join(words[1:2]), tuple(words[2:])) for words in args.merge),
        ),
        tuple(Label(*pair) for pair in args.label),
        **{**implied, **options},
    )
    effective = analysis.effective()
    if idle := [flag_of(name) for name in options if getattr(effective, name) != getattr(analysis, name)]:
        raise SettingError(
            f"{' and '.join(idle)} would have no effect with these settings. Leave it out, or change them."
        )
    return analysis


def _filter(words: list[Any]) -> RowFilter:
    if len(words) < 2:
        raise SettingError("--filter takes a column, a test and its values, as in: --filter age '>=' 18")
    return RowFilter(words[0], words[1], tuple(words[2:]))


def _codes(given: list[list[str]], meaning: Any) -> list[Code]:
    try:
        codes = [Code(column, float(value), meaning) for column, *values in given for value in values or [""]]
    except ValueError:
        raise SettingError(
            f"--{meaning}-code takes a column and its numbers, as in: --{meaning}-code income 98 99"
        ) from None
    return codes


def _derived(words: list[Any]) -> Derived:
    try:
        name, operation, column = words[:3]
        if needs_other(operation):
            return Derived(name, column, operation, other=" ".join(words[3:]))
        value = float(" ".join(words[3:])) if words[3:] else None
    except ValueError:
        raise SettingError(
            "--derive takes a name, an operation, a column and perhaps a number or another column."
        ) from None
    return Derived(name, column, operation, value)
