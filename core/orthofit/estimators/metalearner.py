"""The meta-learners and the causal forest as estimators of their own."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from orthofit.arrays import Floats
from orthofit.data.inputs import aligned_folds, sample_from
from orthofit.errors import SettingError
from orthofit.fit import fit
from orthofit.learners.catalogue import learner_spec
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
        Learn the treatment and the effect. By default, `learner` does.
    n_folds : int, default 5
        Folds for cross-fitting.
    random_state : int, default 42
        The seed.
    clip : float
        How close a propensity may come to 0 or 1.
    accept_poor_overlap : bool, default False
        Whether to learn effects even where many rows have no counterparts in the other arm, instead of refusing.

    Attributes
    ----------
    effects_ : ndarray
        After `fit`, each row's effect.
    """

    kind: str = "dr"
    learner: Any = "auto"
    _: KW_ONLY
    treatment_learner: Any = None
    final_learner: Any = None
    n_folds: int = 5
    random_state: int = 42
    clip: float = Interactive.clip
    accept_poor_overlap: bool = False

    def __post_init__(self) -> None:
        check_choice("kind", str(self.kind).lower(), METHODS)

    def fit(self, Y: Any, D: Any, X: Any, *, clusters: Any = None, weights: Any = None, folds: Any = None) -> Self:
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
        given = aligned_folds(folds, sample)
        result = complete(fit(spec, sample, None if given is None else given[:, :1]))
        job = EffectLearning.after(result, final, held_out=False)
        self.effects_: Floats = complete(method.learn(job))
        return self
