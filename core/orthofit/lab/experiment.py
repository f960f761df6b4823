"""A design, and the estimators to try on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from orthofit.engine.estimation import Estimation
from orthofit.errors import SettingError, quoted
from orthofit.fit import fit
from orthofit.inference.estimates import Estimates
from orthofit.lab.design import Design, SimulatedData
from orthofit.lab.methods import METHODS, Trial, learner_label
from orthofit.lab.runner import Contender, Contest, Scenario
from orthofit.learners.catalogue import learner_spec
from orthofit.options import check_choice
from orthofit.spec import DEFAULT, Specification
from orthofit.work import Work


@dataclass(frozen=True)
class Experiment(Scenario):
    """Estimators to compare on data sets from one design.

    Parameters
    ----------
    design : Design
        The simulated world.
    methods : sequence of str
        Keys of `METHODS`.
    learner, treatment_learner : str, list or estimator
        As for the estimators. Every other setting is their default, with one split.
    """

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
        self.spec()

    def spec(self) -> Specification:
        """The settings with which DML is fitted."""
        for_treatment = None if self.treatment_learner is None else learner_spec(self.treatment_learner)
        return DEFAULT.changed(learner=learner_spec(self.learner), treatment_learner=for_treatment, n_repeats=1)

    def contest(self) -> Contest:
        """Each estimator's label, and the true value that it aims at."""
        design, methods = self.design, {key: METHODS[key] for key in self.methods}
        contenders = {
            key: Contender(self.label(key), design.weighted_effect if method.weighted else design.effect)
            for key, method in methods.items()
        }
        spec = self.spec()
        outcome, treatment = learner_label(spec.outcome_learner), learner_label(spec.treatment_learner)
        learners = outcome if outcome == treatment else f"{outcome} for the outcome; {treatment} for the treatment"
        return Contest(contenders, design.effect, spec.inference.level, (f"DML's learner: {learners}.",))

    def label(self, key: str) -> str:
        """An estimator's name. Plain DML is named for whatever sets it apart from the others.

        Parameters
        ----------
        key : str
            One of `methods`.

        Returns
        -------
        str
        """
        contrasts = {
            "ate": "DML, partially linear",
            "ate_forced": "DML, partially linear",
            "oracle": "DML, confounder hidden",
            "dml_lasso": f"DML, {learner_label(self.spec().outcome_learner).lower()}",
        }
        fitting = (label for other, label in contrasts.items() if key == "dml" and other in self.methods)
        return next(fitting, METHODS[key].label)

    def attempts(self, seed: int, replication: int) -> list[Work[Estimates]]:
        """Each estimator's fit of one data set, not yet begun.

        Parameters
        ----------
        seed, replication : int
            Which data set.

        Returns
        -------
        list of Work
        """
        trial = Trial(self.design.draw(seed, replication), self.spec())
        return [METHODS[key].run(trial) for key in self.methods]

    def fitted(self, data: SimulatedData) -> Work[Estimation]:
        """DML's full fit of one data set.

        Parameters
        ----------
        data : SimulatedData
            Drawn from the design.

        Returns
        -------
        Work
        """
        return fit(self.spec(), data.sample())
