"""A design, and the estimators to try on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from orthofit.analysis.plan import Analysis
from orthofit.errors import SettingError, quoted
from orthofit.fit import fit
from orthofit.inference.estimates import Estimates
from orthofit.lab.design import Design
from orthofit.lab.methods import METHODS, Trial, learner_label
from orthofit.lab.runner import Contender, Contest, Scenario
from orthofit.lab.world import SimulatedData, World
from orthofit.learners.catalogue import learner_spec
from orthofit.options import check_choice, options_of
from orthofit.result import DMLResult
from orthofit.spec.specification import DEFAULT, Specification
from orthofit.work import Work

USUAL_SPEC = DEFAULT.changed(learner="lasso", n_repeats=1)
"""Quick enough to fit hundreds of times."""


@dataclass(frozen=True, init=False)
class Experiment(Scenario):
    """Estimators to compare on data sets from one design.

    Parameters
    ----------
    design : World, optional
        The simulated world: a `Design`, which is the default, or one of the other designs.
    methods : sequence of str, optional
        Keys of `METHODS`. By default, the design's usual ones.
    learner, treatment_learner : str, list or estimator, optional
        As for the estimators.
    spec : Specification, optional
        The options to start from: by default the lasso, on one split.
    **options
        Any others, such as `n_folds` or `level`. The model and the kind of data come from the design.
    """

    design: World
    methods: tuple[str, ...]
    spec: Specification

    def __init__(
        self,
        design: World | None = None,
        methods: Sequence[str] | None = None,
        learner: Any = None,
        treatment_learner: Any = None,
        spec: Specification = USUAL_SPEC,
        **options: Any,
    ) -> None:
        design = design or Design()
        named = design.usual_methods if methods is None else [methods] if isinstance(methods, str) else methods
        if not named:
            raise SettingError("Choose at least one estimator to compare.")
        for key in named:
            check_choice("An estimator", key, METHODS)
        if unsuited := [key for key in named if key not in design.methods]:
            raise SettingError(
                f"This design cannot have {quoted(unsuited)}. Its estimators are {quoted(design.methods, most=12)}."
                + (" Those of the ATE need a two-valued treatment." if isinstance(design, Design) else "")
            )
        for name, own in (("learner", learner), ("treatment_learner", treatment_learner)):
            if own is not None:
                built = learner_spec(own)
                options[name] = own if isinstance(own, str) else built
        spec = spec.changed(**options) if options else spec
        if fixed := [name for name in ("model", "design") if spec.is_set(name)]:
            raise SettingError(f"In a simulation, the design and the estimators decide {quoted(fixed)}.")
        vars(self).update(design=design, methods=tuple(dict.fromkeys(named)), spec=spec)

    def changed(self, **options: Any) -> "Experiment":
        """Make a copy with other options. Estimators that cease to suit the design are left out.

        Parameters
        ----------
        **options
            Those of the design or of the specification, and `methods`.

        Returns
        -------
        Experiment
        """
        own = {name: options.pop(name) for name in options_of(type(self.design)) if name in options}
        design = self.design.changed(**own)
        methods = options.pop("methods", [key for key in self.methods if key in design.methods] or None)
        return Experiment(design, methods, spec=self.spec.changed(**options))

    @property
    def analysis(self) -> Analysis:
        """The sound analysis of a data set, as the workbench and `orthofit.analysis.run` take it."""
        return self.design.analysis(self.spec)

    def contest(self) -> Contest:
        """Each estimator's label, and the true value that it aims at."""
        design, spec = self.design, self.spec
        contenders = {
            key: Contender(self.label(key), design.weighted_effect if METHODS[key].weighted else design.effect)
            for key in self.methods
        }
        outcome, treatment = learner_label(spec.outcome_learner), learner_label(spec.treatment_learner)
        learners = outcome if outcome == treatment else f"{outcome} for the outcome; {treatment} for the treatment"
        notes = (f"DML's learner: {learners}.",) if design.controls else ()
        return Contest(contenders, design.effect, spec.inference.level, notes)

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
        outcome, treatment = learner_label(self.spec.outcome_learner), learner_label(self.spec.treatment_learner)
        is_plain = outcome == treatment and self.spec.learners.learner != "lasso"
        contrasts = {
            "ate": "DML, partially linear",
            "ate_forced": "DML, partially linear",
            "oracle": "DML, confounder hidden",
            "dml_lasso": f"DML, {outcome.lower()}" if is_plain else "DML, chosen learner",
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
        trial = Trial(self.design.draw(seed, replication), self.analysis)
        return [METHODS[key].run(trial) for key in self.methods]

    def fitted(self, data: SimulatedData) -> Work[DMLResult]:
        """The sound analysis's full fit of one data set.

        Parameters
        ----------
        data : SimulatedData
            Drawn from the design.

        Returns
        -------
        Work
        """
        return DMLResult((yield from fit(self.analysis.spec, data.sample())))
