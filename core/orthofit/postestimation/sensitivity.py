"""How far a hidden confounder could move the estimate (Chernozhukov, Cinelli, Newey, Sharma and Syrgkanis)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.fitting import cross_fit
from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances, learner_inputs
from orthofit.errors import SettingError, quoted
from orthofit.inference.effects import Effects
from orthofit.inference.estimates import pool_repeats
from orthofit.numerics.distributions import boundary, critical_value
from orthofit.postestimation.split_bounds import BiasScale, DifferenceBounds, RatioBounds
from orthofit.reasons import FOLLOW_UPS, NotApplicableError, Reason
from orthofit.render import numbers
from orthofit.render.notebook import TabulatedRecord
from orthofit.render.numbers import level_text
from orthofit.render.table import Table, columns
from orthofit.spec.settings import STRONGEST_CONFOUNDER, FollowUps
from orthofit.work import Work, complete, together

_LARGEST_LOG = 700
"""The exponential of anything larger may overflow."""


@dataclass(frozen=True)
class Sensitivity(TabulatedRecord):
    """Bounds for a confounder that explains `cf_y` of what is left of the outcome, and has strength `cf_d`.

    `rv` is the common strength that takes the estimate to `null`, and `rva` that which takes its one-sided
    confidence bound there. `rv_interval` is the strength at which the two-sided interval would reach it.
    `cf_y` is a share of what `explained` names and `cf_d` of what `confounded` names, which depend on the model.
    For a ratio, the bounds and `null` are ratios too. A bound is 0 or infinite if such a confounder could take an arm's
    mean to zero.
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
    is_ratio: bool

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
        notes = [f"The bounds are for a confounder that accounts for {strength}."]
        if self.is_ratio:
            notes.append("They are ratios, with the bias falling on whichever arm's mean moves the ratio most.")
            if self.ci_lower == 0 or math.isinf(self.ci_upper):
                notes.append("A bound of zero or infinity says that such a confounder leaves no limit on that side.")
        return Table(f"Hidden confounding of {self.treatment}", columns("Quantity", "Value"), rows, notes=tuple(notes))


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
        row = (self.name, *strengths, numbers.rounded(self.delta_theta))
        return Table("Benchmark against observed controls", heads, (row,))


