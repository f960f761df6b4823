"""The lab's settings as the stops of its sliders, and as text in the address."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from orthofit.errors import SettingError, quoted
from orthofit.lab import METHODS, Design, Experiment
from orthofit.learners.catalogue import CATALOGUE


@dataclass(frozen=True)
class Setup:
    """The arguments of a simulation."""

    experiment: Experiment = field(default_factory=Experiment)
    replications: int = 200
    seed: int = 0

    @property
    def arguments(self) -> tuple[object, ...]:
        return self.experiment, self.replications, self.seed


def _tenths(first: int, last: int) -> tuple[float, ...]:
    return tuple(each / 10 for each in range(first, last + 1))


SLIDERS: dict[str, tuple[float, ...]] = {
    "n": (50, 100, 200, 300, 400, 500, 750, 1000, 2000, 5000),
    "controls": (3, 5, 10, 20, 40, 60, 100, 200),
    "confounding": _tenths(0, 20),
    "curvature": _tenths(0, 10),
    "overlap": (0.05, *_tenths(1, 10)),
    "heterogeneity": _tenths(0, 20),
    "hidden": _tenths(0, 10),
    "effect": (-2, -1, -0.5, 0, 0.5, 1, 2),
}
REPLICATIONS = (20, 50, 100, 200, 500, 1000)
MOST_SEED = 999_999


def written(setup: Setup) -> dict[str, str]:
    experiment = setup.experiment
    return {
        **{name: f"{getattr(experiment.design, name):g}" for name in SLIDERS},
        "binary": str(int(experiment.design.binary)),
        "methods": " ".join(experiment.methods),
        "learner": experiment.learner,
        "treatment_learner": experiment.treatment_learner or "",
        "replications": str(setup.replications),
        "seed": str(setup.seed),
    }


def changed(setup: Setup, changes: Mapping[str, str]) -> Setup:
    """Only what the controls can say is accepted, so that no link can ask for a run without end."""
    texts = {**written(setup), **changes}

    def among(name: str, choices: Mapping[str, Any]) -> Any:
        if texts[name] not in choices:
            raise SettingError(f"In the lab, '{name}' must be one of {quoted(choices, most=25)}.")
        return choices[texts[name]]

    binary = among("binary", {"0": False, "1": True})
    design = Design(
        **{name: among(name, {f"{at:g}": at for at in stops}) for name, stops in SLIDERS.items()}, binary=binary
    )
    learners = learner_choices(binary)
    methods = [key for key in texts["methods"].split() if key in method_choices(binary)]
    learner = among("learner", {key: key for key in learner_choices(False)})
    for_treatment = texts["treatment_learner"] if texts["treatment_learner"] in learners else None
    experiment = Experiment(design, methods or ["dml"], learner, for_treatment)
    replications = among("replications", {str(each): each for each in REPLICATIONS})
    return replace(
        setup, experiment=experiment, replications=replications, seed=whole(texts["seed"], "seed", 0, MOST_SEED)
    )


def whole(text: str, name: str, least: int, most: int) -> int:
    if not (text.isdecimal() and len(text) <= len(str(most)) and least <= int(text) <= most):
        raise SettingError(f"The {name} must be a whole number from {least} to {most:,}.")
    return int(text)


def learner_choices(two_valued: bool) -> dict[str, str]:
    return {alias: entry.label for alias, entry in CATALOGUE.items() if two_valued or alias != "logit"}


def method_choices(two_valued: bool) -> list[str]:
    return [key for key, method in METHODS.items() if two_valued or not method.needs_arms]
