"""The meta-learners and the causal forest as estimators of their own."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from orthofit.api.estimators import fold_codes
from orthofit.arrays import Floats
from orthofit.checks.guarded import checked_fit, checked_splits
from orthofit.data.inputs import sample_from
from orthofit.engine.settings import Settings
from orthofit.errors import SettingError
from orthofit.heterogeneity.metalearners import METHODS, EffectLearning
from orthofit.learners.catalogue import recipe_for
from orthofit.models.interactive import DEFAULT_CLIP, Interactive
from orthofit.models.partially_linear import PartiallyLinear
from orthofit.options import check_choice
from orthofit.work import complete


@dataclass(eq=False)
class MetaLearner:
    """`kind` is "s", "t", "x", "r", "dr" or "forest". After `fit`, `effects_` has each row's effect."""

    kind: str = "dr"
    learner: Any = "auto"
    _: KW_ONLY
    treatment_learner: Any = None
    final_learner: Any = None
    n_folds: int = 5
    random_state: int = 42
    clip: float = DEFAULT_CLIP

    def __post_init__(self) -> None:
        check_choice("kind", str(self.kind).lower(), METHODS)

    def fit(self, Y: Any, D: Any, X: Any, *, clusters: Any = None, weights: Any = None, folds: Any = None) -> Self:
        method, sample = METHODS[self.kind.lower()], sample_from(Y, D, X, clusters=clusters, weights=weights)
        if len(sample.treatments) > 1:
            raise SettingError(f"The {method.label} takes one treatment.")
        outcome, treatment, final = (
            recipe_for(self.learner if each is None else each)
            for each in (self.learner, self.treatment_learner, self.final_learner)
        )
        settings = Settings(
            Interactive(self.clip) if method.needs_arms else PartiallyLinear(),
            outcome,
            treatment,
            self.n_folds,
            self.random_state,
        )
        splits = checked_splits(sample, settings, fold_codes(folds, sample))[:1]
        job = EffectLearning.after(complete(checked_fit(sample, settings, splits)), final, held_out=False)
        self.effects_: Floats = complete(method.learn(job))
        return self
