"""How to estimate, apart from the data."""

from dataclasses import dataclass

from orthofit.errors import SettingError
from orthofit.learners.recipe import Recipe, is_same
from orthofit.models.base import Model
from orthofit.options import check_between, check_choice, check_whole

SPLITS = ("auto", "permutation", "splitmix64")


@dataclass(frozen=True, eq=False)
class Settings:
    model: Model
    learner: Recipe
    treatment_learner: Recipe
    n_folds: int = 5
    seed: int = 42
    n_repeats: int | None = 1
    """None is as many as the data need for the automatic learner, and one for any other."""
    split: str = "auto"
    vcov: str | None = None
    lags: int | None = None
    level: float = 0.95
    cross_fit: bool = True
    """If not, each nuisance is fitted once on all rows, and the default covariance is HC1."""

    def __post_init__(self) -> None:
        check_whole("The number of folds", self.n_folds, 2)
        if self.n_repeats is not None:
            check_whole("The number of repeats", self.n_repeats, 1)
        check_whole("The seed", self.seed, 0)
        check_choice("split", self.split, SPLITS)
        check_between("The confidence level", self.level, 0, 1)
        if not self.cross_fit and self.n_repeats not in (None, 1):
            raise SettingError("Without sample splitting there is nothing to repeat. Set the repeats to 1.")
        # Nuisances are learned together if they have the very same recipe, however often it was named.
        if is_same(self.treatment_learner, self.learner):
            object.__setattr__(self, "treatment_learner", self.learner)

    @property
    def repeats_as_needed(self) -> bool:
        return self.n_repeats is None and self.cross_fit and (self.learner.adaptive or self.treatment_learner.adaptive)
