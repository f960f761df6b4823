"""A design, and the estimators to try on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from orthofit.checks.guarded import estimate
from orthofit.engine.estimation import Estimation
from orthofit.engine.settings import Settings
from orthofit.errors import SettingError, quoted
from orthofit.inference.estimates import Estimates
from orthofit.lab.design import Design, SimulatedData
from orthofit.lab.methods import METHODS, Trial, learner_label
from orthofit.lab.runner import Contender, Contest, Scenario
from orthofit.learners.catalogue import recipe_for
from orthofit.models.partially_linear import PartiallyLinear
from orthofit.options import check_choice
from orthofit.work import Work


@dataclass(frozen=True)
class Experiment(Scenario):
    """`learner` and `treatment_learner` are as for the estimators; every other setting is their default."""

    design: Design = field(default_factory=Design)
    methods: Sequence[str] = ("unadjusted", "lasso", "in_sample", "dml")
    learner: Any = "lasso"
    treatment_learner: Any = None

    def __post_init__(self) -> None:
        named = [self.methods] if isinstance(self.methods, str) else self.methods
        object.__setattr__(self, "methods", tuple(dict.fromkeys(named)))
        if not self.methods:
            raise SettingError("Choose at least one estimator to compare.")
        for key in self.methods:
            check_choice("An estimator", key, METHODS)
        unsuited = [METHODS[key].label for key in self.methods if METHODS[key].needs_arms and not self.design.binary]
        if unsuited:
            raise SettingError(f"A two-valued treatment is needed for {quoted(unsuited)}. Change one or the other.")
        self.settings()

    def settings(self) -> Settings:
        learner = recipe_for(self.learner)
        for_treatment = learner if self.treatment_learner is None else recipe_for(self.treatment_learner)
        return Settings(PartiallyLinear(), learner, for_treatment)

    def contest(self) -> Contest:
        design, methods = self.design, {key: METHODS[key] for key in self.methods}
        contenders = {
            key: Contender(self.label(key), design.weighted_effect if method.weighted else design.effect)
            for key, method in methods.items()
        }
        settings = self.settings()
        outcome, treatment = learner_label(settings.learner), learner_label(settings.treatment_learner)
        learners = outcome if outcome == treatment else f"{outcome} for the outcome; {treatment} for the treatment"
        return Contest(contenders, design.effect, settings.level, (f"DML's learner: {learners}.",))

    def label(self, key: str) -> str:
        """Plain DML is named for whatever sets it apart from the others."""
        contrasts = {
            "ate": "DML, partially linear",
            "ate_forced": "DML, partially linear",
            "oracle": "DML, confounder hidden",
            "dml_lasso": f"DML, {learner_label(self.settings().learner).lower()}",
        }
        fitting = (label for other, label in contrasts.items() if key == "dml" and other in self.methods)
        return next(fitting, METHODS[key].label)

    def attempts(self, seed: int, replication: int) -> list[Work[Estimates]]:
        trial = Trial(self.design.draw(seed, replication), self.settings())
        return [METHODS[key].run(trial) for key in self.methods]

    def fitted(self, data: SimulatedData) -> Work[Estimation]:
        return estimate(data.sample(), self.settings())
