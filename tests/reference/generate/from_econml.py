"""EconML's meta-learners, with effects at the sample's own rows."""

from econml.dml import NonParamDML
from econml.dr import DRLearner
from econml.metalearners import SLearner, TLearner, XLearner
from inputs import scikit_learner, splits, variables
from sklearn.base import BaseEstimator, RegressorMixin, clone

EFFECTS_HEAD = 20


class ByArm(RegressorMixin, BaseEstimator):
    """One regression for each arm. DRLearner would fit a single one, with the treatment as its last column."""

    def __init__(self, learner):
        self.learner = learner

    def fit(self, x, y):
        self.arms_ = [clone(self.learner).fit(x[x[:, -1] == arm, :-1], y[x[:, -1] == arm]) for arm in (0, 1)]
        return self

    def predict(self, x):
        untreated, treated = (arm.predict(x[:, :-1]) for arm in self.arms_)
        return untreated + x[:, -1] * (treated - untreated)


def run(case):
    settings, (y, d, x) = case["settings"], variables(case)
    names = ["outcome_learner", "treatment_learner", "final_learner"]
    outcome, treatment, final = (scikit_learner(settings[name]) if name in settings else None for name in names)
    model = {
        "s": lambda: SLearner(overall_model=outcome),
        "t": lambda: TLearner(models=outcome),
        "x": lambda: XLearner(models=outcome, cate_models=final, propensity_model=treatment),
        "r": lambda: NonParamDML(
            model_y=outcome, model_t=treatment, model_final=final, discrete_treatment=True, cv=splits(case)[0]
        ),
        "dr": lambda: DRLearner(
            model_regression=ByArm(outcome),
            model_propensity=treatment,
            model_final=final,
            min_propensity=settings["clip"],
            cv=splits(case)[0],
        ),
    }[settings["kind"]]()
    model.fit(y, d, X=x)
    effects = model.effect(x)
    found = {"effect_head": effects[:EFFECTS_HEAD], "effect_mean": effects.mean(), "effect_sd": effects.std()}
    if settings["kind"] in ("r", "dr"):
        last = model.model_cate if settings["kind"] == "r" else model.model_cate(T=1)
        found["final_coef"] = [last.intercept_, *last.coef_]
    return found
