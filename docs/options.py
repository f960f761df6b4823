"""Rewrites the tables of options.md from the options' declarations: python docs/options.py"""

from dataclasses import MISSING
from pathlib import Path

from orthofit.data.options import ReadOptions
from orthofit.data.steps import Preparation, Roles
from orthofit.models import MODELS
from orthofit.options import options_of
from orthofit.spec import all_options
from orthofit.spec_parts import CrossFit, FollowUps, Inference, Learners

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """# Options

Each option has one name in an `Analysis` and in saved JSON, one flag, and one field in the page. The estimator classes
take the same names, with `random_state` for `seed` and `alpha` for 1 − `level`. A value that would have no effect with
the other settings is refused. `python docs/options.py` writes this page from the declarations.
"""


def values(option):
    if option.choices:
        shown = {value: other for other, value in option.synonyms.items() if not value.isalnum()}
        return ", ".join(f"`{shown.get(value, value)}`" for value in option.choices)
    low, high = option.bounds
    limits = f" from {low:.12g}" * (low > float("-inf")) + f" to {high:.12g}" * (high < float("inf"))
    return {"whole": "whole number", "texts": "texts", "switch": "on or off"}.get(option.kind, option.kind) + limits


def default(option):
    if option.default is MISSING:
        return "Required"
    return option.unset if option.default is None else "None" if option.default == () else f"`{option.default}`"


def table(heads, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows))


def option_table(options):
    rows = (
        [f"`{name}`", f"`{each.flag_text}`", default(each), values(each), each.help] for name, each in options.items()
    )
    return table(["Name", "Flag", "Default", "Values", "Meaning"], rows)


def page():
    def names(items):
        return ", ".join(f"`{item}`" for item in items)

    models = (
        [
            f"`{key}`",
            f"{model.question}. {model.description}",
            names(model.roles),
            names(options_of(model)),
            names(model.follow_ups),
        ]
        for key, model in MODELS.items()
    )
    own = {name: all_options()[name] for model in MODELS.values() for name in ("model", *options_of(model))}
    sections = {
        "Roles": option_table(options_of(Roles)),
        "Models": table(["Key", "Answers", "Needs", "Options", "Follow-ups"], models) + "\n\n" + option_table(own),
        "Learners and folds": option_table(options_of(Learners) | options_of(CrossFit)),
        "Inference": option_table(options_of(Inference)),
        "Follow-ups": option_table(options_of(FollowUps)),
        "Reading": option_table(options_of(ReadOptions)),
        "Preparing": option_table(options_of(Preparation)),
    }
    return INTRODUCTION + "".join(f"\n## {title}\n\n{body}\n" for title, body in sections.items())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
