"""The simulated tables, each from a seed of its own."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

FOLDS = 5
FIRST_YEAR, LAST_YEAR = 2001, 2007


def folds(rng, n):
    return rng.permutation(n) % FOLDS


def fixed_effects(rng):
    """Firms in states, with gaps. Some firms are seen once, and firms move between sectors."""
    firms, years, sectors = 90, 10, 12
    firm, year = np.divmod(np.arange(firms * years), years)
    seen = np.where(firm < 6, year == firm, rng.random(firm.size) < 0.75)
    seen = np.where(firm == 6, year < 2, seen)
    firm, year = firm[seen], year[seen]
    n = firm.size
    sector = np.where(rng.random(n) < 0.6, firm % sectors, rng.integers(sectors, size=n))
    # A sector of one row, whose removal leaves that row's firm with one row too.
    sector[np.flatnonzero(firm == 6)[0]] = sectors
    level = rng.normal(size=firms)[firm] + rng.normal(size=years)[year] + rng.normal(size=sectors + 1)[sector]
    x1, x2, z, confounder = rng.normal(size=(4, n))
    x1 += 0.5 * level
    d = 0.6 * level + 0.5 * x1 - 0.3 * x2 + 0.8 * z + 0.5 * confounder + rng.normal(size=n)
    slope = 0.5 + 0.3 * rng.normal(size=firms)[firm] + 0.2 * rng.normal(size=years)[year]
    y = slope * d + level + x1 + 0.5 * x2 + 0.5 * confounder + (1 + 0.3 * abs(x2)) * rng.normal(size=n)
    labels = {"firm": firm + 1, "year": FIRST_YEAR + year, "sector": sector + 1, "state": firm % 15 + 1}
    return pd.DataFrame(labels | {"y": y, "d": d, "z": z, "x1": x1, "x2": x2, "w": rng.uniform(0.3, 3, n)})


def staggered(rng, cohorts, units=160):
    """A balanced panel whose effects grow with exposure and differ by cohort. Cohort 0 is never treated."""
    unit, period = np.divmod(np.arange(units * (periods := LAST_YEAR - FIRST_YEAR + 1)), periods)
    time = FIRST_YEAR + period
    cohort = rng.choice(cohorts, units, p=rng.dirichlet(np.full(len(cohorts), 20)))[unit]
    d = (cohort > 0) & (time >= cohort)
    effect = np.where(d, 1 + 0.4 * (time - cohort) - 0.15 * (cohort - FIRST_YEAR), 0)
    level = rng.normal(size=units)[unit] + 0.5 * (cohort > 0) + 0.3 * period
    y = level + effect * rng.normal(1, 0.3, units)[unit] + rng.normal(size=unit.size)
    weight = rng.uniform(0.3, 3, units)[unit]
    return pd.DataFrame({"unit": unit + 1, "time": time, "cohort": cohort, "d": d.astype(int), "y": y, "w": weight})


def unbalanced(rng):
    panel = staggered(rng, [0, 2003, 2004, 2006], units=200)
    return panel[rng.random(len(panel)) < 0.8]


def cross_sections(rng, n=1800, regions=40):
    """New people every year, in regions that adopt at different times."""
    unit, time = rng.integers(regions, size=n), rng.integers(FIRST_YEAR, LAST_YEAR + 1, n)
    cohort = np.array([0, 2003, 0, 2004, 2006])[unit % 5]
    d = (cohort > 0) & (time >= cohort)
    y = 0.5 * rng.normal(size=regions)[unit] + 0.3 * (time - FIRST_YEAR) + rng.normal(size=n)
    y += np.where(d, 1 + 0.4 * (time - cohort), 0)
    weight = rng.uniform(0.3, 3, n)
    return pd.DataFrame({"unit": unit + 1, "time": time, "cohort": cohort, "d": d.astype(int), "y": y, "w": weight})


def _two_groups(rng, n):
    x1, x2, x3 = rng.normal(size=(3, n))
    group = (rng.random(n) < expit(-0.3 + 0.8 * x1 - 0.5 * x2)).astype(int)
    return pd.DataFrame({"unit": np.arange(n) + 1, "group": group, "x1": x1, "x2": x2, "x3": x3, "fold": folds(rng, n)})


def _observed(rng, table):
    """Adds the treatment, and an outcome whose trend depends on the controls."""
    after = table.time - 1
    d = table.group * after
    trend = 0.5 + table.x1 + 0.3 * table.x2**2
    y = table.x1 + 0.5 * table.x3 + table.group + after * trend + d * (1 + 0.5 * table.x1)
    return table.assign(d=d, y=y + rng.normal(size=len(table)))


def two_period_panel(rng):
    return _observed(rng, _two_groups(rng, 600).merge(pd.DataFrame({"time": [1, 2]}), how="cross"))


def two_period_cross_sections(rng, n=1200):
    return _observed(rng, _two_groups(rng, n).drop(columns="unit").assign(time=1 + rng.binomial(1, 0.45, n)))


def staggered_controls(rng, units=450):
    """A balanced panel in which the controls go with the cohort, the trend and the effect."""
    x1, x2, x3 = rng.normal(size=(3, units))
    chances = softmax(np.column_stack([np.full(units, 0.5), 0.6 * x1, 0.4 * x1 - 0.5 * x2]), axis=1)
    cohort = np.array([0, 2, 4])[rng.multinomial(1, chances).argmax(axis=1)]
    columns = {"unit": np.arange(units) + 1, "cohort": cohort, "x1": x1, "x2": x2, "x3": x3, "fold": folds(rng, units)}
    table = pd.DataFrame(columns).merge(pd.DataFrame({"time": [1, 2, 3, 4]}), how="cross")
    d = ((table.cohort > 0) & (table.time >= table.cohort)).astype(int)
    y = table.x3 + table.time * (0.5 * table.x1 + 0.2 * table.x2**2) + d * (1 + 0.5 * table.x1)
    return table.assign(d=d, y=y + rng.normal(size=len(table)))


def arms(rng, n=1200):
    x1, x2, x3 = rng.normal(size=(3, n))
    chances = softmax(np.column_stack([np.zeros(n), 0.7 * x1 - 0.2, 0.6 * x2 - 0.4 * x1 - 0.3]), axis=1)
    d = rng.multinomial(1, chances).argmax(axis=1)
    y = 2 + x1 + 0.5 * x2 + 0.3 * x3**2 + (d == 1) * (1 + 0.5 * x1) + (d == 2) * (2 - 0.5 * x2) + rng.normal(size=n)
    return pd.DataFrame({"y": y, "d": d, "x1": x1, "x2": x2, "x3": x3, "fold": folds(rng, n)})


def quantiles(rng, n=2000):
    x1, x2, x3 = rng.normal(size=(3, n))
    d = (rng.random(n) < expit(0.5 * x1 - 0.4 * x2)).astype(int)
    y = 0.6 * x1 + 0.4 * x2 + 0.2 * x3 + d + (1 + 0.6 * d) * rng.normal(size=n)
    return pd.DataFrame({"y": y, "d": d, "x1": x1, "x2": x2, "x3": x3, "fold": folds(rng, n)})


def tables():
    rng = np.random.default_rng
    return {
        "fixed_effects.csv": fixed_effects(rng(1)),
        "staggered.csv": staggered(rng(2), [0, 2003, 2004, 2006]),
        "staggered_all_treated.csv": staggered(rng(3), [2003, 2004, 2005, 2007]),
        "staggered_treated_from_start.csv": staggered(rng(4), [0, 2001, 2002, 2004, 2006]),
        "staggered_unbalanced.csv": unbalanced(rng(5)),
        "staggered_cross_sections.csv": cross_sections(rng(6)),
        "two_period_panel.csv": two_period_panel(rng(7)),
        "two_period_cross_sections.csv": two_period_cross_sections(rng(8)),
        "arms.csv": arms(rng(9)),
        "quantiles.csv": quantiles(rng(10)),
        "staggered_controls.csv": staggered_controls(rng(11)),
    }
