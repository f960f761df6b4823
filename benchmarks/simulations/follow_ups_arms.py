"""Bounds for several arms and for ratios against a planted confounder, and rules against their true gains."""

from dataclasses import dataclass

import numpy as np
from draws import covers, expit

from orthofit import DoubleMLIRM


@dataclass(frozen=True)
class World:
    """A control x and a hidden u, each 0 or 1 with even chances. Every table is arms × x × u, so truths are exact."""

    chances: np.ndarray
    means: np.ndarray
    yes_or_no: bool = False
    """Otherwise the noise is N(0, 1)."""

    def draw(self, rng, n):
        x, u = rng.integers(0, 2, (2, n))
        d = (rng.random(n) > self.chances.cumsum(axis=0)[:-1, x, u]).sum(axis=0)
        mean = self.means[d, x, u]
        return (rng.random(n) < mean) * 1.0 if self.yes_or_no else mean + rng.standard_normal(n), d, x

    def _share(self, chances, estimand):
        """How much each cell counts for in the population whose effect is wanted."""
        kept = np.abs(self.chances[1].mean(axis=1, keepdims=True) - 0.5) <= 0.4
        share = {"ate": np.ones((2, 1)), "att": chances[1], "trimmed": kept}[estimand]
        return share / share.mean()

    def arm_means(self, estimand):
        return (self._share(self.chances, estimand) * self.means).mean(axis=(1, 2))

    def _riesz(self, chances, arm, estimand):
        weights, share = np.zeros_like(chances), self._share(chances, estimand)
        weights[arm], weights[0] = share / chances[arm], -share / chances[0]
        return weights

    def strength(self, arm, estimand="ate"):
        """The true cf_y, cf_d and rho of u for one arm against arm 0. With these, a difference attains its bound."""
        seen = self.chances.mean(axis=2, keepdims=True)
        outcome_gap = self.means - (self.chances * self.means).mean(axis=2, keepdims=True) / seen
        long, short = (self._riesz(each, arm, estimand) for each in (self.chances, seen))

        def mean(table):
            return (self.chances * table)[[0, arm]].sum() / 4

        explained, lost = mean(outcome_gap**2), mean((long - short) ** 2)
        noise = mean(self.means * (1 - self.means) if self.yes_or_no else 1)
        rho = mean(outcome_gap * (long - short)) / np.sqrt(explained * lost)
        return {"cf_y": explained / (explained + noise), "cf_d": lost / mean(long**2), "rho": rho}


X, U = np.mgrid[:2, :2]
_PULLS = np.exp([0 * X, 0.5 * X + 1.6 * U - 1, 0.4 - 0.6 * X - 1.2 * U])
THREE_CHANCES = _PULLS / _PULLS.sum(axis=0)
TWO_CHANCES = expit(np.multiply.outer([-1, 1], 0.6 * X + 2 * U - 1.3))

THREE_ARMS = World(THREE_CHANCES, np.array([X + 1.5 * U, 1 + X + 1.5 * U, 2 + X + U]))
THREE_AMOUNTS = World(THREE_CHANCES, THREE_ARMS.means + 2)
RISKS = World(TWO_CHANCES, np.array([0.05 + 0.05 * X + 0.4 * U, 0.2 + 0.1 * X + 0.55 * U]), yes_or_no=True)
REFERENCE_RISKS = World(TWO_CHANCES, np.array([0.45 + 0.05 * X - 0.42 * U, 0.6 + 0.1 * X]), yes_or_no=True)
POOR_OVERLAP = World(
    expit(np.multiply.outer([-1, 1], 4.5 * X + 2 * U - 1)),
    np.array([0.45 - 0.42 * U * (1 - X), 0.6 + 0.1 * X]),
    yes_or_no=True,
)

LINKS = {"difference": lambda means: means, "ratio": np.log, "odds": lambda means: np.log(means / (1 - means))}


def true_effects(world, scale="difference", estimand="ate"):
    linked = LINKS[scale](world.arm_means(estimand))
    return linked[1:] - linked[0] if scale == "difference" else np.exp(linked[1:] - linked[0])


