"""Everything that decides an analysis's numbers, apart from the rows themselves."""

import math
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from typing import Any

from orthofit.analysis.option import Option, declared
from orthofit.data.fingerprint import Fingerprint
from orthofit.data.options import DEFAULT_OPTIONS, ReadOptions
from orthofit.data.steps import NO_PREPARATION, Preparation, Roles
from orthofit.errors import Fix
from orthofit.learners.catalogue import CATALOGUE
from orthofit.models.interactive import DEFAULT_CLIP, ESTIMANDS
from orthofit.report.phrases import capitalised

MODELS = {
    "plr": "Partially linear",
    "irm": "Interactive (ATE, ATT)",
    "pliv": "Partially linear with instruments",
    "late": "Effect on compliers (LATE)",
    "eplm": "EPLM (least squares, no splitting)",
}
_LEARNERS = {alias: entry.label for alias, entry in CATALOGUE.items()}

PRESETS: dict[str, dict[str, Any]] = {
    "Quick": {"n_folds": 5, "n_repeats": 1},
    "Publication": {"n_folds": 10, "n_repeats": 11},
    "PartiallyLinearDML": {
        **{"model": "plr", "learner": "ridge_cv", "treatment_learner": None},
        **{"n_folds": 5, "n_repeats": 1, "split": "splitmix64", "vcov": "hc1"},
    },
}


def _cross_fits(analysis: "Analysis") -> bool:
    return analysis.model != "eplm"


def _has_bounds(analysis: "Analysis") -> bool:
    return analysis.model not in ("pliv", "late")


@dataclass(frozen=True)
class Label:
    """What a column is called in tables, charts and prose."""

    column: str
    text: str


