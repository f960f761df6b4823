"""How far a hidden confounder could move the estimate (Chernozhukov, Cinelli, Newey, Sharma and Syrgkanis)."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.fitting import cross_fit
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances, learner_inputs
from orthofit.errors import SettingError, quoted
from orthofit.inference.confounding import SensitivityTerms
from orthofit.inference.effects import Effects
from orthofit.numerics.averages import mean, totals
from orthofit.numerics.distributions import boundary, critical_value
from orthofit.reasons import FOLLOW_UPS, NotApplicableError, Reason
from orthofit.render import numbers
from orthofit.render.notebook import TabulatedRecord
from orthofit.render.numbers import level_text
from orthofit.render.table import Table, columns
from orthofit.spec.settings import STRONGEST_CONFOUNDER, FollowUps
from orthofit.work import Work, complete, together


@dataclass(frozen=True)
class Sensitivity(TabulatedRecord):
    """Bounds for a confounder that explains `cf_y` of what is left of the outcome, and has strength `cf_d`.

    `rv` is the common strength that takes the estimate to `null`, and `rva` that which takes its one-sided
    confidence bound there. `rv_interval` is the strength at which the two-sided interval would reach it.
    `cf_y` is a share of what `explained` names and `cf_d` of what `confounded` names, which depend on the model.
    """

    treatment: str
    cf_y: float
    cf_d: float
    rho: float
    null: float
    level: float
    theta: float
    theta_lower: float
    theta_upper: float
    se_lower: float
    se_upper: float
    ci_lower: float
    ci_upper: float
    rv: float
    rva: float
    rv_interval: float
    confounded: str
    explained: str

    def _table(self) -> Table:
        def span(low: float, high: float) -> numbers.Number:
            return numbers.interval(*numbers.aligned(low, self.se_lower, high)[::2])

        strength = f"{self.cf_y:.1%} of {self.explained} and {self.cf_d:.1%} of {self.confounded}, ρ = {self.rho:g}"
        rows = (
            ("Robustness value", numbers.percent(self.rv)),
            (f"Robustness value of the {level_text(self.level)} interval", numbers.percent(self.rv_interval)),
            (f"Robustness value of the one-sided {level_text(self.level)} bound", numbers.percent(self.rva)),
            ("Bounds on the estimate", span(self.theta_lower, self.theta_upper)),
            (f"With one-sided {level_text(self.level)} margins", span(self.ci_lower, self.ci_upper)),
        )
        notes = (f"The bounds are for a confounder that accounts for {strength}.",)
        return Table(f"Hidden confounding of {self.treatment}", columns("Quantity", "Value"), rows, notes=notes)


@dataclass(frozen=True)
class Benchmark(TabulatedRecord):
    """How strong a confounder some observed controls would have been, had they been left out."""

    name: str
    cf_y: float
    cf_d: float
    rho: float
    delta_theta: float

    def _table(self) -> Table:
        heads = columns("Control", "Strength in outcome", "Strength in treatment", "ρ", "Change if left out")
        strengths = numbers.percent(self.cf_y), numbers.percent(self.cf_d), numbers.fixed(self.rho, 2)
        return Table(
            "Benchmark against observed controls", heads, ((self.name, *strengths, numbers.rounded(self.delta_theta)),)
        )


def has_bounds(estimation: Estimation) -> bool:
    """Whether hidden confounding of this fit can be bounded."""
    return "sensitivity" not in estimation.model.refusals and estimation.effects[0].confounding is not None


def check_has_bounds(estimation: Estimation) -> None:
    estimation.require("sensitivity")
    if not has_bounds(estimation):
        subject = f"{FOLLOW_UPS['sensitivity']} do not apply to this {estimation.model.title}."
        raise NotApplicableError(subject, Reason.NOT_LINEAR)


@dataclass(frozen=True, eq=False)
class BiasScale:
    """The bias that a confounder of unit strength could cause in one split, and the σ² and ν² that it comes from."""

    size: float
    influence: Floats
    sigma2: float
    """With several parts, this and `nu2` are averages by the parts' shares."""
    nu2: float

    @classmethod
    def of(cls, parts: Iterable[SensitivityTerms], sample: Sample) -> "BiasScale":
        influence, moments, shares = np.zeros(sample.n), [], []
        for part in parts:
            rows = np.arange(sample.n) if part.rows is None else part.rows
            weights = part.weights
            if weights is None:
                weights = np.ones(len(rows)) if sample.weights is None else sample.weights[rows]
            sigma2, nu2 = mean(part.residual**2, weights), mean(part.riesz_terms, weights)
            # The influence of √(σ²ν²), written so that a perfect fit gives zero.
            change = sigma2 * (part.riesz_terms - nu2) + nu2 * (part.residual**2 - sigma2)
            change *= weights / (2 * weights.sum() * (math.sqrt(sigma2 * nu2) or math.inf))
            influence += abs(part.share) * totals(rows, change, sample.n)
            moments.append((sigma2, nu2))
            shares.append(abs(part.share))
        size = float(np.sqrt(np.prod(moments, axis=1)) @ shares)
        return cls(size, influence, *np.average(moments, axis=0, weights=shares))


def _with_further_nuisances(estimation: Estimation) -> list[Effects]:
    """Each split's effects, once whatever only the bounds need has been learned on the same folds."""
    sample, spec, further = estimation.sample, estimation.spec, estimation.effects[0].confounding_nuisances
    if not (further and (nuisances := further(spec.outcome_learner))):
        return estimation.effects
    learned = complete(cross_fit(learner_inputs(sample, spec), sample.weights, nuisances, estimation.splits))
    return [
        estimation.model.effects(sample, {**fitted, **{key: each.prediction for key, each in more.items()}})
        for fitted, more in zip(estimation.fitted, learned, strict=True)
    ]


