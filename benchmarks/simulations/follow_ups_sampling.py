"""Experiments with a unit, a time or fixed effects, and the placebo of each design, for follow_up_study.py."""

from functools import wraps

import numpy as np
from draws import covers, expit

from orthofit import estimate


def fitted(table, **options):
    return estimate(table, "y", "d", "x", learner="ols", **options)


def grid(units, periods, each=1):
    """Every row's unit and period."""
    return np.divmod(np.repeat(np.arange(units * periods), each), periods)


def persistent(rng, periods, rho, units=1):
    """One autoregressive path after another."""
    paths = rng.normal(size=(units, periods + 20))
    for period in range(1, periods + 20):
        paths[:, period] += rho * paths[:, period - 1]
    return paths[:, 20:].ravel()


def trial_table(rng, unit, time, d, spread=1.0):
    """The effect averages 1 and differs between units, which have levels of their own. The outcome also trends."""
    x, (level, effect) = rng.normal(size=len(d)), rng.normal(size=(2, unit.max() + 1))[:, unit]
    y = (1 + 0.3 * effect) * d + spread * level + 0.5 * time + x + rng.normal(size=len(d))
    return {"y": y, "d": d * 1.0, "x": x, "unit": unit, "time": time}


def some_rows(rng, table, share):
    kept = rng.random(len(table["y"])) < share
    return {name: values[kept] for name, values in table.items()}


def trial(design):
    """A design that gives a fit whose true effect is 1."""
    return wraps(design)(lambda rng: covers(design(rng), 1.0))


def placebo(design):
    """A design that gives a fit with a real effect, whose placebo should find none."""

    @wraps(design)
    def covered(rng):
        return np.concatenate([covers(each, each.null) for each in design(rng).placebo().values()])

    return covered


def repeated_measures(rng):
    """A trial of 60 people, each in one arm for four visits, of which a fifth are missed."""
    unit, time = grid(60, 4)
    table = trial_table(rng, unit, time, rng.permutation(60)[unit] < 24)
    return fitted(some_rows(rng, table, 0.8), randomised=True, unit="unit", time="time", fixed_effects="unit")


def baseline_wave(rng):
    """A trial of 80 people with a baseline wave, in which nobody is treated, and two later ones."""
    unit, time = grid(80, 3)
    table = trial_table(rng, unit, time, (rng.permutation(80)[unit] < 40) & (time > 0), spread=2.0)
    return fitted(table, randomised=True, unit="unit", time="time")


def stepped_wedge(rng):
    """A stepped wedge of 24 clinics in four steps, with about eight patients in each clinic and period."""
    unit, time = grid(24, 5, 10)
    table = trial_table(rng, unit, time, time > rng.permutation(24)[unit] % 4, spread=0.5)
    return fitted(some_rows(rng, table, 0.8), randomised=True, cluster="unit", time="time")


def long_stepped_wedge(rng):
    """A stepped wedge of 12 clinics that start one at a time."""
    unit, time = grid(12, 13, 4)
    table = trial_table(rng, unit, time, time > rng.permutation(12)[unit], spread=0.5)
    return fitted(table, randomised=True, unit="unit", time="time")


def crossover(rng):
    """A crossover of 50 people in two periods, of whom 30 are treated first."""
    unit, time = grid(50, 2)
    table = trial_table(rng, unit, time, (rng.permutation(50)[unit] < 30) != time, spread=2.0)
    return fitted(table, randomised=True, unit="unit", time="time", fixed_effects="unit")


