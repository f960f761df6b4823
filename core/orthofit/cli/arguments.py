"""The command's arguments, and the analysis that they describe."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import MISSING
from pathlib import Path
from typing import Any, NoReturn, get_args

from orthofit.analysis.plan import Analysis, Label
from orthofit.cli.spelling import Flag, unguarded
from orthofit.data.column import Kind
from orthofit.data.options import ColumnType, ReadOptions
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
from orthofit.errors import SettingError
from orthofit.options import Option, check_choice, options_of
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
    for command in (replay, fit):
        command.add_argument(
            "data",
            type=Path,
            metavar="DATA",
            help="a CSV, Excel, Stata, SPSS or Parquet file, which may be in a gzip or zip archive",
        )
    columns = _declared(fit, "columns", options_of(Roles))
    columns.add_argument("--label", nargs=2, action="append", default=[], type=unguarded, metavar=("COLUMN", "TEXT"))
    method = _declared(fit, "method and follow-ups", all_options())
    method.add_argument(
        "--randomised", dest="design", action="store_const", const="experiment", help="--design experiment"
    )
    _add_steps(_declared(fit, "reading and preparing", options_of(ReadOptions) | options_of(Preparation)))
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
            flag = "--" + name.replace("_", "-")
            if isinstance(value, Path):
                yield (f"{flag}={value}",) if str(value).startswith("-") else (flag, str(value))
            else:
                yield flag, *([] if value is True else value if isinstance(value, list) else [str(value)])


def _declared(command: argparse.ArgumentParser, title: str, options: dict[str, Option]) -> Any:
    """A group with a flag for each option. The options check their own values."""
    group = command.add_argument_group(title)
    extended = {option.extends: f" {option.label} may follow. {option.help}" for option in options.values()}
    for name, option in options.items():
        if option.extends:
            continue
        kind = option.kind.removesuffix("s")
        how: dict[str, Any] = {"type": {"whole": int, "number": float}.get(kind, unguarded)}
        how["metavar"] = "|".join(map(option.spelled, option.choices)) or _PLACEHOLDERS.get(kind)
        how |= (
            {"nargs": "*" if name == "controls" else "+", "action": "extend"}
            if option.is_list or name in extended
            else {}
        )
        default = f" Default: {option.default}." if option.default and option.default is not MISSING else ""
        group.add_argument(
            option.flag_text,
            dest=name,
            required=option.default is MISSING,
            help=(option.help + extended.get(name, "") + default).replace("%", "%%"),
            **({"action": "store_true"} if option.kind == "switch" else how),
        )
    return group


def _add_steps(group: Any) -> None:
    repeatable = {"action": "append", "default": [], "type": unguarded}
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
    group.add_argument(
        "--every-learner", action="store_true", default=False, help="also compare all learners on the same folds"
    )
    group.add_argument(
        "--report", type=Path, metavar="FILE", help="write the report as .html, .typ, .tex, or .zip for all three"
    )
    help = "let the report show individual rows, and let it, --save and --script name rare levels"
    group.add_argument("--row-level", action="store_true", default=False, help=help)
    group.add_argument("--rows", type=Path, metavar="FILE", help="write each row's residuals and effects as CSV")
    group.add_argument("--save", type=Path, metavar="FILE", help="write the analysis as JSON")
    group.add_argument("--script", type=Path, metavar="FILE", help="write the analysis as a Python script")
    group.add_argument("--force", action="store_true", default=False, help="overwrite those files if they exist")
    group.add_argument("--jobs", type=int, default=1, metavar="N", help="processes to fit on")


def analysis_from(args: argparse.Namespace) -> Analysis:
    def given(names: Any) -> dict[str, Any]:
        return {name: getattr(args, name) for name in names if hasattr(args, name)}

    for _, kind in args.type:
        check_choice("A column's type", kind, get_args(Kind))
    return Analysis(
        _roles(given(options_of(Roles))),
        ReadOptions(**given(options_of(ReadOptions)), types=tuple(ColumnType(*pair) for pair in args.type)),
        Preparation(
            tuple(map(_filter, args.filter)),
            tuple(map(_derived, args.derive)),
            tuple(Reference(*pair) for pair in args.reference),
            **given(options_of(Preparation)),
            left_out=tuple(map(LeftOut, args.leave_out)),
            codes=(*_codes(args.missing_code, "missing"), *_codes(args.real_code, "real")),
            merged=tuple(Merged(words[0], "".join(words[1:2]), tuple(words[2:])) for words in args.merge),
        ),
        tuple(Label(*pair) for pair in args.label),
        **given(all_options()),
    )


def _roles(given: dict[str, Any]) -> Roles:
    """A flag that another role extends has that role's columns after its own."""
    for name, option in options_of(Roles).items():
        if option.extends in given:
            given[option.extends], *more = given[option.extends]
            if len(more) > 1 and not option.is_list:
                raise SettingError(f"{options_of(Roles)[option.extends].flag_text} takes one column or two.")
            given |= {name: more if option.is_list else more[0]} if more else {}
    return Roles(**given)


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
