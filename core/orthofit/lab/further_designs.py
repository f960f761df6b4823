"""Clusters, a panel, staggered adoption and a randomised experiment. In each, c is `design.index_of` the controls."""

import math
from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Ints
from orthofit.lab.design import Design, index_of, shared_option
from orthofit.lab.world import SimulatedData, World
from orthofit.options import declared

_YEARS, _STARTS = 12, (2, 5, 8)
"""Of staggered adoption: how many years are seen, and how many of them each cohort spends untreated."""


def _unit_years(units: int, years: int) -> tuple[Ints, Ints]:
    return np.repeat(np.arange(units), years), np.tile(np.arange(years), units)


@dataclass(frozen=True)
class ClusteredDesign(World):
    """d = (c + v) / √2 and y = effect × d + confounding × c + e, where a cluster's rows share part of v and of e."""

    n: int = shared_option("n", 500)
    clusters: int = declared(10, "Clusters", "The rows are divided evenly among them.", "whole", bounds=(5, 10_000))
    shared: float = declared(
        0.5, "Shared within a cluster", "The part of the noise that its rows have in common.", "number", bounds=(0, 0.9)
    )
    controls: int = shared_option("controls", 5)
    confounding: float = shared_option("confounding", 1.0)
    effect: float = shared_option("effect", 1.0)

    key, label = "clusters", "Rows in clusters"
    usual_methods, further_methods = ("unclustered", "sandwich", "jackknife"), ("unadjusted",)
    group_roles = (("cluster", "cluster"),)

    def _drawn(self, rng: np.random.Generator) -> SimulatedData:
        count = min(self.clusters, self.n)
        x, cluster = rng.standard_normal((self.n, self.controls)), np.arange(self.n) * count // self.n
        common, own = rng.standard_normal((2, count))[:, cluster], rng.standard_normal((2, self.n))
        (v, e), index = math.sqrt(self.shared) * common + math.sqrt(1 - self.shared) * own, index_of(x)
        d = (index + v) / math.sqrt(2)
        y = self.effect * d + self.confounding * index + e
        later, effects = y + rng.standard_normal(self.n), np.full(self.n, self.effect)
        return SimulatedData(y, d, x, common[1], later, effects, self, {"cluster": cluster + 1})


@dataclass(frozen=True)
class PanelDesign(World):
    """d = c + a + s + v and y = effect × d + confounding × c + lasting × a + t + e.

    Each unit has its own a, and each year its own s and t. None of those is among the controls.
    """

    units: int = shared_option("units", 100)
    years: int = declared(5, "Years", "Every unit has a row for each.", "whole", bounds=(2, 1000))
    lasting: float = declared(
        1.0, "Lasting differences", "How far a unit's unseen traits move its outcome.", "number", bounds=(-10, 10)
    )
    controls: int = shared_option("controls", 3)
    confounding: float = shared_option("confounding", 1.0)
    curvature: float = shared_option("curvature", 0.0)
    effect: float = shared_option("effect", 1.0)

    key, label = "panel", "The same units over time"
    usual_methods, further_methods = ("pooled", "two_way", "within"), ("unadjusted",)
    settings = {"design": "panel"}  # noqa: RUF012
    group_roles = (("unit", "unit"), ("time", "year"))

    def _drawn(self, rng: np.random.Generator) -> SimulatedData:
        unit, year = _unit_years(self.units, self.years)
        x, (v, e, later_noise) = rng.standard_normal((len(unit), self.controls)), rng.standard_normal((3, len(unit)))
        traits, (s, t) = rng.standard_normal(self.units)[unit], 0.3 * rng.standard_normal((2, self.years))[:, year]
        index = index_of(x, self.curvature)
        d = index + traits + s + v
        y = self.effect * d + self.confounding * index + self.lasting * traits + t + e
        groups = {"unit": unit + 1, "year": year + 1}
        return SimulatedData(y, d, x, traits, y + later_noise, np.full(len(y), self.effect), self, groups)


@dataclass(frozen=True)
class StaggeredDesign(World):
    """Three cohorts begin treatment in years 3, 6 and 9 of 12. Untreated, all units would move in parallel.

    In a unit's k-th treated year its effect is proportional to k to the power `growth`. `effect` is the mean over
    treated rows.
    """

    units: int = shared_option("units", 100)
    growth: float = declared(
        2.0, "Growth of the effect", "It is constant (0), grows steadily (1) or speeds up (2).", "number", bounds=(0, 3)
    )
    never: float = declared(0.1, "Never treated", "The share of units that never begin.", "number", bounds=(0.1, 0.8))
    effect: float = shared_option("effect", 1.0)

    key, label, effect_name = "policy", "A policy that began at several dates", "average effect on the treated"
    usual_methods, further_methods = ("two_way", "did"), ("unadjusted",)
    settings = {"design": "policy", "model": "did"}  # noqa: RUF012
    controls = 0
    has_arms = True
    group_roles = (("unit", "unit"), ("time", "year"))

    def _drawn(self, rng: np.random.Generator) -> SimulatedData:
        unit, year = _unit_years(self.units, _YEARS)
        treated = self.units - round(self.never * self.units)
        start = np.append(np.resize(_STARTS, treated), np.full(self.units - treated, _YEARS))
        exposure = (year - start[unit] + 1).clip(0)
        d = (exposure > 0) * 1.0
        shape = d * exposure**self.growth
        effects = self.effect * shape / shape[d == 1].mean()
        # Units that begin early differ in level, so that comparing them with the others is no answer either.
        level = (rng.standard_normal(self.units) - 0.2 * start)[unit]
        noise, later_noise = rng.standard_normal((2, len(unit)))
        y = effects + level + 0.1 * year + 0.5 * noise
        groups = {"unit": unit + 1, "year": year + 1}
        return SimulatedData(y, d, np.empty((len(y), 0)), level, y + later_noise, effects, self, groups)


@dataclass(frozen=True)
class TrialDesign(World):
    """Half of the rows are treated, by lot. y = effect × d + 2 (√predictive × c + √(1 − predictive) × e) + hidden × u.

    With `hidden`, the lot is spoiled: the treated are those with the largest hidden × u + v.
    """

    n: int = shared_option("n", 400)
    controls: int = shared_option("controls", 5)
    predictive: float = declared(
        0.8, "What the controls predict", "Their share of the outcome's variance.", "number", bounds=(0, 0.99)
    )
    hidden: float = shared_option("hidden", 0.0)
    effect: float = shared_option("effect", 1.0)

    key, label = "experiment", "A randomised experiment"
    usual_methods = ("means", "adjusted", "adjusted_later")
    settings = {"design": "experiment", "model": "irm"}  # noqa: RUF012
    has_arms = True

    def _drawn(self, rng: np.random.Generator) -> SimulatedData:
        x = rng.standard_normal((self.n, self.controls))
        hidden, lot, e, later_noise = rng.standard_normal((4, self.n))
        pull = self.hidden * hidden + lot
        d = (pull > np.median(pull)) * 1.0
        untreated = 2 * (math.sqrt(self.predictive) * index_of(x) + math.sqrt(1 - self.predictive) * e)
        y = self.effect * d + untreated + self.hidden * hidden
        return SimulatedData(y, d, x, hidden, y + later_noise, np.full(self.n, self.effect), self)


DESIGNS: dict[str, type[World]] = {
    each.key: each for each in (Design, ClusteredDesign, PanelDesign, StaggeredDesign, TrialDesign)
}
