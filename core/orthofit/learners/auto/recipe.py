"""The members of the default stack."""

from dataclasses import dataclass

from orthofit.learners.base import Learner, Training
from orthofit.learners.linear.ridge import Ridge
from orthofit.learners.logistic.penalised import LogisticPostLasso, LogisticRidge
from orthofit.learners.post_lasso import PostLasso
from orthofit.learners.recipe import Recipe
from orthofit.learners.trees import Boosting


@dataclass(frozen=True)
class Auto(Recipe):
    name = "auto"
    shares_targets = False

    def members(self, training: Training) -> dict[str, Learner]:
        if training.probability:
            return {"ridge": LogisticRidge(), "post_lasso": LogisticPostLasso(), "boosting": Boosting()}
        return {"ridge": Ridge(), "post_lasso": PostLasso(), "boosting": Boosting()}
