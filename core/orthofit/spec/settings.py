"""The parts of a specification besides its model. Each option is declared here, once."""

import math
from dataclasses import dataclass
from typing import Any

from orthofit.errors import SettingError
from orthofit.learners.catalogue import CATALOGUE, SYNONYMS, learner_spec
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.options import Declared, declared

MOST_GROUPS = 100
STRONGEST_CONFOUNDER = 0.9999

_PENALTY_KEYWORDS = {"lasso": "alpha", "ridge": "alphas", "ridge_cv": "penalty"}
_LEARNER: dict[str, Any] = {
    "kind": "choice",
    "choices": {alias: entry.label for alias, entry in CATALOGUE.items()},
    "synonyms": SYNONYMS,
    "also": (LearnerSpec,),
    "applies": lambda spec: not spec.model.requires.learner,
}
_SPLITTING: dict[str, Any] = {"applies": lambda spec: spec.model.cross_fitted}


@dataclass(frozen=True)
class Design(Declared):
    """How the data were collected. That decides the roles, the models, the folds and the clusters."""

    design: str = declared(
        "rows",
        "What kind of data is this?",
        "It decides which columns are asked for, and how folds and standard errors are made.",
        "choice",
        {
            "rows": "Separate rows",
            "panel": "The same units over time",
            "policy": "A policy that began at some date",
            "series": "One time series",
            "experiment": "A randomised experiment",
        },
    )
    repeated_rows: str = declared(
        "ask",
        "Repeated rows",
        "What to do with rows that are copies of others, or with strays that repeat a unit and period.",
        "choice",
        {"ask": "Ask", "drop": "Leave out copies and conflicts", "keep": "Keep them all"},
        advanced=True,
    )
    unaffected: tuple[str, ...] = declared(
        (),
        "Settled beforehand",
        "Controls that the treatment cannot have changed, although only treated rows have them.",
        "columns",
        advanced=True,
    )
    as_stated: bool = declared(
        False,
        "Use only what is stated",
        "Adopts no design and no clusters from the data, and only warns where they speak against what is stated.",
        "switch",
        advanced=True,
    )
    effects: str = declared(
        "both",
        "Effects of unit and time",
        "Which of the two get fixed effects, besides any that are named. Both still serve for lags and clusters.",
        "choice",
        {"both": "Unit and time", "unit": "Unit only", "time": "Time only", "named": "Neither: only the named ones"},
        applies=lambda spec: spec.design.design == "panel",
        advanced=True,
    )
    past: str = declared(
        "adjust",
        "Trend and recent past",
        "A series that persists or trends gets a trend and lags, and a panel's lags are checked for their bias.",
        "choice",
        {"adjust": "Adjust for them where needed", "ignore": "Use only the controls and lags that are named"},
        applies=lambda spec: spec.design.design in ("panel", "series"),
        advanced=True,
    )


@dataclass(frozen=True)
class Learners(Declared):
    """How the controls predict the outcome, the treatments and the instruments."""

    learner: Any = declared(
        "auto",
        "Learner",
        "How the controls predict the outcome and the treatment. The automatic one tries several and blends the best.",
        **_LEARNER,
    )
    treatment_learner: Any = declared(
        None,
        "Treatment learner",
        "A different learner for treatments and instruments.",
        unset="Same learner",
        advanced=True,
        **_LEARNER,
    )
    criterion: str = declared(
        "bic",
        "Lasso penalty by",
        "BIC keeps the fewest controls; AIC and cross-validation keep more.",
        "choice",
        {"bic": "BIC", "aic": "AIC", "cv": "Cross-validation"},
        applies=lambda spec: spec.applies("penalty") and spec.learners.learner == "lasso" and not spec.learners.penalty,
        advanced=True,
    )
    penalty: tuple[float, ...] = declared(
        (),
        "Penalty",
        "Leave empty to tune it. The lasso takes one value; ridge takes one, or a grid to choose from.",
        "numbers",
        bounds=(0, math.inf),
        applies=lambda spec: spec.applies("learner") and any(spec.learners.learner == key for key in _PENALTY_KEYWORDS),
        advanced=True,
    )

    def tuned(self) -> LearnerSpec:
        """The outcome's learner, with the criterion or the penalty."""
        if self.learner != "lasso":
            return learner_spec(self.learner, {_PENALTY_KEYWORDS[self.learner]: self.penalty} if self.penalty else {})
        if len(self.penalty) > 1:
            raise SettingError("The lasso takes one penalty. Give a single value, or none to have it tuned.")
        return learner_spec("lasso", {"alpha": self.penalty[0]} if self.penalty else {"criterion": self.criterion})


@dataclass(frozen=True)
class CrossFit(Declared):
    """How the rows are split, so that none is predicted by a model that has seen it."""

    n_folds: int = declared(
        5,
        "Folds",
        "Each fold is predicted by models trained on the others. More folds train on more rows, and take longer.",
        "whole",
        bounds=(2, 1_000),
        flag="folds",
        **_SPLITTING,
    )
    n_repeats: int | None = declared(
        None,
        "Repeats",
        "Reports the median of this many splits. Unset, the automatic learner repeats until it settles.",
        "whole",
        bounds=(1, 1_000),
        unset="Auto",
        flag="repeats",
        **_SPLITTING,
    )
    seed: int = declared(
        42,
        "Seed",
        "Fixes the split, so that the result can be reproduced.",
        "whole",
        bounds=(0, math.inf),
        **_SPLITTING,
    )
    split: str = declared(
        "auto",
        "Fold rule",
        "Automatic folds balance a two-valued treatment, keep clusters whole, and are blocks of time under Newey–West.",
        "choice",
        {
            "auto": "Automatic",
            "permutation": "Plain shuffle",
            "splitmix64": "SplitMix64 hash",
            "blocks": "Blocks of time, with no straight lines",
        },
        advanced=True,
        **_SPLITTING,
    )