def has_bounds(estimation: Estimation) -> bool:
    """Whether hidden confounding of this fit can be bounded."""
    return "sensitivity" not in estimation.model.refusals and estimation.effects[0].confounding is not None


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
    """How far a hidden confounder could move one parameter. Every bound is the median of the splits' bounds."""

    def __init__(self, estimation: Estimation, place: int = 0) -> None:
        estimation.require("sensitivity")
        if not has_bounds(estimation):
            subject = f"{FOLLOW_UPS['sensitivity']} do not apply to this {estimation.model.title}."
            raise NotApplicableError(subject, Reason.NOT_LINEAR)
        self.name, self.level = estimation.names[place], estimation.spec.inference.level
        self._estimates, self._row, covariance = estimation.estimates, place, estimation.covariance
        self._splits: list[DifferenceBounds | RatioBounds] = []
        moments = []
        for effects, solved in zip(_with_further_nuisances(estimation), estimation.solved, strict=True):
            assert effects.confounding is not None
            confounding = effects.confounding(solved.theta, place)
            scale = BiasScale.of(confounding.parts, estimation.sample)
            if confounding.means:
                self._splits.append(RatioBounds(solved, confounding.means, scale, covariance))
            else:
                self._splits.append(DifferenceBounds(solved, place, scale, covariance))
            moments.append((scale.sigma2, scale.nu2))
        self.sigma2, self.nu2 = np.array(moments).T
        self.confounded, self.explained = confounding.confounded, confounding.explained
        self.is_ratio = confounding.means is not None
        self._as_solved = pool_repeats(estimation.as_solved) if self.is_ratio else self._estimates
        self.theta = self.bound(1, 0.0)

    @property
    def thetas(self) -> Floats:
        """Each split's estimate."""
        return np.array([self._reported(each.bound(1, 0.0, 0.0)) for each in self._splits])

    @property
    def differences(self) -> Floats:
        """Each split's estimate or, for a ratio, the difference of its two means."""
        return np.array([each.difference for each in self._splits])

    def _reported(self, value: float) -> float:
        """Put a bound on the scale that people read. A ratio is bounded on the log scale."""
        if not self.is_ratio:
            return value
        return math.exp(value) if value < _LARGEST_LOG else math.inf

    @staticmethod
    def strength(cf_y: float, cf_d: float, rho: float) -> float:
        """The bias that a confounder with these shares causes, in units of `BiasScale.size`."""
        return abs(rho) * math.sqrt(cf_y * cf_d / (1 - min(cf_d, STRONGEST_CONFOUNDER)))

    def side_of(self, null: float) -> int:
        return 1 if null > self.theta else -1

    def bound(self, side: int, strength: float, z: float = 0.0) -> float:
        """The lower (side −1) or upper (side 1) bound, z standard errors further out."""
        return self._reported(self._pooled(side, strength, z))

    def _pooled(self, side: int, strength: float, z: float) -> float:
        ordered = sorted(each.bound(side, strength, z) for each in self._splits)
        return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2  # np.median is far slower.

    def bound_se(self, side: int, strength: float) -> float:
        """A bound's standard error. For a ratio it is the bound times the standard error of its logarithm."""
        bound = self._pooled(side, strength, 0.0)
        if math.isinf(bound):
            return math.inf
        se = (self._pooled(side, strength, side * 1.96) - bound) / 1.96
        return se * self._reported(bound) if self.is_ratio else se

    def critical(self, side: int, level: float) -> float:
        """How many standard errors a two-sided interval at this level reaches on that side."""
        found, row = self._as_solved, self._row
        critical = critical_value(abs(level), found.df[row])
        reach = found.margins(row, critical)[side > 0] / found.se[row] if found.se[row] else critical
        return math.copysign(reach, level)

    def robustness(self, null: float, rho: float, z: float) -> float:
        """The common share, `cf_y` = `cf_d`, at which the bound reaches the null, z standard errors further out."""
        side = self.side_of(null)

        def survives(share: float) -> bool:
            return side * (null - self.bound(side, self.strength(share, share, rho), z)) > 0

        return boundary(survives, 0.0, STRONGEST_CONFOUNDER) if survives(0.0) else 0.0

    def _null(self, stated: float) -> float:
        """The default of 0 means no effect, which for a ratio is 1."""
        if self.is_ratio and stated < 0:
            raise SettingError(
                f"The effect to rule out (null) is a ratio here, so it cannot be {stated:g}. Give a positive number, "
                "or leave it at 0, which stands for no effect: a ratio of 1."
            )
        return stated or self._estimates.null

    def bounds(self, stated: FollowUps) -> Sensitivity:
        cf_y, cf_d, rho, null = stated.cf_y, stated.cf_d, stated.rho, self._null(stated.null)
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
            is_ratio=self.is_ratio,
        )


def bias_model(estimation: Estimation, place: int) -> BiasModel:
    """How far hidden confounding could move the parameter at that place. It is worked out once."""
    if (BiasModel, place) not in estimation.cache:
        estimation.cache[BiasModel, place] = BiasModel(estimation, place)
    return estimation.cache[BiasModel, place]


def benchmark(estimation: Estimation, group: Sequence[str], place: int = 0) -> Work[Benchmark]:
    """Fit again on the same folds without a group of controls, and measure how strong a confounder they make."""
    sample, full = estimation.sample, bias_model(estimation, place)
    known = sample.control_names | {variable.name for variable in sample.controls}
    if unknown := [name for name in group if name not in known]:
        raise SettingError(f"A benchmark must be one of the controls, unlike {quoted(unknown)}.")
    work = fit_nuisances(sample.without_controls(group), estimation.spec, estimation.splits)
    (refit,) = yield from together([work], "Refitting without the benchmark controls")
    short = BiasModel(refit, place)
    delta = short.differences - full.differences
    outcome_gain, riesz_gain = short.sigma2 - full.sigma2, full.nu2 - short.nu2
    both = (outcome_gain > 0) & (riesz_gain > 0)
    adversity = np.where(both, np.abs(delta) / np.sqrt(np.where(both, outcome_gain * riesz_gain, 1.0)), 1.0)
    return Benchmark(
        ", ".join(group),
        cf_y=float(np.median((outcome_gain / full.sigma2).clip(0, 1))),
        cf_d=float(np.median((riesz_gain / short.nu2).clip(0, 1))),
        rho=float(np.median(np.sign(delta) * adversity.clip(max=1))),
        delta_theta=float(np.median(short.thetas - full.thetas)),
    )
