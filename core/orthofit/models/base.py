"""What a causal model declares. Nothing outside this package asks which model it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.crossfit.nuisances import OUTCOME, Fitted, Key, Nuisance
from orthofit.data.roles import register
from orthofit.data.sample import Role, Sample
from orthofit.inference.effects import Effects, Parameter
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.fixed_effects import with_group_means
from orthofit.models.requirements import Requirements
from orthofit.options import Declared
from orthofit.reasons import Reason

MODELS: dict[str, type["Model"]] = {}
"""Every model by its key, in the order in which they are offered."""

_MOST_STRATIFIERS = 7
"""Two-valued columns whose combinations still fit in one byte."""

T = TypeVar("T")


class Menu(NamedTuple):
    """How the page and the command offer a model."""

    label: str
    question: str
    """What it answers, in plain words."""
    description: str = ""
    """A line of help under the question."""
    rank: int = 100
    """Models are offered from the lowest rank up."""


class Conventions(NamedTuple):
    """What the rest of the specification decides about a model's scores."""

    calibrated: bool = False
    """Whether propensities are also clipped where the rows stop bearing them out, as the default learner's are."""
    as_peers: bool = False
    """Whether to depart from Orthofit's own choices wherever that reproduces other packages."""
    plain_errors: bool = False
    """Whether the standard errors are a textbook formula, with no correction for few units."""


@dataclass(frozen=True, eq=False)
class ParameterSet:
    """Further parameters of the same fit, such as the effects in each period. They are solved when first asked for."""

    parameters: tuple[Parameter, ...]
    effects: Callable[[Fitted], Effects]


@dataclass(frozen=True)
class Model(Declared, ABC):
    """A causal model: a frozen dataclass whose `declared` fields are its options.

    A subclass needs its names and `effects`. The rest defaults to partialling out: the outcome, each treatment and each
    instrument are learned from all rows, and there is one parameter for each treatment. Its wording and its charts
    stand apart, in a `Presentation`.
    """

    conventions: Conventions = field(default=Conventions(), kw_only=True)

    key: ClassVar[str]
    """Its name in the library, the command and saved analyses. Declaring one registers the model."""
    title: ClassVar[str]
    """Its name in a sentence, after "the"."""
    menu: ClassVar[Menu]
    requires: ClassVar[Requirements] = Requirements()
    cross_fitted: ClassVar[bool] = True
    """If not, each nuisance is fitted once on all rows, and the default covariance is HC1."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "key" in vars(cls):
            for role in cls.requires.taken:
                register(role, cls.requires.designs)
            ranked = sorted({**MODELS, cls.key: cls}.items(), key=lambda item: item[1].menu.rank)
            MODELS.clear()
            MODELS.update(ranked)

    @property
    def effect_name(self) -> str:
        """The quantity estimated, after "the"."""
        return "effect"

    @property
    def refusals(self) -> Mapping[str, Reason]:
        """The keys of `FOLLOW_UPS` that have no answer in this model, each with the reason."""
        return {}

    def for_sample(self, sample: Sample) -> "Model":
        """The model itself, or a variant with the same key for this kind of sample."""
        return self

    def prepare(self, sample: Sample) -> Sample:
        """The sample with the rows, clusters and coding that the model uses, or a refusal. It is called once."""
        return self.requires.coded(sample, self.title)

    def nuisances(self, sample: Sample, outcome: LearnerSpec, treatment: LearnerSpec) -> dict[Key, Nuisance]:
        """The conditional means to learn, given the learners of the outcome and of the treatment."""
        return {
            Key(role, place): Nuisance(variable.name, values, outcome if role == "outcome" else treatment)
            for role, place, variable, values in sample.observed()
        }

    def features(self, sample: Sample) -> Floats:
        """What the learners are given: the controls and their means within the units of each fixed effect."""
        groupings = [effect.codes for effect in sample.fixed_effects if effect.grouping and not effect.additive]
        numbers = [column for column, each in zip(sample.x.T, sample.controls, strict=True) if each.level is None]
        return with_group_means(sample.x, numbers, groupings, sample.weights)

    def with_fixed_effects(self, sample: Sample, fitted: Fitted) -> Fitted:
        """The predictions, shifted level by level so that the residuals hold no fixed effect."""
        return shifted_by_level(sample, fitted, {Key(role, at): values for role, at, _, values in sample.observed()})

    def fold_groups(self, sample: Sample) -> tuple[Ints | None, Ints | None]:
        """What automatic folds keep whole, and what they spread evenly: two-valued treatments and instruments."""
        observed = sample.observed("instrument", "treatment")
        sides = [each.values != each.values[0] for each in observed if each.variable.level is not None]
        strata = np.packbits(sides[:_MOST_STRATIFIERS], axis=0, bitorder="little")[0].astype(np.intp) if sides else None
        return sample.clusters, strata

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        """The outcome and the treatments, less what the controls alone predict."""
        return sample.y - fitted[OUTCOME], residualise(sample, fitted, "treatment")

    @abstractmethod
    def effects(self, sample: Sample, fitted: Fitted) -> Effects:
        """The estimating equations, given one split's predictions."""

    def parameters(self, sample: Sample) -> tuple[Parameter, ...]:
        """What each of the values of `Effects.combine` is."""
        return tuple(Parameter(each.name, each.title, at, each.change) for at, each in enumerate(sample.treatments))

    def parameter_sets(self, sample: Sample) -> dict[str, ParameterSet]:
        """Further sets of estimates, by the key under which JSON and `DMLResult.family` give them."""
        return {}

    def check_fit(self, sample: Sample, splits: Sequence[Fitted]) -> None:
        """Raise `NotEstimableError` if the fit shows that this model's interval could not be trusted."""

    def baselines(self, sample: Sample) -> dict[str, list[Sample]]:
        """By label, the samples whose least-squares estimates stand beside this model's.

        Their treatments, one after another, go with the parameters of the same name, or else of the same treatment.
        """
        plain = replace(sample, z=sample.z[:, :0], instruments=())
        ways = {0: "", 2: "Two-way "}.get(len(sample.declared_effects), "Fixed-effects ")
        found = {"Unadjusted": [plain.without_controls()], f"{ways}OLS": [plain]}
        return found | ({f"{ways}2SLS": [sample]} if sample.instruments else {})


def shifted_by_level(sample: Sample, fitted: Fitted, targets: Mapping[Key, Floats]) -> Fitted:
    """The predictions, with those of these targets shifted so that their residuals hold no fixed effect."""
    # With no controls, the folds' means would only add noise.
    means = fitted if sample.controls else dict.fromkeys(targets, np.zeros(sample.n))
    return {**fitted, **{key: target - sample.within(target - means[key]) for key, target in targets.items()}}


def residualise(sample: Sample, fitted: Fitted, role: Role) -> Floats:
    """Rows × columns: what the controls leave of each treatment, or of each instrument."""
    return np.column_stack([values - fitted[Key(role, place)] for _, place, _, values in sample.observed(role)])


def cached_on_sample(derive: Callable[[Sample], T]) -> Callable[[Sample], T]:
    """Decorate a function of a sample alone, so that it is worked out once for each sample."""

    @wraps(derive)
    def cached(sample: Sample) -> T:
        if (key := derive.__qualname__) not in sample.cache:
            sample.cache[key] = derive(sample)
        return sample.cache[key]

    return cached
