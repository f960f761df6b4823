"""What can be set on each of the section's pages, as one value that can be written in an address and read back.

A simulation's method is a `Specification`, as in the workbench, so its options are declared and checked there.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self
from urllib.parse import parse_qsl, urlencode

from orthofit.analysis.saving import packed, unpacked
from orthofit.errors import SettingError, quoted
from orthofit.lab import Exercise, Experiment
from orthofit.lab.exercise import plain_word
from orthofit.lab.further_designs import DESIGNS
from orthofit.lab.lessons import LESSONS
from orthofit.lab.planted import LEARNERS
from orthofit.lab.world import World
from orthofit.learners.catalogue import CATALOGUE
from orthofit.options import Declared, Option, check_choice, declared, options_of
from orthofit.spec.specification import all_options
from orthofit_app.state.form import parsed, written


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
    "clusters": (5, 8, 10, 15, 20, 30, 50),
    "shared": _tenths(0, 9),
    "units": (20, 40, 60, 100, 200, 500),
    "years": (2, 3, 5, 8, 12),
    "lasting": _tenths(0, 20),
    "growth": (0, 0.5, 1, 1.5, 2, 2.5, 3),
    "never": _tenths(1, 8),
    "predictive": _tenths(0, 9),
}
"""The stops of each. A link may ask for no other value, so that none can ask for data without end."""

METHOD_OPTIONS = ("learner", "treatment_learner", "criterion", "penalty", "n_folds", "level")
"""Those of the workbench that the lab offers. The design and the estimators decide the rest."""

TESTABLE = {alias: entry.label for alias, entry in CATALOGUE.items() if alias != "logit"}
"""The learners that can predict an outcome with any values."""

USUAL_QUESTION = "What is the effect of d on y? Say how you estimated it, and why you trust that."
MOST_SEED, _MOST_DATA_SETS = 999_999, 1000


def _replications(default: int) -> Any:
    return declared(default, "Data sets to simulate", "", "whole", bounds=(1, _MOST_DATA_SETS))


@dataclass(frozen=True)
class Settings(Declared):
    """Of one page. The front page has none."""

    def options(self) -> dict[str, Option]:
        """Those that apply, by their names in the address."""
        return options_of(type(self))

    def value(self, name: str) -> Any:
        return getattr(self, name)

    def changed(self, **values: Any) -> Self:
        return replace(self, **values)

    def parts(self, usual: "Settings") -> dict[str, str]:
        """For the address: what differs from a page's usual settings."""
        options = self.options().items()
        return {name: _text(at, self.value(name)) for name, at in options if self.value(name) != usual.value(name)}

    def read(self, parts: Mapping[str, str]) -> Self:
        """These settings, with whatever an address says of them."""
        return self.changed(**{name: _value(at, parts[name]) for name, at in self.options().items() if name in parts})


def _text(option: Option, value: Any) -> str:
    if option.kind == "switch":
        return str(int(value))
    return " ".join(value) if option.kind == "texts" else written(option, value)


def _value(option: Option, text: str) -> Any:
    if option.kind == "switch":
        check_choice(f"The setting '{option.name}'", text, ("0", "1"))
        return text == "1"
    return option.cleaned(text.split() if option.kind == "texts" else parsed(option, text))


KIND = Option(
    "rows",
    "Kind of data",
    "",
    "choice",
    {key: design.label for key, design in DESIGNS.items()},
    name="design",
)
_METHODS = Option((), "Estimators to compare", "", "texts", name="methods")


