"""Subgroups, best linear predictors and effect curves with a planted truth, in models with several scores."""

import numpy as np
import pandas as pd
from draws import covers, expit
from scipy.stats import norm

from orthofit import DoubleML, DoubleMLDose, DoubleMLIRM, DoubleMLQuantile, estimate

LEVELS = np.array([0.25, 0.5, 0.75])


def people(rng, n):
    """A normal control, and a group that goes with it."""
    x = rng.normal(size=n)
    return pd.DataFrame({"x": x, "g": (rng.random(n) < expit(0.5 * x)) * 1})


def treated(rng, rows):
    return (rng.random(len(rows)) < expit(0.6 * rows.x + 0.5 * rows.g - 0.3)) * 1


def three_arms(rng, n=1500):
    rows = people(rng, n)
    chances = np.exp(np.outer(0.4 * rows.x + 0.3 * rows.g, [0, 1, -1]))
    arm = (rng.random(n)[:, None] * chances.sum(axis=1, keepdims=True) > chances.cumsum(axis=1)).sum(axis=1)
    y = rows.x + rows.g + (arm == 1) * (1 + rows.g) + (arm == 2) * (2 - 0.5 * rows.x) + rng.normal(size=n)
    return DoubleMLIRM(learner="ols").fit(y, np.array(["none", "cash", "visit"])[arm], rows)


def arm_subgroups(rng):
    """Three arms in 1,500 rows: one contrast in two groups, and the line of the other along a control."""
    result = three_arms(rng)
    cash, visit = (next(at for at, name in enumerate(result.names) if arm in name) for arm in ("cash", "visit"))
    return np.append(covers(result.gate("g", treatment=cash), [1, 2]), covers(result.blp("x", visit), [2, -0.5]))


def risk_ratio_subgroups(rng, n=3000):
    """Risk ratios of 0.6 and 1.5 in two groups, with a risk near 20%, in 3,000 rows with weights."""
    rows = people(rng, n)
    d = treated(rng, rows)
    y = rng.random(n) < 0.4 * expit(rows.x) * np.where(rows.g, 1.5, 0.6) ** d
    result = DoubleMLIRM(learner="ols", scale="ratio").fit(y, d, rows, weights=rng.uniform(0.5, 2, n))
    return covers(result.gate("g"), [0.6, 1.5])


