"""What a causal model declares. Nothing outside this package asks which model it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, TypeAlias

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.crossfit.nuisances import OUTCOME, TREATMENT, Key, Nuisance
from orthofit.data.sample import Role, Sample
from orthofit.data.steps import Roles
from orthofit.errors import Finding, SettingError, quoted
from orthofit.inference.effects import Parameter
from orthofit.inference.estimates import Estimates
from orthofit.inference.propensity import Arms, stranded_share
from orthofit.inference.solver import Score
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.fixed_effects import with_group_means
from orthofit.options import Declared
from orthofit.report.section import Section

if TYPE_CHECKING:
    from orthofit.engine.estimation import Estimation

Fitted: TypeAlias = Mapping[Key, Floats]
"""Each nuisance's held-out predictions."""

MODELS: dict[str, type["Model"]] = {}
"""By key, in the order in which they are offered."""

_MOST_STRATIFIERS = 7

FOLLOW_UPS = {
    "subgroups": "Effects that vary with a column",
    "row_effects": "Effects for each row",
    "sensitivity": "Bounds on hidden confounding",
    "stability": "Fits on other splits",
    "placebo": "Placebo fits",
}


@dataclass(frozen=True, eq=False)
class ParameterSet:
    """Further parameters of the same fit, such as the effects in each period. They are solved when first asked for."""

    parameters: tuple[Parameter, ...]
    scores: Callable[[Fitted], list[Score]]
    combine: Callable[[Floats], Floats] = lambda coefficients: coefficients
    reported: Callable[[Estimates], Estimates] = lambda found: found


@dataclass(frozen=True, eq=False)
class SensitivityTerms:
    """What hidden confounding acts on: the outcome's residual, and terms that average to E[α²] (α: Riesz weights)."""

    residual: Floats
    riesz_terms: Floats


