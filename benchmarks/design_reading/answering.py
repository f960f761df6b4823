"""A user who knows the truth, and answers the command's questions by what each remedy's arguments would state."""

import contextlib
import io
import json

MOST_QUESTIONS = 6


def command(arguments):
    """What the command prints. A version that prints no JSON for a refusal gives one without remedies."""
    from orthofit.cli import main

    out, errors = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors), contextlib.suppress(SystemExit):
        main(arguments)
    return json.loads(out.getvalue()) if out.getvalue() else {"refusal": errors.getvalue().strip()[-400:]}


def conversation(study, arguments):
    """The last record, and each question with the answer that was given.

    The user never gives up while there is a remedy. If none is true, the least false one is followed.
    """
    record, asked = command(arguments), []
    while record.get("remedies") and len(asked) < MOST_QUESTIONS:
        best = max(record["remedies"], key=lambda remedy: merit(study, flags_in(remedy["arguments"])))
        asked.append({"question": record["refusal"], "answer": best["label"]})
        record = command(best["arguments"])
    return record, asked


def flags_in(arguments):
    flags, values = {}, []
    for word in arguments:
        if word.startswith("--"):
            values = flags.setdefault(word, [])
        else:
            values.append(word)
    return flags


def merit(study, flags):
    """Fewer false statements come first, and then more true ones."""
    verdicts = [*_about_the_design(study, flags), *_about_the_controls(study, flags), *_about_the_mess(study, flags)]
    return -verdicts.count(False), verdicts.count(True)


def _about_the_design(study, flags):
    world = study.world
    designs = {world.design}
    if world.design == "experiment":
        designs.add("rows")
    elif world.design == "rows" and world.unit:
        designs.add("panel")
    true = {
        "--design": designs,
        "--unit": study.columns(world.unit, *(["exposed", "state"] if world.design == "policy" else [])),
        "--time": study.columns("time", "after"),
        "--cluster": study.columns(world.cluster, world.blocks),
        "--blocks": study.columns(world.blocks),
        "--fixed-effects": study.columns(world.unit, world.blocks, "time", "state", "exposed", "after"),
    }
    yield from (set(flags[flag]) <= set(right) for flag, right in true.items() if flag in flags)
    if "--model" in flags:
        yield (flags["--model"] == ["did"]) == (world.design == "policy")
    if "--as-stated" in flags:
        yield "rows" in designs and not world.cluster and not world.affected


def _about_the_controls(study, flags):
    given, affected = set(flags.get("--controls", ())), set(study.columns(*study.world.affected))
    yield set(study.columns(*study.world.controls)) <= given
    if "--unaffected" in flags:
        yield not affected & set(flags["--unaffected"])
    if "--changing-controls" in flags:
        yield flags["--changing-controls"] == ["base" if affected & given else "adjust"]
    else:
        yield not affected & given


def _about_the_mess(study, flags):
    mess = study.table.mess
    if "--repeated-rows" in flags:
        yield flags["--repeated-rows"] == ["drop" if "copied_rows" in mess else "keep"]
    if "--missing-code" in flags:
        yield "missing_code" in mess
    if "--real-code" in flags:
        yield "missing_code" not in mess
    if "--date-order" in flags:
        yield flags["--date-order"] == ["dmy"]
    if "--reference" in flags and flags["--reference"][:1] == list(study.columns("d")):
        yield flags["--reference"][1] != study.table.treated_label