def ratio_lines(rng, n=2000):
    """A count whose log ratio is linear in a control, in 100 clusters: its line, and the band of its curve."""
    rows, cluster = people(rng, n), np.arange(n) // 20
    d = treated(rng, rows)
    y = rng.poisson(np.exp(1 + 0.3 * rows.x + d * (0.3 + 0.2 * rows.x)) * rng.gamma(10, 0.1, n // 20)[cluster])
    result = DoubleMLIRM(learner="ols", scale="ratio").fit(y, d, rows, clusters=cluster)
    curve = result.effect_curve("x")
    (low, high), truth = curve.simultaneous(), np.exp(0.3 + 0.2 * curve.grid)
    return np.append(covers(result.blp("x"), [0.3, 0.2]), ((low <= truth) & (truth <= high)).all())


def odds_ratio_lines(rng, n=3000):
    """A log odds ratio that is linear in a control, in 3,000 rows."""
    rows = people(rng, n)
    d = treated(rng, rows)
    y = rng.random(n) < expit(-0.5 + 0.6 * rows.x + d * (0.5 - 0.4 * rows.x))
    return covers(DoubleMLIRM(learner="ols", scale="odds").fit(y, d, rows).blp("x"), [0.5, -0.4])


def dose_subgroups(rng, n=1500):
    """A curve that bends in one group and is straight in the other, and whose slope also follows a control."""
    rows = people(rng, n).assign(w=rng.normal(size=n))
    d = 0.5 * rows.w + 0.3 * rows.g + rng.normal(size=n)
    y = rows.x + rows.w + rows.g + d * (1 + 0.4 * rows.w) + rows.g * np.tanh(d) + rng.normal(size=n)
    doses = np.array([-1.0, 0.0, 1.0])
    result = DoubleMLDose(learner="ols", doses=doses).fit(y, d, rows)
    line, bend = doses[1:] - doses[0], np.tanh(doses[1:]) - np.tanh(doses[0])
    return np.append(
        covers(result.gate("g"), [*line, *(line + bend)]),
        covers(result.blp("w"), [*(line + bend / 2), *(0.4 * line)]),
    )


def quantile_subgroups(rng, n=2000):
    """Quantile effects in two groups with very different outcomes. In one, the treatment doubles the spread."""
    rows = pd.DataFrame({"x": rng.normal(size=n), "g": rng.integers(2, size=n)})
    d = treated(rng, rows)
    y = 3 * rows.g + d + (rows.x + rng.normal(size=n)) * (1 + d * rows.g)
    result = DoubleMLQuantile(learner="logit", levels=LEVELS).fit(y, d, rows)
    return covers(result.gate("g"), [1, 1, 1, *(1 + 2**0.5 * norm.ppf(LEVELS))])


def quantile_lines(rng, n=2000):
    """Quantile effects that are linear in a control, with a wider spread among the treated: lines, and a band."""
    rows = pd.DataFrame({"x": rng.normal(size=n), "w": rng.normal(size=n)})
    d = (rng.random(n) < expit(0.5 * rows.x + 0.5 * rows.w)) * 1
    y = rows.x + d * (1 + 0.5 * rows.x) + (rows.w + rng.normal(size=n)) * (1 + 0.5 * d)
    result = DoubleMLQuantile(learner="logit", levels=LEVELS).fit(y, d, rows)
    curve = result.effect_curve("x")
    (low, high), truth = curve.simultaneous(), 1 + 0.5 * curve.grid
    lines = covers(result.blp("x"), [*(1 + 0.5 * 2**0.5 * norm.ppf(LEVELS)), 0.5, 0.5, 0.5])
    return np.append(lines, ((low <= truth) & (truth <= high)).all())


def responses(rng, units, periods, state):
    """An outcome that keeps 0.6 of its last value. A shock moves it by 1, or by 2 where `state` is 1."""
    shock, y = rng.normal(size=(units, periods)), np.zeros((units, periods))
    level, last = rng.normal(size=units), rng.normal(size=units) * 2
    for t in range(periods):
        y[:, t] = last = 0.6 * last + shock[:, t] * (1 + state[:, t]) + rng.normal(size=units)
    return (y + level[:, None]).ravel(), shock.ravel(), np.outer([1, 2], 0.6 ** np.arange(4)).ravel()


def response_by_state(rng, periods=300):
    """Responses over four horizons in two states of one series of 300 periods."""
    state = rng.integers(2, size=(1, periods))
    y, shock, truth = responses(rng, 1, periods, state)
    result = DoubleML("lp", horizons=3, learner="ols").fit(y, shock, {"state": state[0]}, time=np.arange(periods))
    return covers(result.gate("state"), truth)


def response_by_kind_of_unit(rng, units=150, periods=20):
    """Responses over four horizons in two kinds of unit, in a panel of 150 units and 20 periods."""
    kind = np.repeat(np.arange(units) % 2, periods).reshape(units, periods)
    y, shock, truth = responses(rng, units, periods, kind)
    unit, time = np.divmod(np.arange(units * periods), periods)
    result = DoubleML("lp", horizons=3, learner="ols").fit(y, shock, unit=unit, time=time)
    return covers(result.gate(kind.ravel()), truth)


def panel(rng, count, periods):
    """A panel with a level for each unit, a control, and a group that is drawn afresh in each row."""
    unit, time = np.divmod(np.arange(count * periods), periods)
    level, x, g = rng.normal(size=count)[unit], rng.normal(size=len(unit)), rng.integers(2, size=len(unit))
    return pd.DataFrame({"unit": unit, "time": time, "level": level, "x": x, "g": g})


def with_outcome(rng, rows):
    """The treatment does nothing in group 0, and adds 2 to an outcome near 10 in group 1."""
    return rows.assign(y=10 + rows.level + rows.x + 2 * rows.g * rows.d + rng.normal(size=len(rows)))


def panel_subgroups(rows, **options):
    return estimate(rows, "y", "d", ["x", "g"], unit="unit", time="time", learner="ols", **options).gate("g")


def short_panel_subgroups(rng):
    """Average effects and ratios in two groups of rows, for 600 units in three periods."""
    rows = panel(rng, 600, 3)
    rows = with_outcome(rng, rows.assign(d=(rng.random(len(rows)) < expit(0.7 * rows.level)) * 1))
    differences, ratios = panel_subgroups(rows, estimand="ate"), panel_subgroups(rows, scale="ratio")
    return np.append(covers(differences, [0, 2]), covers(ratios, [1, 1.2]))


def subgroups_within_pairs(rng):
    """A trial of 500 matched pairs, whose two members may be in different groups: assignment, and compliers."""
    rows = panel(rng, 500, 2)
    rows["offer"] = (rows.time + rng.integers(2, size=500)[rows.unit]) % 2
    rows = with_outcome(rng, rows.assign(d=rows.offer * (rng.random(len(rows)) < 0.7)))
    design = {"randomised": True, "blocks": "unit"}
    offered, compliers = (
        estimate(rows, "y", "offer", **design),
        estimate(rows, "y", "d", instrument="offer", model="late", **design),
    )
    return np.append(covers(offered.gate("g"), [0, 1.4]), covers(compliers.gate("g"), [0, 2]))


def rules_within_blocks(rng):
    """A rule's gains in 1,000 matched pairs and in 1,000 units of three periods, where treating costs 1."""
    pairs, units = panel(rng, 1000, 2), panel(rng, 1000, 3)
    pairs["d"] = (pairs.time + rng.integers(2, size=1000)[pairs.unit]) % 2
    units["d"] = (rng.random(len(units)) < expit(0.7 * units.level)) * 1
    trial = estimate(with_outcome(rng, pairs), "y", "d", randomised=True, blocks="unit")
    study = estimate(with_outcome(rng, units), "y", "d", ["x", "g"], unit="unit", time="time", learner="ols")
    return np.concatenate([covers(each.policy(["g"], cost=1).gains, [0.5, 0.5, 0]) for each in (trial, study)])


def dose_subgroups_in_a_panel(rng):
    """Two groups' slopes, where the units' levels and a control predict the dose, for 150 units in 12 periods."""
    rows = panel(rng, 150, 12)
    rows = with_outcome(rng, rows.assign(d=0.7 * rows.level + 0.5 * rows.x + rng.normal(size=len(rows))))
    return covers(panel_subgroups(rows, model="dose", doses=[0, 1]), [0, 2])


def response_by_state_in_a_short_panel(rng):
    """Responses over two horizons in two states, for 2,000 units in six periods."""
    rows = panel(rng, 2000, 6)
    rows = with_outcome(rng, rows.assign(d=0.7 * rows.level + rng.normal(size=len(rows))))
    return covers(panel_subgroups(rows, horizons=1, control_lags=1), [0, 0, 2, 0])


DESIGNS = (
    arm_subgroups,
    risk_ratio_subgroups,
    ratio_lines,
    odds_ratio_lines,
    dose_subgroups,
    quantile_subgroups,
    quantile_lines,
    response_by_state,
    response_by_kind_of_unit,
    short_panel_subgroups,
    subgroups_within_pairs,
    rules_within_blocks,
    dose_subgroups_in_a_panel,
    response_by_state_in_a_short_panel,
)