@dataclass(frozen=True)
class Model(Declared, ABC):
    """A causal model: a frozen dataclass whose `declared` fields are its options.

    A subclass needs its names and `scores`. The rest defaults to partialling out: the outcome, each treatment and each
    instrument are learned from all rows, and there is one parameter for each treatment.
    """

    key: ClassVar[str]
    """Its name in the library, the command and saved analyses. Declaring one registers the model."""
    rank: ClassVar[int] = 100
    """Models are offered from the lowest rank up."""
    label: ClassVar[str]
    """Its name in a menu."""
    title: ClassVar[str]
    """Its name in a sentence, after "the"."""
    question: ClassVar[str]
    """What it answers, in plain words."""
    description: ClassVar[str] = ""
    """A line of help under the question."""
    method: ClassVar[tuple[str, str]] = ("Double ML", "double/debiased machine learning (Chernozhukov et al. 2018)")
    """The estimator's short name, and its description in the methods paragraph."""
    roles: ClassVar[tuple[str, ...]] = ()
    """The fields of `Roles` that it needs, among those that only some models take."""
    optional_roles: ClassVar[tuple[str, ...]] = ()
    """Those that it can do with or without."""
    designs: ClassVar[tuple[str, ...]] = ("rows", "panel", "series")
    """The kinds of data that it is for, the usual one first."""
    two_valued: ClassVar[tuple[Role, ...]] = ()
    """The roles that must be one column with two values. They are coded 0 and 1."""
    several_treatments: ClassVar[bool] = False
    """Whether it takes more than one treatment."""
    follow_ups: ClassVar[tuple[str, ...]] = ("stability", "placebo")
    """The keys of `FOLLOW_UPS` that apply. Subgroups need a single score, and sensitivity `sensitivity_terms`."""
    sections: ClassVar[Mapping[str, Section]] = {}
    """Its own exhibits, which follow the estimate."""
    omits: ClassVar[tuple[str, ...]] = ()
    """The keys of shared sections, the codes of shared findings, and "score_intervals", that do not apply to it."""
    axis: ClassVar[str] = ""
    """If its parameters lie along a curve, what their `at` measures. They then share one headline and one chart."""
    learned_first: ClassVar[tuple[Key, ...]] = ()
    """The nuisances that `second_stage` needs before the others can be learned."""
    cross_fitted: ClassVar[bool] = True
    """If not, each nuisance is fitted once on all rows, and the default covariance is HC1."""
    fixed_learner: ClassVar[str] = ""
    """An alias, if the model leaves no choice of learner."""
    shares_stack_weights: ClassVar[bool] = False
    """Whether the default learner gives all its nuisances the same weights, so that it averages whole estimators."""
    weighs_by_propensity: ClassVar[bool] = False
    """Whether a row counts for more the less likely its arm was."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "key" in vars(cls):
            ranked = sorted({**MODELS, cls.key: cls}.items(), key=lambda item: item[1].rank)
            MODELS.clear()
            MODELS.update(ranked)

    @classmethod
    def suits(cls, roles: Roles, levels: Mapping[str, int]) -> bool:
        """Whether the page offers it for these columns. `levels` counts each one's levels; a plain number has 0."""
        names = roles.by_role()
        binary = all([levels.get(name) for name in names[role]] == [2] for role in cls.two_valued)
        return binary and cls.takes(roles.special)

    @classmethod
    def takes(cls, roles: Collection[str]) -> bool:
        """Whether it can do with just these of the roles that only some models take."""
        return set(cls.roles) <= set(roles) <= {*cls.roles, *cls.optional_roles}

    def variant(self, sample: Sample) -> "Model":
        """The model itself, or a subclass with the same key for this kind of sample. Asking twice changes nothing."""
        return self

    def arranged(self, sample: Sample) -> Sample:
        """With the rows and clusters that the model uses, once, before the checks."""
        return sample

    def prepared(self, sample: Sample) -> Sample:
        """The sample coded as the model needs it, or a refusal. Doing it twice changes nothing."""
        if not self.takes(("instruments",) * bool(sample.instruments)):
            wrong = "takes no instrument" if sample.instruments else "needs an instrument"
            raise SettingError(f"The {self.title} {wrong}. Change the model or the instruments.")
        if len(sample.treatments) > 1 and not self.several_treatments:
            raise SettingError(
                f"The {self.title} takes one treatment, but got {quoted(each.name for each in sample.treatments)}. "
                "Keep one comparison, or use the partially linear model."
            )
        for role in self.two_valued:
            sample = as_indicator(sample, role, self.title)
        return sample

    def nuisances(self, sample: Sample, outcome: LearnerSpec, treatment: LearnerSpec) -> dict[Key, Nuisance]:
        """The conditional means to learn, given the learners of the outcome and of the treatment."""
        return {
            Key(role, place): Nuisance(variable.name, values, outcome if role == "outcome" else treatment)
            for role, place, variable, values in sample.observed()
        }

    def second_stage(self, sample: Sample, nuisances: dict[Key, Nuisance], first: Fitted) -> dict[Key, Nuisance]:
        """The same nuisances, with any targets that depend on the first split's predictions of `learned_first`."""
        return nuisances

    def features(self, sample: Sample) -> Floats:
        """What the learners are given: the controls and their means within the units of each fixed effect."""
        groupings = [effect.codes for effect in sample.fixed_effects if effect.grouping and not effect.additive]
        numbers = [column for column, each in zip(sample.x.T, sample.controls, strict=True) if each.level is None]
        return with_group_means(sample.x, numbers, groupings, sample.weights)

    def with_fixed_effects(self, sample: Sample, fitted: Fitted) -> Fitted:
        """The predictions, shifted level by level so that the residuals hold no fixed effect."""
        targets = {Key(role, place): values for role, place, _, values in sample.observed()}
        fitted = (
            fitted if sample.controls else dict.fromkeys(targets, np.zeros(sample.n))
        )  # Folds' means are only noise.
        return {key: target - sample.within(target - fitted[key]) for key, target in targets.items()}

    def fold_groups(self, sample: Sample) -> tuple[Ints | None, Ints | None]:
        """What automatic folds keep whole, and what they spread evenly: two-valued treatments and instruments."""
        observed = sample.observed("instrument", "treatment")
        sides = [each.values != each.values[0] for each in observed if each.variable.level is not None]
        strata = np.packbits(sides[:_MOST_STRATIFIERS], axis=0, bitorder="little")[0].astype(np.intp) if sides else None
        return sample.clusters, strata

    def emphasis(self, fitted: Fitted) -> dict[Key, Floats]:
        """For a nuisance that is learned from some rows and used on others: how many of those each row stands for."""
        return {}

    @abstractmethod
    def scores(self, sample: Sample, fitted: Fitted) -> list[Score]:
        """The estimating equations, each solved on its own. `linearised` makes one of a score that is not linear."""

    def combine(self, sample: Sample, coefficients: Floats) -> Floats:
        """The parameters as a smooth function of all the scores' coefficients. Their influence follows from it."""
        return coefficients

    def parameters(self, sample: Sample) -> tuple[Parameter, ...]:
        """What each of the values of `combine` is."""
        return tuple(Parameter(each.name, each.title, at, each.change) for at, each in enumerate(sample.treatments))

    def families(self, sample: Sample) -> dict[str, ParameterSet]:
        """By the key under which JSON and `DMLResult.family` give them."""
        return {}

    def reported(self, found: Estimates) -> Estimates:
        """The pooled estimates on the scale that people read, if they were made on another."""
        return found

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        """The outcome and the treatments, less what the controls alone predict."""
        return sample.y - fitted[OUTCOME], residualise(sample, fitted, "treatment")

    def outcome_residual(self, sample: Sample, fitted: Fitted) -> Floats:
        """The noise in the outcome, which a score's `outcome_weights` multiply."""
        return self.residuals(sample, fitted)[0]

    def moments(self, sample: Sample, fitted: Fitted) -> list[Score]:
        """For each parameter, the score with a column for each instrument, before they are combined."""
        return self.scores(sample, fitted)

    def interacted(self, sample: Sample, score: Score, basis: Floats) -> Score:
        """The score of an effect that is linear in the basis."""
        return score.interacted(basis)

    def with_calibrated_tails(self) -> "Model":
        """As it is under the default learner, whose most extreme propensities are checked against the rows."""
        return self

    def like_peers(self) -> "Model":
        """With any convention of other packages that the default departs from, so as to reproduce their numbers."""
        return self

    def check(self, sample: Sample, splits: Sequence[Fitted]) -> None:
        """Raise `NotEstimableError` if the fit shows that this model's interval could not be trusted."""

    def findings(self, sample: Sample, fitted: Fitted) -> Iterator[Finding]:
        """This model's own concerns about the first split."""
        return iter(())

    def result_findings(self, result: "Estimation") -> Iterator[Finding]:
        """Those that read the estimates."""
        return iter(())

    def kept(self, sample: Sample, fitted: Fitted) -> np.ndarray | bool:
        """The rows to which the model gives any part in the estimate."""
        return True

    def arms(self, sample: Sample, fitted: Fitted) -> Arms | None:
        """The two arms that overlap and balance compare, if the rows fall into two."""
        if len(sample.treatments) > 1 or sample.treatments[0].level is None or sample.instruments:
            return None
        d = sample.d[:, 0]
        arm, propensity = (d == d.max()) * 1.0, ((fitted[TREATMENT] - d.min()) / np.ptp(d)).clip(0, 1)
        weights = np.abs(arm - propensity)
        return Arms(arm, propensity, weights, weights, 0, stranded_share(propensity, sample.weights))

    def baselines(self, sample: Sample) -> dict[str, list[Sample]]:
        """By label, the samples whose least-squares estimates stand beside this model's.

        Their treatments, one after another, go with the parameters of the same name, or else of the same treatment.
        """
        plain, count = replace(sample, z=sample.z[:, :0], instruments=()), len(sample.declared_effects)
        ways = "Two-way " if count == 2 else "Fixed-effects " * bool(count)
        found = {"Unadjusted": [plain.without_controls()], f"{ways}OLS": [plain]}
        return found | ({f"{ways}2SLS": [sample]} if sample.instruments else {})

    def reduced_form(self) -> "Model":
        """The model of the instrument's own effect, which a placebo tests."""
        return self

    def sensitivity_terms(self, sample: Sample, fitted: Fitted, theta: Floats, treatment: int) -> SensitivityTerms:
        """Needed only by a model with the follow-up "sensitivity"."""
        raise NotImplementedError

    def require(self, follow_up: str) -> None:
        """Refuse a follow-up that does not apply."""
        if follow_up not in self.follow_ups:
            why = ", which rests on its instrument instead" * ("instruments" in self.roles)
            raise SettingError(f"{FOLLOW_UPS[follow_up]} do not apply to the {self.title}{why or self.limited_by}.")

    @property
    def limited_by(self) -> str:
        """The end of a follow-up's refusal, if an option or the sample is what rules it out."""
        return ""

    @property
    def effect_name(self) -> str:
        """The quantity estimated, after "the"."""
        return "effect"

    @property
    def short_name(self) -> str:
        """The same, for the head of a column."""
        return self.key.upper()

    @property
    def everyone(self) -> str:
        """The rows whose effect is estimated, as a chart's label."""
        return "All rows"

    @property
    def confounded(self) -> str:
        """What `cf_d`, a hidden confounder's strength in the treatment, is a share of."""
        return "the treatment's leftover variance"

    def headline(self, result: "Estimation", place: int) -> str:
        """A parameter's own sentence or, for a curve, that of them all. Empty leaves it to the usual wording."""
        return ""

    def whom(self, sample: Sample) -> str:
        """The end of the headline, such as " among the treated"."""
        return ""

    def assumption(self, sample: Sample) -> str:
        """What must hold for the estimate to be causal, after "This is causal only if"."""
        treatments, outcome = sample.listed("treatment"), sample.outcome.name
        effects = " and ".join(effect.name for effect in sample.declared_effects)
        if effects and not sample.instruments:
            return (
                f" whatever else affects both {treatments} and {outcome} is fixed within each "
                f"{effects.replace(' and ', ' or ')} or is "
                "among the controls, and none of those was itself affected by the treatment"
            )
        if sample.instruments:
            return (
                f", given the controls, {sample.listed('instrument')} is as good as randomly assigned and affects "
                f"{outcome} only through {treatments}"
            )
        return (
            f" the controls include everything that affects both {treatments} and {outcome}, and none of them was "
            "itself affected by the treatment"
        )

    def method_sentences(self) -> list[str]:
        """What the methods paragraph says of the score."""
        return []

    def instrument_sentences(self, sample: Sample, fitted: Fitted) -> list[str]:
        """What is said of the instrument, beyond its strength."""
        return []


def residualise(sample: Sample, fitted: Fitted, role: Role) -> Floats:
    """Rows × columns: what the controls leave of each treatment, or of each instrument."""
    return np.column_stack([values - fitted[Key(role, place)] for _, place, _, values in sample.observed(role)])


def as_indicator(sample: Sample, role: Role, title: str) -> Sample:
    """The sample with its one two-valued treatment or instrument coded 0 and 1."""
    (_, _, variable, values), *others = columns = sample.observed(role)
    if others or not ((values == values.max()) | (values == values.min())).all():
        raise SettingError(
            f"The {title} needs one {role} with two values, unlike {quoted(each.variable.name for each in columns)}. "
            "Use a partially linear model, or cut the column at a threshold."
        )
    coded, variables = (values == values.max()).astype(float)[:, None], (replace(variable, step=1.0),)
    if role == "treatment":
        return replace(sample, d=coded, treatments=variables)
    return replace(sample, z=coded, instruments=variables)