def matched_pairs_over_time(rng):
    """A trial of 20 pairs of villages, with a baseline and two later waves of three households each."""
    unit, time = grid(40, 3, 3)
    table = trial_table(rng, unit, time, (rng.integers(2, size=20)[unit // 2] == unit % 2) & (time > 0))
    table |= {"pair": unit // 2, "y": table["y"] + rng.normal(size=20)[unit // 2]}
    return fitted(table, randomised=True, unit="unit", time="time", blocks="pair")


def site_effects(rng):
    """A trial at eight sites, given as fixed effects, where sites with higher outcomes treat a larger share."""
    site = rng.integers(8, size=400)
    table = trial_table(rng, np.arange(400), site, rng.random(400) < 0.2 + 0.08 * site, spread=0.0)
    return fitted(table | {"site": site}, randomised=True, fixed_effects="site")


def small_levels(rng):
    """A trial of 300 people in households of three, which are given as fixed effects and played no part in the draw."""
    home = np.arange(300) // 3
    table = trial_table(rng, np.arange(300), 2 * rng.normal(size=100)[home], rng.random(300) < 0.5, spread=0.0)
    return fitted(table | {"home": home}, randomised=True, fixed_effects="home")


def rolling_entry(rng):
    """A trial that enrols 400 people over eight months, and treats a rising share of them."""
    month = rng.integers(8, size=400)
    table = trial_table(rng, np.arange(400), month, rng.random(400) < 0.1 * month, spread=0.0)
    return fitted(table, randomised=True, time="time")


def rows_table(rng, n=400, amount=False):
    x = rng.normal(size=n)
    d = 0.5 * x + rng.normal(size=n) if amount else (rng.random(n) < expit(0.5 * x)) * 1.0
    return {"y": 0.5 * d + x + rng.normal(size=n), "d": d, "x": x}


def cluster_table(rng, amount=False):
    unit = np.repeat(np.arange(40), rng.integers(4, 16, size=40))
    d, x = (rng.normal(size=40) if amount else rng.permutation(40) % 2 * 1.0)[unit], rng.normal(size=len(unit))
    return {"y": 0.7 * d + x + rng.normal(size=40)[unit] + rng.normal(size=len(unit)), "d": d, "x": x, "unit": unit}


def panel_table(rng, units=40, periods=8):
    unit, time = grid(units, periods)
    x, level, shock = rng.normal(size=len(unit)), rng.normal(size=units)[unit], rng.normal(size=periods)[time]
    d = persistent(rng, periods, 0.7, units) + level + shock + 0.5 * x
    y = 0.5 * d + x + level + persistent(rng, periods, 0.7, units)
    return {"y": y, "d": d, "x": x, "unit": unit, "time": time}


def series_table(rng, d=None):
    x, d = rng.normal(size=200), persistent(rng, 200, 0.7) if d is None else d
    y = 0.5 * d + 0.3 * np.append(0, d[:-1]) + x + persistent(rng, 200, 0.6)
    return {"y": y, "d": d, "x": x, "time": np.arange(200)}


def policy_table(rng, starts, periods, each=1):
    """The starts are in a random order, or else the default seed would give every table the same five shuffles."""
    unit, time = grid(len(starts), periods, each)
    return trial_table(rng, unit, time, time >= rng.permutation(starts)[unit])


def cluster_trial(rng):
    """The placebo in a trial of 40 clusters of unequal size."""
    return fitted(cluster_table(rng), randomised=True, cluster="unit")


def blocked_trial(rng):
    """The placebo in a trial with eight blocks whose shares treated differ."""
    return site_effects(rng)


def wedge(rng):
    """The placebo in the stepped wedge of 24 clinics."""
    return stepped_wedge(rng)


def cluster_treatment(rng):
    """The placebo of an amount that 40 clusters each chose for all of their rows."""
    return fitted(cluster_table(rng, amount=True), cluster="unit")


def partly_shared(rng):
    """The placebo of an amount that varies both between 40 clusters and within them."""
    table = cluster_table(rng, amount=True)
    own = rng.normal(size=len(table["d"]))
    return fitted(table | {"d": table["d"] + own, "y": table["y"] + 0.7 * own}, cluster="unit")


def panel(rng):
    """The placebo in an unbalanced panel of 40 units, whose treatment and noise both persist."""
    return fitted(some_rows(rng, panel_table(rng), 0.8), unit="unit", time="time")


def panel_without_time_effects(rng):
    """The placebo in a panel with only unit effects, whose units' treatments share a shock in each period."""
    return fitted(panel_table(rng), unit="unit", time="time", effects="unit")


def series(rng):
    """The placebo in a persistent series of 200 periods."""
    return fitted(series_table(rng), time="time")


def series_with_a_step(rng):
    """The placebo in a series whose treatment starts once and stays on."""
    return fitted(series_table(rng, (np.arange(200) > 120) * 1.0), time="time")


def projections(rng):
    """The placebo of local projections in a persistent series, at four horizons."""
    return fitted(series_table(rng), time="time", model="lp", horizons=3)


def panel_projections(rng):
    """The placebo of local projections in a panel of 30 units over 20 periods, at three horizons."""
    return fitted(panel_table(rng, 30, 20), unit="unit", time="time", model="lp", horizons=2)


def staggered(rng):
    """The placebo of a policy that 60 units adopt at two dates or never, in an unbalanced panel."""
    table = some_rows(rng, policy_table(rng, np.tile([2, 3, 9], 20), 4), 0.9)
    return estimate(table, "y", "d", unit="unit", time="time", model="did")


def cross_sections(rng):
    """The placebo of a policy in repeated cross-sections of 30 states."""
    return estimate(policy_table(rng, np.tile([1, 2, 9], 10), 3, 8), "y", "d", unit="unit", time="time", model="did")


def two_by_two(rng):
    """The placebo of a policy with two groups in two periods."""
    return fitted(policy_table(rng, np.array([1, 9]), 2, 80), unit="unit", time="time", model="did")


def few_treated_units(rng):
    """The placebo of a policy that three of 30 units adopt."""
    return estimate(policy_table(rng, np.array([3] * 3 + [9] * 27), 8), "y", "d", unit="unit", time="time", model="did")


def instrument(rng):
    """The placebo of an offer that was made to whole clusters, and taken up by most of their rows."""
    table = cluster_table(rng)
    d = table["d"] * (rng.random(len(table["d"])) < 0.8)
    table |= {"z": table["d"], "d": d, "y": table["y"] + 0.7 * (d - table["d"])}
    return fitted(table, instrument="z", cluster="unit", model="late")


def quantiles(rng):
    """The placebo of the effects on three quantiles."""
    return fitted(rows_table(rng), model="quantile", quantile_levels=(0.25, 0.5, 0.75))


def ratio(rng):
    """The placebo of a risk ratio, for which no effect is 1."""
    table = rows_table(rng)
    return fitted(table | {"y": (table["y"] > 0.5) * 1.0}, scale="ratio")


def three_arms(rng):
    """The placebo in a trial with three arms."""
    table, arm = rows_table(rng), rng.integers(3, size=400)
    return fitted(table | {"d": arm, "y": table["y"] + 0.5 * arm}, randomised=True)


def placebo_doses(rng):
    """The placebo of a dose–response curve, which counts as covered if the test of a flat curve passes."""
    draws = fitted(rows_table(rng, amount=True), model="dose").placebo()
    return np.array([each.joint_test().p_value > 0.05 for each in draws.values()])


def named(prefix, design):
    design.__name__ = f"{prefix}_{design.__name__}"
    return design


TRIALS = [repeated_measures, baseline_wave, stepped_wedge, long_stepped_wedge, crossover, matched_pairs_over_time]
TRIALS += [site_effects, small_levels, rolling_entry]
PLACEBOS = [cluster_trial, blocked_trial, wedge, cluster_treatment, partly_shared, panel, panel_without_time_effects]
PLACEBOS += [series, series_with_a_step, projections, panel_projections]
PLACEBOS += [staggered, cross_sections, two_by_two, few_treated_units, instrument, quantiles, ratio, three_arms]
DESIGNS = [named("trial", trial(each)) for each in TRIALS]
DESIGNS += [*(named("placebo", placebo(each)) for each in PLACEBOS), placebo_doses]
