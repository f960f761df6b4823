"""The text of options.md, from the options' declarations."""

from dataclasses import MISSING

from markup import table

from orthofit.data.options import ReadOptions
from orthofit.data.roles import ROLES
from orthofit.data.steps import Preparation
from orthofit.models import MODELS
from orthofit.options import options_of
from orthofit.reasons import FOLLOW_UPS
from orthofit.spec.settings import CrossFit, Design, FollowUps, Inference, Learners
from orthofit.spec.specification import all_options

INTRODUCTION = """# Options

<!-- Written by `python docs/generate` from the options' declarations. Edit those, and not this page. -->

Each option has one name in an `Analysis` and in saved JSON, one flag in the command, and one field in the page, whose
label is in bold here. `estimate` takes the flag with underscores, as in `folds=10` or `fixed_effects="firm"`.
The estimator classes take the names, with `random_state` for `seed` and `alpha` for
1 − `level`. A value that would have no effect with the other settings is refused.
"""


def values(option):
    if option.choices:
        shown = {value: other for other, value in option.synonyms.items() if not value.isalnum()}
        names = {shown.get(value, value): label for value, label in option.choices.items()}
        if all(name == label.lower() for name, label in names.items()):
            return ", ".join(f"`{name}`" for name in names)
        return "<br>".join(f"`{name}`: {label}" for name, label in names.items())
    low, high = option.bounds
    limits = f" from {low:.12g}" * (low > float("-inf")) + f" to {high:.12g}" * (high < float("inf"))
    return {"whole": "whole number", "texts": "texts", "switch": "on or off"}.get(option.kind, option.kind) + limits


def default(option):
    if option.default is MISSING:
        return "Required"
    return option.unset if option.default is None else "None" if option.default == () else f"`{option.default}`"


def option_table(options):
    # A role that extends another has no flag of its own: its columns follow in the other's.
    flags = {name: options[each.extends or name].flag_text for name, each in options.items()}
    rows = (
        [f"`{name}`<br>`{flags[name]}`", f"**{each.label}**<br>{each.help}", values(each), default(each)]
        for name, each in options.items()
    )
    return table(["Name and flag", "Meaning", "Values", "Default"], rows)


def page():
    def names(items):
        return ", ".join(f"`{item}`" for item in items)

    models = (
        [
            f"`{key}`",
            f"{model.menu.question}. {model.menu.description}",
            names(role.name for role in model.requires.roles),
            names(options_of(model)),
            names(key for key in FOLLOW_UPS if key not in model().refusals),
        ]
        for key, model in MODELS.items()
    )
    own = {name: all_options()[name] for model in MODELS.values() for name in ("model", *options_of(model))}
    sections = {
        "Kind of data": option_table(options_of(Design)),
        "Roles": option_table(ROLES),
        "Models": table(["Key", "Answers", "Needs", "Options", "Follow-ups"], models) + "\n\n" + option_table(own),
        "Learners and folds": option_table(options_of(Learners) | options_of(CrossFit)),
        "Inference": option_table(options_of(Inference)),
        "Follow-ups": option_table(options_of(FollowUps)),
        "Reading": option_table(options_of(ReadOptions)),
        "Preparing": option_table(options_of(Preparation)),
    }
    return INTRODUCTION + "".join(f"\n## {title}\n\n{body}\n" for title, body in sections.items())
