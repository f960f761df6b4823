"""The specification: how to estimate, apart from the data. Every entry point builds one and calls `fit`."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from typing import Any

from orthofit.data.roles import ROLES
from orthofit.data.sample import Sample
from orthofit.errors import SettingError, quoted
from orthofit.inference.covariance import Covariance, covariance_for
from orthofit.learners.catalogue import learner_spec
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models import MODELS
from orthofit.models.base import Model
from orthofit.options import Option, check_between, options_of
from orthofit.reasons import NotApplicableError
from orthofit.spec.settings import CrossFit, Design, FollowUps, Inference, Learners

PRESETS: dict[str, dict[str, Any]] = {
    "Publication": {"n_folds": 10, "n_repeats": 11},
    "PartiallyLinearDML": {
        "model": "plr",
        "learner": "ridge_cv",
        "treatment_learner": None,
        "n_folds": 5,
        "n_repeats": 1,
        "split": "splitmix64",
        "vcov": "hc1",
    },
}


@dataclass(frozen=True)
class Specification:
    """Every option of an analysis, in parts. Make one with `changed`, which takes the options by their flat names.

    An option that does not apply always stands at its default, so specifications that ask the same are equal.

    >>> Specification().changed(estimand="att", n_folds=10).model.key
    'irm'
    """

    model: Model = field(default_factory=MODELS["plr"])
    learners: Learners = field(default_factory=Learners)
    crossfit: CrossFit = field(default_factory=CrossFit)
    inference: Inference = field(default_factory=Inference)
    follow_ups: FollowUps = field(default_factory=FollowUps)
    design: Design = field(default_factory=Design)

    def parts(self) -> dict[str, dict[str, Any]]:
        """The value of every option, by part and then by name, as a saved analysis holds them."""
        parts = {each.name: getattr(self, each.name) for each in fields(self)}
        found = {name: {key: getattr(part, key) for key in options_of(type(part))} for name, part in parts.items()}
        return found | {"model": {"model": self.model.key, **found["model"]}}

    @cached_property
    def values(self) -> dict[str, Any]:
        """The value of every option that the parts declare, by its flat name."""
        return {name: value for part in self.parts().values() for name, value in part.items()}

    def value(self, name: str) -> Any:
        """An option's value, or its default if it belongs to another model."""
        return self.values.get(name, all_options()[name].default)

    def is_set(self, name: str) -> bool:
        """Whether an option differs from its default."""
        return bool(self.value(name) != all_options()[name].default)

    def applies(self, name: str) -> bool:
        """Whether an option has any effect, given the others."""
        return name in self.values and bool(all_options()[name].applies(self))

    def why_idle(self, name: str) -> str:
        """The statistical reason why the model has no use for a follow-up's option, or empty text if it has a use."""
        reason = self.model.refusals.get(all_options()[name].follow_up)
        return reason.value if reason else ""

    def changed(self, /, *, lenient: Any = False, **options: Any) -> "Specification":
        """Make a copy with other values. Options that cease to apply go back to their defaults.

        An option that only one model has, such as `estimand`, selects that model. A `SettingError` is raised for an
        option that is unknown or out of range and, unless `lenient`, for one that would have no effect.
        """
        known = all_options()
        if unknown := [name[:40] for name in options if name not in known]:
            raise SettingError(f"There are settings that this version does not know: {quoted(unknown)}.")
        named = {name: known[name].cleaned(value) for name, value in options.items()}
        if named.get("lags") is not None and named.get("vcov") is None and not lenient:
            named["vcov"] = "newey_west"
        spec = self._with(self._model_for(named, lenient), named)
        wanted = self.values | named
        idle = [name for name, value in wanted.items() if value != known[name].default and not spec.applies(name)]
        if not lenient and (refused := [name for name in idle if name in named]):
            listed = " and ".join(f"'{name}' ({known[name].flag_text})" for name in refused)
            reasons = "".join(f" {why}" for why in dict.fromkeys(map(spec.why_idle, refused)) if why)
            raise SettingError(
                f"{listed} would have no effect with these settings.{reasons} Leave it out, or change them."
            )
        return spec._with(spec.model, {name: known[name].default for name in idle}) if idle else spec

    def _model_for(self, named: dict[str, Any], lenient: bool) -> Model:
        """Choose the model that is named, or else implied. This also updates `named` with a design that it takes."""
        selecting = [name for name in named if all_options()[name].selects_model and name not in self.values]
        design = named.get("design", self.design.design)
        implied = None
        if selecting or design not in self.model.requires.designs:
            roles = [role.name for role in self.model.requires.roles if ROLES[role.name].suits(design)]
            implied = model_for(roles, selecting, design)
        model = named.pop("model", implied or self.model)
        model = MODELS[model]() if isinstance(model, str) else model
        if design not in model.requires.designs:
            if "design" in named and not lenient:
                kind = all_options()["design"].choices[design].lower()
                raise NotApplicableError(f"The {model.title} is not for {kind}.", model.requires.why_not(design))
            named["design"] = model.requires.designs[0]
        return model

    def for_sample(self, sample: Sample) -> "Specification":
        """Make a copy with the variant of the model that this sample calls for, if the model has variants."""
        return replace(self, model=self.model.for_sample(sample))

    def fitted_as(self, model: Model) -> "Specification":
        """Make a copy with the model of a finished fit, which takes on this one's options that need no refit."""
        free = {name: self.value(name) for name, option in options_of(type(model)).items() if not option.refit}
        return replace(self, model=replace(model, **free))

    def once(self) -> "Specification":
        """Make a copy with a single split."""
        return self.changed(n_repeats=1) if self.model.cross_fitted else self

    def with_learner(self, learner: Any) -> "Specification":
        """Make a copy with one learner for every nuisance."""
        return self.changed(learner=learner_spec(learner), treatment_learner=None)

    def _with(self, model: Model, values: dict[str, Any]) -> "Specification":
        def updated(part: Any, new: dict[str, Any]) -> Any:
            given = (name for name in options_of(type(part)) if name in new)
            own = {name: new[name] for name in given if new[name] is not getattr(part, name)}
            return replace(part, **own) if own else part

        others = (updated(getattr(self, each.name), values) for each in fields(self)[1:])
        return Specification(updated(model, self.values | values), *others)

    @cached_property
    def outcome_learner(self) -> LearnerSpec:
        """What learns the outcome."""
        fixed = self.model.requires.learner
        return learner_spec(fixed) if fixed else self.learners.tuned()

    @cached_property
    def treatment_learner(self) -> LearnerSpec:
        """What learns the treatments and the instruments."""
        own = self.learners.treatment_learner
        return self.outcome_learner if own is None else learner_spec(own)

    @property
    def repeats_as_needed(self) -> bool:
        """Whether splits are added until the result settles."""
        adaptive = self.outcome_learner.adaptive or self.treatment_learner.adaptive
        return self.crossfit.n_repeats is None and self.model.cross_fitted and adaptive

    def covariance(self, sample: Sample) -> Covariance:
        """Choose the standard errors for a sample as it is fitted, or refuse a kind that it cannot have."""
        return covariance_for(sample, self.inference.vcov, self.inference.lags, self.model.cross_fitted)

    def fitting(self) -> tuple[object, ...]:
        """Everything that the fit depends on. It is equal for specifications that can share a fit.

        Under Newey–West the lags count, since they set the gap between folds.
        """
        serial = self.inference.vcov == "newey_west" or (self.inference.vcov is None and self.design.design == "series")
        blocked = serial and self.crossfit.split in ("auto", "blocks") and self.model.cross_fitted
        options = (value for name, value in self.values.items() if all_options()[name].refit)
        return blocked and (self.inference.lags,), *options


DEFAULT = Specification()


def level_of(alpha: float) -> float:
    """The confidence level that the library's `alpha` stands for."""
    check_between("alpha, the significance level,", alpha, 0, 1)
    return 1 - alpha


def model_for(roles: Collection[str], options: Collection[str] = (), design: str = Design.design) -> str:
    """The key of the first model that has these options, takes these special roles and is for this kind of data."""

    def misfit(model: type[Model]) -> tuple[bool, ...]:
        return (
            not set(options) <= set(options_of(model)),
            bool(model.requires.unwanted(roles)),
            design not in model.requires.designs,
            bool(model.requires.lacking(roles)),
        )

    return min(MODELS.values(), key=misfit).key


def all_options() -> dict[str, Option]:
    """Every option by name, with those of every registered model."""
    return _options_with(tuple(MODELS.values()))


@cache
def _options_with(models: tuple[type[Model], ...]) -> dict[str, Option]:
    labels = {model.key: model.menu.label for model in models}
    help = "What is assumed, and which effect is estimated."
    options = {"model": Option("plr", "Model", help, "choice", labels, also=(Model,), name="model")}
    for part in (*models, Learners, CrossFit, Inference, FollowUps, Design):
        options |= options_of(part)
    return options
