"""The meta-learners and the causal forest as estimators of their own."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

from orthofit.arrays import Floats, Matrix, Vector
from orthofit.data.inputs import sample_from
from orthofit.errors import SettingError, quoted
from orthofit.estimators.array_inputs import given_folds
from orthofit.fit import fit
from orthofit.learners.catalogue import LearnerChoice, learner_spec
from orthofit.models.irm.model import Interactive
from orthofit.models.plr.model import PartiallyLinear
from orthofit.options import check_choice
from orthofit.postestimation.metalearners import METHODS, EffectLearning
from orthofit.spec.settings import CrossFit, Learners
from orthofit.spec.specification import Specification
from orthofit.work import complete


@dataclass(eq=False)
class MetaLearner:
    """Each row's treatment effect, by a meta-learner or a causal forest.

    Parameters
    ----------
    kind : {"s", "t", "x", "r", "dr", "forest"}, default "dr"
        The method.
    learner : str, list or estimator, default "auto"
        Learns the outcome.
    treatment_learner, final_learner : optional
        Learn the treatment and the effect. By default, `learner` does. Only "x", "r" and "dr" have a final learner.
    n_folds : int, default 5
        Folds for cross-fitting.
    random_state : int, default 42
        The seed.
    clip : float
        How close a propensity may come to 0 or 1. "r" and "forest" take neither this nor `accept_poor_overlap`.
    accept_poor_overlap : bool, default False
        Whether to learn effects even where many rows have no counterparts in the other arm, instead of refusing.

    Attributes
    ----------
    effects_ : ndarray
        After `fit`, each row's effect.
    """

    kind: str = "dr"
    learner: LearnerChoice = "auto"
    _: KW_ONLY
    treatment_learner: LearnerChoice | None = None
    final_learner: LearnerChoice | None = None
    n_folds: int = 5
    random_state: int = 42
    clip: float = Interactive.clip
    accept_poor_overlap: bool = False

    def __post_init__(self) -> None:
        kind = str(self.kind).lower()
        check_choice("kind", kind, METHODS)
        unused = ["final_learner"] if kind in ("s", "t", "forest") else []
        if not METHODS[kind].needs_arms:
            unused += ["clip", "accept_poor_overlap"]
        if idle := [name for name in unused if getattr(self, name) != getattr(MetaLearner, name)]:
            raise SettingError(f"{quoted(idle)} would have no effect in the {METHODS[kind].label}. Leave it out.")

    def fit(
        self,
        Y: Vector,
        D: Vector,
        X: Matrix,
        *,
        clusters: Matrix | None = None,
        weights: Vector | None = None,
        folds: Vector | None = None,
    ) -> Self:
        """Learn each row's effect.

        Parameters
        ----------
        Y, D : array-like of shape (n,)
            The outcome and the treatment.
        X : array-like of shape (n, p)
            The controls, with which the effect may vary.
        clusters, weights, folds : array-like of shape (n,), optional
            Each row's cluster, sampling weight and fold.

        Returns
        -------
        self
        """
        method, sample = METHODS[self.kind.lower()], sample_from(Y, D, X, clusters=clusters, weights=weights)
        if len(sample.treatments) > 1:
            raise SettingError(f"The {method.label} takes one treatment.")
        outcome, treatment, final = (
            learner_spec(self.learner if each is None else each)
            for each in (self.learner, self.treatment_learner, self.final_learner)
        )
        model = Interactive(self.clip, self.accept_poor_overlap) if method.needs_arms else PartiallyLinear()
        spec = Specification(model, Learners(outcome, treatment), CrossFit(self.n_folds, 1, self.random_state))
        result = complete(fit(spec, sample, given_folds(folds, sample, spec)))
        job = EffectLearning.after(result, final, held_out=False)
        self.effects_: Floats = complete(method.learn(job))
        return self