def bounds_for(world, rng, scale="difference", estimand="ate", n=2000):
    """For each contrast, the bounds at the hidden confounder's true strength."""
    fit = DoubleMLIRM(learner="ols", scale=scale, estimand=estimand).fit(*world.draw(rng, n))
    strengths = (world.strength(arm, estimand) for arm in range(1, len(world.means)))
    return [fit.sensitivity(**strength, treatment=place) for place, strength in enumerate(strengths)]


def _bounds_hold(world, rng, scale="difference", estimand="ate"):
    return list(map(covers, bounds_for(world, rng, scale, estimand), true_effects(world, scale, estimand)))


def bounds_of_three_arms(rng):
    """Bounds for each of two contrasts, at a hidden confounder's true strength, so that the truth is at one end."""
    return _bounds_hold(THREE_ARMS, rng)


def bounds_of_three_ratios(rng):
    """The same for ratios of three arms' means."""
    return _bounds_hold(THREE_AMOUNTS, rng, "ratio")


def bounds_of_a_risk_ratio(rng):
    """Bounds for a risk ratio, with a strong hidden confounder in both arms."""
    return _bounds_hold(RISKS, rng, "ratio")


def bounds_of_a_risk_ratio_at_worst(rng):
    """Bounds for a risk ratio, with all the bias in the arm where it does most harm."""
    return _bounds_hold(REFERENCE_RISKS, rng, "ratio")


def bounds_of_a_risk_ratio_among_the_treated(rng):
    """Bounds for a risk ratio among the treated."""
    return _bounds_hold(REFERENCE_RISKS, rng, "ratio", "att")


def bounds_of_a_trimmed_odds_ratio(rng):
    """Bounds for an odds ratio in the trimmed sample, which is half of the rows."""
    return _bounds_hold(POOR_OVERLAP, rng, "odds", "trimmed")


COST = 0.2


def arm_effects(x):
    """Arms × rows. Arm 1 helps where the first column is high, and arm 2 where the second is."""
    return np.array([0 * x[:, 0], np.where(x[:, 0] > 0, 1.5, -1), np.where(x[:, 1] > 0.5, 1, -0.5)])


def _gains_are_covered(rng, effects, randomised=False, n=1500):
    x, villages = rng.standard_normal((n, 3)), np.arange(n) // 10
    if randomised:
        d, options = rng.permutation(np.arange(n // 10) % 3)[villages], {"randomised": True}
        y, rows = rng.normal(0, 0.5, n // 10)[villages], {"clusters": villages, "weights": rng.uniform(0.5, 2, n)}
    else:
        d = (np.array([0, 0.4, -0.4]) * x[:, [2]] + rng.gumbel(size=(n, 3))).argmax(axis=1)
        y, options, rows = np.zeros(n), {}, {}
    y = y + effects(x)[d, np.arange(n)] + x[:, 2] + rng.standard_normal(n)
    rule = DoubleMLIRM(learner="ols", **options).fit(y, d, x, **rows).policy(x, cost=COST)
    new = rng.standard_normal((20_000, 3))
    gains = effects(new) - np.array([[0], [COST], [COST]])
    value = gains[rule.assign(new).astype(int), np.arange(len(new))].mean()
    # A constant rule is not compared with its own arm.
    return covers(rule.gains.take([0, 1, 2]), value - gains.mean(axis=1))[rule.gains.se[:3] > 0]


def rule_for_three_arms(rng):
    """The gain of a rule for three confounded arms over each single arm."""
    return _gains_are_covered(rng, arm_effects)


def rule_for_three_arms_in_a_cluster_trial(rng):
    """The same in a weighted trial of 150 clusters."""
    return _gains_are_covered(rng, arm_effects, randomised=True)


def rule_for_three_arms_that_are_alike(rng):
    """The same where every arm's effect equals its cost, so that the rule is chosen by noise."""
    return _gains_are_covered(rng, lambda x: np.outer([0, COST, COST], np.ones(len(x))))


DESIGNS = [
    bounds_of_three_arms,
    bounds_of_three_ratios,
    bounds_of_a_risk_ratio,
    bounds_of_a_risk_ratio_at_worst,
    bounds_of_a_risk_ratio_among_the_treated,
    bounds_of_a_trimmed_odds_ratio,
    rule_for_three_arms,
    rule_for_three_arms_in_a_cluster_trial,
    rule_for_three_arms_that_are_alike,
]