@dataclass(frozen=True)
class Inference(Declared):
    """How the uncertainty of an estimate is measured."""

    level: float = declared(
        0.95,
        "Confidence level",
        "The share of such intervals that cover the true effect.",
        "number",
        bounds=(0.5, 0.9999999999),
        refit=False,
    )
    vcov: str | None = declared(
        None,
        "Standard errors",
        "The default is a jackknife over rows or clusters, which stays honest when a few of them matter most. "
        "Choose Newey–West if the rows are a time series.",
        "choice",
        {
            "jackknife": "Jackknife",
            "hc0": "Robust (HC0)",
            "hc1": "Robust (HC1)",
            "newey_west": "Newey–West",
            "cluster": "Clustered",
        },
        unset="Automatic",
        synonyms={"vanilla": "hc0"},
        refit=False,
    )
    lags: int | None = declared(
        None,
        "Lags",
        "How many rows apart errors may still be correlated. Given alone, it selects Newey–West.",
        "whole",
        bounds=(0, math.inf),
        unset="By sample size",
        refit=False,
        applies=lambda spec: spec.inference.vcov == "newey_west",
    )
    conventions: str = declared(
        "orthofit",
        "Conventions",
        "To reproduce other packages: they clip small propensities even for the effect on the treated, and do not "
        "adjust for a subgroup's column.",
        "choice",
        {"orthofit": "Orthofit's own", "peers": "As in DoubleML"},
        advanced=True,
    )


def _for(follow_up: str, *args: Any, **kwargs: Any) -> Any:
    """An option of a follow-up, which applies where the model has that follow-up."""
    kwargs.setdefault("applies", lambda spec: follow_up not in spec.model.refusals)
    return declared(*args, refit=False, follow_up=follow_up, **kwargs)


def _of_policy(*args: Any, **kwargs: Any) -> Any:
    """An option of the rule for whom to treat, which applies once the rule has columns."""
    return _for("policy", *args, applies=lambda spec: spec.applies("policy") and spec.follow_ups.policy, **kwargs)


@dataclass(frozen=True)
class FollowUps(Declared):
    """What is worked out from the fit, besides the estimate."""

    focus: str | None = declared(
        None,
        "Estimate in focus",
        "Of several treatments, arms or points of a curve, the one that plots and follow-ups are about.",
        "column",
        unset="The first",
        refit=False,
    )
    focus_outcome: str | None = declared(
        None,
        "Outcome in focus",
        "With several outcomes, the one that diagnostics and follow-ups are about.",
        "column",
        unset="The first",
        refit=False,
    )
    subgroups: str | None = _for(
        "subgroups",
        None,
        "Subgroups by",
        "Estimates the effect within each level of a column, or each quantile group of a numeric one.",
        "column",
        unset="None",
    )
    quantiles: int = _for(
        "subgroups",
        4,
        "Quantile groups",
        "How many groups a numeric column with more than 10 values is cut into.",
        "whole",
        bounds=(2, MOST_GROUPS),
        applies=lambda spec: spec.applies("subgroups") and spec.follow_ups.subgroups is not None,
    )
    modifiers: tuple[str, ...] = _for(
        "subgroups", (), "Effect modifiers", "Fits the effect as a straight-line function of these columns.", "columns"
    )
    curve: str | None = _for(
        "subgroups", None, "Effect curve along", "Draws the effect along one numeric column.", "column", unset="None"
    )
    row_effects: bool = _for(
        "row_effects",
        False,
        "Effects row by row",
        "Compares meta-learners and a causal forest. Takes several times as long as the estimate.",
        "switch",
    )
    policy: tuple[str, ...] = _for(
        "policy",
        (),
        "Whom to treat, by",
        "Finds a short rule on these columns, and judges it on rows that did not choose it.",
        "columns",
    )
    policy_depth: int = _of_policy(2, "Depth", "How many questions the rule may ask of a row.", "whole", bounds=(1, 2))
    cost: float = _of_policy(0.0, "Cost of treating", "For one row, in the outcome's units.", "number")
    lower_is_better: bool = _of_policy(False, "Lower is better", "The rule aims to lower the outcome.", "switch")
    stability: bool = _for(
        "stability", False, "Stability", "Fits again with other seeds and numbers of folds.", "switch"
    )
    placebo: bool = _for(
        "placebo",
        False,
        "Placebo",
        "Fits again with the treatment, or the instrument, shuffled as it was assigned: by row, by cluster or over "
        "time. No effect should show.",
        "switch",
    )
    cf_y: float = _for(
        "sensitivity",
        0.03,
        "Confounder's share of the outcome",
        "How much of the outcome's leftover variance a hidden confounder explains, from 0 to 1.",
        "number",
        bounds=(0, 1),
    )
    cf_d: float = _for(
        "sensitivity",
        0.03,
        "Confounder's strength in the treatment",
        "From 0 to 1: its share of the treatment's leftover variance or, for the ATE and ATT, of the "
        "inverse-propensity weights' mean square.",
        "number",
        bounds=(0, STRONGEST_CONFOUNDER),
    )
    rho: float = _for(
        "sensitivity", 1.0, "Adversity", "How its two influences line up; 1 is the worst.", "number", bounds=(-1, 1)
    )
    null: float = _for(
        "sensitivity",
        0.0,
        "Effect to rule out",
        "The robustness value brings the estimate to this. For a ratio, 0 stands for no effect: 1.",
        "number",
    )
    benchmarks: tuple[str, ...] = _for(
        "sensitivity",
        (),
        "Benchmark controls",
        "Fits again without each, to show how strong a confounder it would have been.",
        "columns",
    )
