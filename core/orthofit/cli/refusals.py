"""A refusal as the command gives it: a message for people, and for programs the whole command of each remedy."""

import argparse
import json
import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from orthofit.analysis.plan import Analysis
from orthofit.cli.arguments import output_flags
from orthofit.cli.spelling import Flag, flags_of
from orthofit.errors import Fix, SettingError

_MOST_WORDS_SHOWN = 40
"""A message does not list a remedy's words beyond this many, such as hundreds of row numbers. The JSON does."""


@dataclass(frozen=True)
class Remedy:
    """A change to the command that would lift a refusal."""

    label: str
    follows: str
    """What will follow from it, if it answers a question."""
    arguments: list[str]
    """The whole next command, after `orthofit`."""
    change: str
    """How that command differs from the refused one, for people to read."""


def remedies_for(fixes: Iterable[Fix], analysis: Analysis, args: argparse.Namespace) -> Iterator[Remedy]:
    """Turn each fix into a `fit` command on the same data, with the same output. That holds for a replay too."""
    before, data = flags_of(analysis), str(args.data)
    start = ["fit", f"{os.curdir}{os.sep}{data}" if data.startswith("-") else data]
    for fix in fixes:
        # A fix that contradicts another of this analysis's settings would only be refused in turn.
        with suppress(SettingError):
            after = flags_of(analysis.fixed(fix))
            if after != before:
                words = [word for flag in (*after, *output_flags(args)) for word in flag]
                yield Remedy(fix.label, fix.follows, [*start, *words], _change(before, after))


def as_text(message: str, remedies: Iterable[Remedy]) -> str:
    """The message for standard error. It is one line, but the answers to a question get lines of their own."""
    remedies = list(remedies)
    if any(remedy.follows for remedy in remedies):
        answers = (f"  {each.label}: {each.change}\n      {each.follows}".rstrip() for each in remedies)
        return "\n".join([f"orthofit: {message}", *answers])
    offers = "".join(f" {remedy.label}: {remedy.change}." for remedy in remedies)
    return f"orthofit: {message}{offers.removesuffix('.')}"


def as_json(message: str, remedies: Iterable[Remedy]) -> str:
    """The record for standard output."""
    offers = [{"label": each.label, "follows": each.follows, "arguments": each.arguments} for each in remedies]
    return json.dumps({"refusal": message, "remedies": offers}, indent=2)


def _change(before: list[Flag], after: list[Flag]) -> str:
    """The flags to give and those to leave out. A flag that only gets other values is not also said to be left out."""
    new = [flag for flag in after if flag not in before]
    gone = [flag[0] for flag in before if flag not in after and all(flag[0] != each[0] for each in new)]
    words = [word for flag in new for word in flag]
    given = shlex.join(words[:_MOST_WORDS_SHOWN])
    if len(words) > _MOST_WORDS_SHOWN:
        given += " … (--format json gives the whole command)"
    left_out = f"without {' and '.join(dict.fromkeys(gone))}" if gone else ""
    return ", ".join(filter(None, [given, left_out]))