@dataclass(frozen=True)
class Setup(Settings):
    """A simulation: of a lesson, of the lab, or the one behind an exercise that is being set."""

    experiment: Experiment = field(default_factory=Experiment)
    replications: int = _replications(200)
    seed: int = declared(0, "Seed", "The same seed gives the same data sets.", "whole", bounds=(0, MOST_SEED))
    data_set: int = declared(1, "Data set number", "", "whole", bounds=(1, _MOST_DATA_SETS))
    origin: str = declared("", "Lesson", "The one that these settings started from.", "text")
    question: str = declared(USUAL_QUESTION, "Your question", "", "text")

    @property
    def design(self) -> World:
        return self.experiment.design

    @property
    def arguments(self) -> tuple[object, ...]:
        return self.experiment, self.replications, self.seed

    def options(self) -> dict[str, Option]:
        spec, learns = self.experiment.spec, bool(self.design.controls)
        method = (name for name in METHOD_OPTIONS if spec.applies(name) and (learns or name == "level"))
        return {
            "design": KIND,
            **options_of(type(self.design)),
            "methods": _METHODS,
            **{name: all_options()[name] for name in method},
            **options_of(Setup),
        }

    def value(self, name: str) -> Any:
        if name in ("design", "methods"):
            return self.design.key if name == "design" else self.experiment.methods
        if name in METHOD_OPTIONS:
            return self.experiment.spec.value(name)
        return getattr(self if name in options_of(Setup) else self.design, name)

    def changed(self, **values: Any) -> Self:
        """Another kind of data starts from its own usual design and estimators."""
        experiment, own = self.experiment, {name: values.pop(name) for name in options_of(Setup) if name in values}
        if (kind := values.pop("design", self.design.key)) != self.design.key:
            experiment, own = Experiment(DESIGNS[kind](), spec=experiment.spec), {"origin": ""} | own
        for name in values.keys() & SLIDERS.keys():
            if values[name] not in SLIDERS[name]:
                stops = quoted((f"{stop:g}" for stop in SLIDERS[name]), most=25)
                raise SettingError(f"In the lab, '{name}' must be one of {stops}.")
        if values.get("binary") is False and experiment.spec.value("treatment_learner") == "logit":
            values.setdefault("treatment_learner", None)
        return replace(self, experiment=experiment.changed(**values) if values else experiment, **own)

    def parts(self, usual: Settings) -> dict[str, str]:
        """What is usual depends on the kind of data."""
        kind = {"design": self.design.key} if self.design.key != usual.value("design") else {}
        return kind | super().parts(usual.changed(**kind))

    def read(self, parts: Mapping[str, str]) -> Self:
        """The kind of data decides which options there are, and the learner which of its own apply."""
        found = self
        for name in ("design", "learner"):
            found = Settings.read(found, {name: parts[name]}) if name in parts else found
        return Settings.read(found, parts)

    def data_parts(self) -> dict[str, str]:
        """Only what decides the data set."""
        return Setup(Experiment(self.design), seed=self.seed, data_set=self.data_set).parts(Setup())


def lesson_setup(key: str) -> Setup:
    return Setup(LESSONS[key].experiment, LESSONS[key].replications)


@dataclass(frozen=True)
class Planting(Settings):
    """The planted test."""

    learners: tuple[str, ...] = declared(LEARNERS, "Learners to test", "", "texts")
    effect: float | None = declared(None, "Effect to plant", "", "number", unset="As in the data")
    truth: str = declared(
        "auto", "Learner that builds the truth", "It has a home advantage, so try more than one.", "choice", TESTABLE
    )
    replications: int = _replications(100)

    def __post_init__(self) -> None:
        super().__post_init__()
        for each in self.learners:
            check_choice("A learner to test", each, TESTABLE)


STEPPED_DATA = {
    "simulated": "Simulated, with a true effect of 1",
    "401k": "401(k) plans",
    "training": "Job training",
    "own": "In the workbench",
}


@dataclass(frozen=True)
class Stepping(Settings):
    """The stepper."""

    data: str = declared("simulated", "Data", "", "choice", STEPPED_DATA)
    step: int = declared(0, "Step", "", "whole", bounds=(0, 100))


@dataclass(frozen=True)
class Attempt(Settings):
    """A student at an exercise."""

    exercise: Exercise | None = None
    word: str = declared("", "Your word", "Such as your name. The same word always gives the same data.", "text")
    answer: float | None = declared(None, "Your answer", "", "number", unset="A number")
    is_committed: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "word", plain_word(self.word) if self.word.strip() else "")

    def parts(self, usual: Settings) -> dict[str, str]:
        """An answer is in the address only once it has been committed to."""
        own = super(Attempt, self if self.is_committed else replace(self, answer=None)).parts(usual)
        return {"task": task_of(self.exercise), **own} if self.exercise else {}

    def read(self, parts: Mapping[str, str]) -> Self:
        asked = dict(parse_qsl(unpacked(parts.get("task", "")).decode(errors="replace")))
        setup, found = Setup().read(asked), super().read(parts)
        is_committed = bool(found.word) and found.answer is not None
        return replace(found, exercise=Exercise(setup.design, asked.get("question", "")), is_committed=is_committed)


def task_of(exercise: Exercise) -> str:
    """Packed, so that the address does not spell out the design's traps. The truth is not in it at all."""
    return packed(urlencode(Setup(Experiment(exercise.design)).parts(Setup()) | {"question": exercise.question}))