class BiasModel:
    """For each split: the estimate, the scale of the bias, and the covariance of the two."""

    def __init__(self, estimation: Estimation, treatment: int = 0) -> None:
        check_has_bounds(estimation)
        self.name, self.level = estimation.names[treatment], estimation.spec.inference.level
        self._estimates, self._row = estimation.estimates, treatment
        rows = []
        for effects, solution in zip(_with_further_nuisances(estimation), estimation.solved, strict=True):
            assert effects.confounding is not None
            confounding = effects.confounding(solution.theta, treatment)
            scale = BiasScale.of(confounding.parts, estimation.sample)
            own = solution.contributions(estimation.covariance)[:, treatment]
            vcov = estimation.covariance.of(np.column_stack([own, scale.influence]), len(solution.theta))
            rows.append((solution.theta[treatment], scale.size, scale.sigma2, scale.nu2, *vcov[np.triu_indices(2)]))
        self.thetas, self.scales, self.sigma2, self.nu2, *self._vcov = np.array(rows).T
        self.theta, self.confounded = float(np.median(self.thetas)), confounding.confounded
        self.explained = confounding.explained

    @staticmethod
    def strength(cf_y: float, cf_d: float, rho: float) -> float:
        """The bias of such a confounder, in units of the scale."""
        return abs(rho) * math.sqrt(cf_y * cf_d / (1 - min(cf_d, STRONGEST_CONFOUNDER)))

    def side_of(self, null: float) -> int:
        return 1 if null > self.theta else -1

    def _by_split(self, signed_strength: float) -> tuple[Floats, Floats]:
        own, shared, of_scale = self._vcov
        variance = own + 2 * signed_strength * shared + signed_strength**2 * of_scale
        return self.thetas + signed_strength * self.scales, np.sqrt(np.maximum(variance, 0))

    def bound(self, side: int, strength: float, z: float = 0.0) -> float:
        """The lower (side −1) or upper (side 1) bound, z standard errors further out."""
        bounds, se = self._by_split(side * strength)
        return float(np.median(bounds + side * z * se))

    def bound_se(self, side: int, strength: float) -> float:
        return (self.bound(side, strength, side * 1.96) - self.bound(side, strength)) / 1.96

    def critical(self, side: int, level: float) -> float:
        """How many standard errors a two-sided interval at this level reaches on that side."""
        found, row = self._estimates, self._row
        critical = critical_value(abs(level), found.df[row])
        return math.copysign(
            found.margins(row, critical)[side > 0] / found.se[row] if found.se[row] else critical, level
        )

    def robustness(self, null: float, rho: float, z: float) -> float:
        side = self.side_of(null)

        def survives(share: float) -> bool:
            return side * (null - self.bound(side, self.strength(share, share, rho), z)) > 0

        return boundary(survives, 0.0, STRONGEST_CONFOUNDER) if survives(0.0) else 0.0

    def bounds(self, stated: FollowUps) -> Sensitivity:
        cf_y, cf_d, rho, null = stated.cf_y, stated.cf_d, stated.rho, stated.null
        strength, side, one_sided = self.strength(cf_y, cf_d, rho), self.side_of(null), 2 * self.level - 1
        reached = self._estimates.ci_lower[self._row] <= null <= self._estimates.ci_upper[self._row]
        return Sensitivity(
            *(self.name, cf_y, cf_d, rho, null, self.level),
            theta=self.theta,
            theta_lower=self.bound(-1, strength),
            theta_upper=self.bound(1, strength),
            se_lower=self.bound_se(-1, strength),
            se_upper=self.bound_se(1, strength),
            ci_lower=self.bound(-1, strength, self.critical(-1, one_sided)),
            ci_upper=self.bound(1, strength, self.critical(1, one_sided)),
            rv=self.robustness(null, rho, 0.0),
            rva=self.robustness(null, rho, self.critical(side, one_sided)),
            rv_interval=0.0 if reached else self.robustness(null, rho, self.critical(side, self.level)),
            confounded=self.confounded,
            explained=self.explained,
        )


def benchmarks(estimation: Estimation, groups: Sequence[Sequence[str]], treatment: int = 0) -> Work[list[Benchmark]]:
    """Refit on the same folds without each group of controls."""
    full = BiasModel(estimation, treatment)
    works = [_benchmark(estimation, full, group, treatment) for group in groups]
    return (yield from together(works, "Refitting without the benchmark controls"))


def _benchmark(estimation: Estimation, full: BiasModel, group: Sequence[str], treatment: int) -> Work[Benchmark]:
    sample = estimation.sample
    known = sample.control_names | {variable.name for variable in sample.controls}
    if unknown := [name for name in group if name not in known]:
        raise SettingError(f"A benchmark must be one of the controls, unlike {quoted(unknown)}.")
    fewer = sample.without_controls(group)
    short = BiasModel((yield from fit_nuisances(fewer, estimation.spec, estimation.splits)), treatment)
    delta, outcome_gain, riesz_gain = (
        short.thetas - full.thetas,
        short.sigma2 - full.sigma2,
        full.nu2 - short.nu2,
    )
    both = (outcome_gain > 0) & (riesz_gain > 0)
    adversity = np.where(both, np.abs(delta) / np.sqrt(np.where(both, outcome_gain * riesz_gain, 1.0)), 1.0)
    return Benchmark(
        ", ".join(group),
        cf_y=float(np.median((outcome_gain / full.sigma2).clip(0, 1))),
        cf_d=float(np.median((riesz_gain / short.nu2).clip(0, 1))),
        rho=float(np.median(np.sign(delta) * adversity.clip(max=1))),
        delta_theta=float(np.median(delta)),
    )
