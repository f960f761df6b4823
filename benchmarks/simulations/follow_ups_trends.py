"""Bounds on departures from parallel trends, with the truth at the very edge of their assumption.

In every design the treated gain 1 on the others once their treatment begins. Any effect from 1 − reach to 1 + reach
could have made those data, where the reach is M times the largest change before the treatment, times the mean number of
periods since the base. So each draw checks both ends, for M of 0.5, 1 and 2.
"""

import numpy as np
from draws import covers

import orthofit

NEVER = 99
MAGNITUDES = 0.5, 1.0, 2.0


def departing(rng, starts, periods, changes, *, departs=None, rows_each=1, memory=0.5, sizes=None):
    """`changes` maps an event time to the change in the treated units' gap from then to the next period.

    Only the units in `departs` have those. A unit's noise is N(0, 1), or one over the root of its size, and persists.
    """
    starts = np.array(starts)
    since = np.arange(periods) - starts[:, None]
    gap = sum((since > at) * change for at, change in changes.items()) * (1 if departs is None else departs[:, None])
    noise = rng.standard_normal(since.shape)
    for at in range(1, periods):
        noise[:, at] = memory * noise[:, at - 1] + np.sqrt(1 - memory**2) * noise[:, at]
    sizes = np.ones(len(starts)) if sizes is None else sizes
    y = rng.normal(size=(len(starts), 1)) + 0.3 * np.arange(periods) + gap + (since >= 0)
    y += noise / np.sqrt(sizes)[:, None]
    unit, year = np.divmod(np.arange(y.size).repeat(rows_each), periods)
    y = y[unit, year] + (rng.normal(0, 3, len(unit)) if rows_each > 1 else 0)
    return {"y": y, "d": (since[unit, year] >= 0) * 1, "unit": unit, "year": year, "w": sizes[unit]}


def did(data, controls=(), **options):
    options = {"comparison": "never"} | ({"learner": "ols"} if controls else {}) | options
    return orthofit.estimate(data, "y", "d", list(controls), model="did", unit="unit", time="year", **options)


def distance(starts, periods, sizes=None):
    """The mean number of periods since the base, over the treated unit-periods."""
    exposure = np.maximum(periods - np.array(starts), 0)
    sizes = np.ones(len(exposure)) if sizes is None else sizes
    return sizes @ (exposure * (exposure + 1) / 2) / (sizes @ exposure)


def holds_both_ends(result, reach):
    """`reach` is that of M = 1."""
    found = orthofit.section(result, "trends", magnitudes=MAGNITUDES).values
    multiple, lower, upper = (np.array(found[name][1:]) for name in ("magnitude", "ci_lower", "ci_upper"))
    ends = 1 + np.outer([-1, 1], multiple * reach)
    return ((lower <= ends) & (ends <= upper)).ravel()


def at_the_edge(rng, starts, periods, changes, **kind):
    data = departing(rng, starts, periods, changes, **kind)
    result = did(data, **({"weights": "w"} if "sizes" in kind else {}))
    return holds_both_ends(result, max(map(abs, changes.values())) * distance(starts, periods, kind.get("sizes")))


def trends_parallel(rng):
    """Bounds on departures from parallel trends for 200 units with one earlier change, which is truly zero."""
    return at_the_edge(rng, [2, NEVER] * 100, 3, {-2: 0.0})


def trends_one_faint_change(rng):
    """The same where that change is one standard error, and the effect is at either edge of the assumption."""
    return at_the_edge(rng, [2, NEVER] * 100, 3, {-2: 0.14})


def trends_one_clear_change(rng):
    """The effect at either edge, where one of four earlier changes is by far the largest."""
    return at_the_edge(rng, [5, NEVER] * 100, 8, {-4: 1.0, -2: 0.1})


def trends_steady_drift(rng):
    """The effect at either edge, where all four earlier changes are equal."""
    return at_the_edge(rng, [5, NEVER] * 100, 8, dict.fromkeys(range(-5, -1), 0.2))


def trends_staggered(rng):
    """The effect at either edge, for three cohorts and units not yet treated. Only the first cohort departs."""
    starts = np.array([3, 4, 6, NEVER] * 40)
    data = departing(rng, starts, 8, {-2: 3.0}, departs=starts == 3)
    return holds_both_ends(did(data, comparison="not_yet"), 1.0 * distance(starts, 8))


def trends_in_few_units(rng):
    """The effect at either edge, where 6 of 20 units adopt at three dates, and noise is nearly a random walk."""
    return at_the_edge(rng, [3, 4, 5] * 2 + [NEVER] * 14, 8, {-2: 3.0}, memory=0.9)


def trends_set_by_one_unit(rng):
    """The effect at either edge, where the largest change is seen in just one of 40 weighted units."""
    sizes = np.exp(np.sin(np.arange(40)))
    return at_the_edge(rng, [2] * 12 + [5] + [NEVER] * 27, 6, {-5: 8.0}, sizes=sizes)


def trends_in_cross_sections(rng):
    """The effect at either edge, for 15 new people a year in each of 30 states with shocks of their own."""
    return at_the_edge(rng, [3, 4, NEVER] * 10, 6, {-3: 3.0}, rows_each=15)


def trends_with_controls(rng):
    """The effect at either edge, in an unbalanced panel of 300 units whose trends depend on a control."""
    starts = np.array([3, 4, NEVER] * 100)
    data = departing(rng, starts, 6, {-2: -1.0})
    data["x"] = rng.normal(0.5 * (starts < NEVER))[data["unit"]]
    data["y"] += data["x"] * data["year"]
    # A unit without its first treated row would join a later cohort, which would change the true reach.
    kept = (rng.random(len(data["y"])) < 0.9) | (data["year"] == starts[data["unit"]])
    # Two cells lie 1 period from their base. Those at 2, 2 and 3 have 90% as many units.
    reach = (2 + 0.9 * 7) / (2 + 0.9 * 3)
    return holds_both_ends(did({name: each[kept] for name, each in data.items()}, ["x"]), reach)


def trends_in_a_window(rng):
    """A balanced window's mean at either edge, for 60 units. A larger change lies outside the window."""
    data = departing(rng, [3, 5, 7, NEVER] * 15, 8, {-5: 4.0, -3: 1.5})
    return holds_both_ends(did(data, periods_before=3, periods_after=1, composition="balanced"), 1.5 * 1.5)


def window_mean_with_a_lone_cohort(rng):
    """The mean effect in periods 0 to 4, of which the last two are seen in just one of 40 units."""
    data = departing(rng, [2] + [4] * 12 + [NEVER] * 27, 7, {-2: 0.0}, memory=0.8)
    return covers(did(data, periods_after=4).family("window_mean"), 1.0)


DESIGNS = (
    trends_parallel,
    trends_one_faint_change,
    trends_one_clear_change,
    trends_steady_drift,
    trends_staggered,
    trends_in_few_units,
    trends_set_by_one_unit,
    trends_in_cross_sections,
    trends_with_controls,
    trends_in_a_window,
    window_mean_with_a_lone_cohort,
)