@dataclass(frozen=True)
class Analysis:
    roles: Roles
    read: ReadOptions = DEFAULT_OPTIONS
    preparation: Preparation = NO_PREPARATION
    labels: tuple[Label, ...] = ()
    data: Fingerprint | None = None
    """Of the columns used when the analysis was saved."""

    model: str = declared("plr", "Model", "What is assumed, and which effect is estimated.", "choice", MODELS)
    estimand: str = declared(
        "ate",
        "Whose effect",
        "Everyone's, that of the treated, or that of rows that could have gone either way.",
        "choice",
        {name: capitalised(text) for name, text in ESTIMANDS.items()},
        applies=lambda analysis: analysis.model == "irm",
    )
    learner: str = declared(
        "auto",
        "Learner",
        "How the controls predict the outcome and the treatment. The automatic one tries several and blends the best.",
        "choice",
        _LEARNERS,
        applies=_cross_fits,
    )
    treatment_learner: str | None = declared(
        None,
        "Treatment learner",
        "A different learner for treatments and instruments.",
        "choice",
        _LEARNERS,
        unset="Same learner",
        applies=_cross_fits,
    )
    criterion: str = declared(
        "bic",
        "Lasso penalty by",
        "BIC keeps the fewest controls; AIC and cross-validation keep more.",
        "choice",
        {"bic": "BIC", "aic": "AIC", "cv": "Cross-validation"},
        applies=lambda analysis: _cross_fits(analysis) and analysis.learner == "lasso" and not analysis.penalty,
    )
    penalty: tuple[float, ...] = declared(
        (),
        "Penalty",
        "Leave empty to tune it. The lasso takes one value; ridge takes one, or a grid to choose from.",
        "numbers",
        bounds=(0, math.inf),
        applies=lambda analysis: _cross_fits(analysis) and analysis.learner in ("lasso", "ridge", "ridge_cv"),
    )
    n_folds: int = declared(
        5,
        "Folds",
        "Each fold is predicted by models trained on the others. More folds train on more rows, and take longer.",
        "whole",
        bounds=(2, 1000),
        applies=_cross_fits,
        flag="folds",
    )
    seed: int = declared(
        42,
        "Seed",
        "Fixes the random split, so that the result can be reproduced.",
        "whole",
        bounds=(0, 2**53 - 1),
        applies=_cross_fits,
    )
    n_repeats: int | None = declared(
        None,
        "Repeats",
        "Reports the median of this many splits. Unset, the automatic learner repeats until it settles.",
        "whole",
        bounds=(1, 1000),
        unset="Auto",
        applies=_cross_fits,
        flag="repeats",
    )
    split: str = declared(
        "auto",
        "Fold rule",
        "Automatic folds balance a two-valued treatment, keep clusters whole, and are blocks of time under Newey–West.",
        "choice",
        {"auto": "Automatic", "permutation": "Plain shuffle", "splitmix64": "SplitMix64 hash"},
        applies=_cross_fits,
    )
    clip: float = declared(
        DEFAULT_CLIP,
        "Clip propensities at",
        "Keeps each propensity this far from 0 and 1. Changing it also lifts the refusal for poor overlap.",
        "number",
        bounds=(0, 0.49),
        applies=lambda analysis: analysis.model in ("irm", "late"),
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
        refit=False,
    )
    lags: int | None = declared(
        None,
        "Lags",
        "How many rows apart errors may still be correlated.",
        "whole",
        bounds=(0, 10_000),
        unset="By sample size",
        refit=False,
        applies=lambda analysis: analysis.vcov == "newey_west",
    )
    level: float = declared(
        0.95,
        "Confidence level",
        "The share of such intervals that cover the true effect.",
        "number",
        bounds=(0.5, 0.9999),
        refit=False,
    )

    focus: str | None = declared(
        None,
        "Treatment in focus",
        "With several treatments, the one that plots and follow-ups are about.",
        "column",
        unset="The first",
        refit=False,
    )
    subgroups: str | None = declared(
        None,
        "Subgroups by",
        "Estimates the effect within each level of a column, or each quantile group of a numeric one.",
        "column",
        unset="None",
        refit=False,
    )
    quantiles: int = declared(
        4,
        "Quantile groups",
        "How many groups a numeric column with more than 10 values is cut into.",
        "whole",
        bounds=(2, 20),
        refit=False,
        applies=lambda analysis: analysis.subgroups is not None,
    )
    modifiers: tuple[str, ...] = declared(
        (), "Effect modifiers", "Fits the effect as a straight-line function of these columns.", "columns", refit=False
    )
    curve: str | None = declared(
        None, "Effect curve along", "Draws the effect along one numeric column.", "column", unset="None", refit=False
    )
    row_effects: bool = declared(
        False,
        "Effects row by row",
        "Compares meta-learners and a causal forest. Takes several times as long as the estimate.",
        "switch",
        refit=False,
        applies=lambda analysis: analysis.model in ("plr", "irm"),
    )
    stability: bool = declared(
        False,
        "Stability",
        "Fits again with other seeds and numbers of folds.",
        "switch",
        refit=False,
        applies=_cross_fits,
    )
    placebo: bool = declared(
        False, "Placebo", "Fits again with the treatment shuffled, when no effect should show.", "switch", refit=False
    )
    cf_y: float = declared(
        0.03,
        "Confounder's share of the outcome",
        "How much of the outcome's leftover variance a hidden confounder explains, from 0 to 1.",
        "number",
        bounds=(0, 1),
        refit=False,
        applies=_has_bounds,
    )
    cf_d: float = declared(
        0.03,
        "Confounder's strength in the treatment",
        "From 0 to 1: its share of the treatment's leftover variance or, for the ATE and ATT, of the "
        "inverse-propensity weights' mean square.",
        "number",
        bounds=(0, 0.99),
        refit=False,
        applies=_has_bounds,
    )
    rho: float = declared(
        1.0,
        "Adversity",
        "How closely its two influences line up; 1 is the worst case.",
        "number",
        bounds=(-1, 1),
        refit=False,
        applies=_has_bounds,
    )
    null: float = declared(
        0.0,
        "Effect to rule out",
        "The robustness value is the strength that would bring the estimate to this.",
        "number",
        refit=False,
        applies=_has_bounds,
    )
    benchmarks: tuple[str, ...] = declared(
        (),
        "Benchmark controls",
        "Fits again without each, to show how strong a confounder it would have been.",
        "columns",
        refit=False,
        applies=_has_bounds,
    )

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            option.check(getattr(self, name))

    def effective(self) -> "Analysis":
        """With each option that does not apply put back to its default."""
        ignored = (name for name, option in OPTIONS.items() if not option.applies(self))
        return replace(self, **{name: getattr(Analysis, name) for name in ignored})

    def needs_refit(self, changed: "Analysis") -> bool:
        return self.fitting() != changed.fitting()

    def fitting(self) -> tuple[object, ...]:
        """Everything that a fit depends on."""
        own = self.effective()
        blocked = own.vcov == "newey_west" and own.split == "auto" and _cross_fits(own)
        options = (getattr(own, name) for name, option in OPTIONS.items() if option.refit)
        return own.roles, own.read, own.preparation, blocked and (own.lags,), *options

    def fixed(self, fix: Fix) -> "Analysis":
        controls = tuple(name for name in self.roles.controls if name not in fix.drop_controls)
        changes: dict[str, Any] = {"roles": replace(self.roles, controls=controls)}
        lists: dict[str, Any] = {path: attrgetter(path)(self) for path, _ in fix.additions}
        for path, item in fix.additions:
            lists[path] += (item,) * (item not in lists[path])
        for path, value in (*fix.settings, *lists.items()):
            part, _, name = path.rpartition(".")
            changes[part or name] = replace(changes.get(part, getattr(self, part)), **{name: value}) if part else value
        return replace(self, **changes)


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Analysis) if each.metadata}
