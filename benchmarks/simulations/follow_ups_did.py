"""Follow-ups of a policy change. Unless a design says otherwise, the effect is 1 + group + modifier / 2.

Both are higher among the treated, and a column that a design asks about also changes the trend. Noise is N(0, 1).
"""

import numpy as np
from draws import covers

import orthofit

NEVER = 99


def policy_change(rng, starts, periods=5, rows_each=1, *, group=None, trend=(0, 0, 0), shocks=0.0):
    """With several rows for each unit and period, they are new people, each with a group and a modifier.

    `trend` has the trend's slopes on the modifier, its square, and the control x.
    """
    starts, units = np.array(starts), len(starts)
    unit, year = np.divmod(np.arange(units * periods), periods)
    if rows_each > 1:
        unit, year = (rng.integers(count, size=len(unit) * rows_each) for count in (units, periods))
    owner, is_treated, n = unit if rows_each == 1 else np.arange(len(unit)), starts[unit] < NEVER, len(unit)
    group = rng.random(n)[owner] < 0.4 + 0.2 * is_treated if group is None else group[unit]
    modifier, x, own = rng.standard_normal((3, n))[:, owner] + np.outer([0.5, 0.5, 0], is_treated)
    d = year >= starts[unit]
    drift = group + np.dot(trend, [modifier, modifier**2, x])
    y = year * drift / 2 + d * (1 + group + modifier / 2 + own / 2) + rng.standard_normal(n)
    y += shocks * rng.standard_normal((units, periods)).cumsum(axis=1)[unit, year]
    return {"y": y, "d": d * 1, "unit": unit, "year": year, "group": group * 1, "modifier": modifier, "x": x}


def did(data, controls=(), **options):
    options |= {"learner": "ols"} if controls else {}
    return orthofit.estimate(data, "y", "d", list(controls), model="did", unit="unit", time="year", **options)


def subgroups(result):
    """The modifier's mean among the treated is a half."""
    return covers(result.gate("group"), np.array([1.25, 2.25]))


def slopes(result):
    return covers(result.blp(["group", "modifier"]), np.array([1, 1, 0.5]))


def policy_subgroups(rng):
    """A policy in 120 units and two cohorts, whose subgroups have trends of their own."""
    return subgroups(did(policy_change(rng, [2, 3, NEVER] * 40)))


def policy_subgroups_of_lone_cohorts(rng):
    """Two subgroups, each of five weighted units that adopt alone and five that never do."""
    data = policy_change(rng, [1, 2, 3, 4, 5, *[NEVER] * 5] * 2, 6, group=np.repeat([0, 1], 10))
    return subgroups(did(data | {"w": rng.uniform(1, 3, 20)[data["unit"]]}, weights="w"))


def policy_subgroups_in_few_states(rng):
    """Subgroups of people in 12 states with persistent shocks, six of which adopt."""
    return subgroups(did(policy_change(rng, [2, 3, NEVER, NEVER] * 3, rows_each=30, shocks=0.4)))


def policy_subgroups_in_cross_sections(rng):
    """Subgroups of people in repeated cross-sections of 30 states."""
    return subgroups(did(policy_change(rng, [2, 3, NEVER] * 10, 4, rows_each=15)))


def policy_subgroups_with_controls(rng):
    """Subgroups of an unbalanced panel of 450 units, whose trends depend on controls too."""
    data = policy_change(rng, [2, 3, NEVER] * 150, 4, trend=(0.5, 0, 1))
    kept = rng.random(1800) < 0.9
    return subgroups(did({name: values[kept] for name, values in data.items()}, ["x", "modifier"]))


def policy_subgroups_two_by_two(rng):
    """Subgroups of two groups in two periods, with 70 rows in each and a control."""
    data = policy_change(rng, [1, NEVER], 2, rows_each=70)
    return subgroups(did(data | {"y": data["y"] + data["x"]}, ["x"]))


def policy_slopes(rng):
    """Slopes of a policy's effect in 180 units, whose trend bends with the modifier."""
    return slopes(did(policy_change(rng, [2, 3, NEVER] * 60, trend=(0.5, 0.5, 0))))


def policy_slopes_in_few_units(rng):
    """Slopes of a policy's effect in 30 units, of which 15 adopt in five cohorts."""
    return slopes(did(policy_change(rng, [1, 2, 3, 4, 5, *[NEVER] * 5] * 3, 6, trend=(0.5, 0, 0))))


def policy_slopes_in_few_states(rng):
    """Slopes for people in 12 states with persistent shocks, six of which adopt."""
    return slopes(did(policy_change(rng, [2, 3, NEVER, NEVER] * 3, rows_each=30, trend=(0.5, 0, 0), shocks=0.4)))


def policy_slopes_in_cross_sections(rng):
    """Slopes for people in repeated cross-sections of 30 states, with a control."""
    return slopes(did(policy_change(rng, [2, 3, NEVER] * 10, 4, rows_each=15, trend=(0.5, 0, 1)), ["x"]))


def policy_effect_curve(rng):
    """A policy's effect along a modifier in 600 units, whose trend bends with it."""
    data = policy_change(rng, [2, 3, NEVER] * 200, 4, group=np.zeros(600), trend=(0.5, 0.5, 0))
    found = did(data).effect_curve("modifier")
    return covers(found, 1 + found.grid / 2)


def confounded_trend(rng, starts, periods):
    """Whether the bounds hold an effect of 1, where a hidden trait adds 1 a period to the trend.

    It is in 65% of the treated units and 35% of the others. The bounds are told its greatest strength in any cell, and
    the ρ at which the true bound just reaches the truth, so that only their margin can cover it.
    """
    starts = np.array(starts)
    unit, year = np.divmod(np.arange(len(starts) * periods), periods)
    is_treated = starts < NEVER
    hidden, x = rng.random(len(starts)) < 0.35 + 0.3 * is_treated, rng.normal(0.5 * is_treated)
    d = year >= starts[unit]
    y = d + year * (x + hidden)[unit] + rng.standard_normal(len(unit))
    result = did({"y": y, "d": d * 1, "unit": unit, "year": year, "x": x[unit]}, ["x"], comparison="never")

    cohorts = np.unique(starts[is_treated])
    spans = np.concatenate([np.arange(1, periods - start + 1) for start in cohorts])
    explained, share = 0.35 * 0.65 * spans**2, 1 / (1 + np.sum(~is_treated) * len(cohorts) / is_treated.sum())
    seen, whole = (1 / share + np.exp(0.25) * odds / (1 - share) for odds in (1, 0.65**2 / 0.35 + 0.35**2 / 0.65))
    cf_y = np.max(explained / (explained + 2))
    rho = 0.3 * spans.mean() / np.sqrt(cf_y * (whole - seen) * (explained + 2)).mean()
    bounds = result.sensitivity(cf_y, 1 - seen / whole, rho)
    return np.array([bounds.ci_lower <= 1 <= bounds.ci_upper])


def policy_bounds_in_two_periods(rng):
    """Bounds for 600 units in two periods, with a hidden confounder of the trend that is as bad as they allow."""
    return confounded_trend(rng, [1, NEVER] * 300, 2)


def policy_bounds_staggered(rng):
    """The same for 600 units in two cohorts and four periods."""
    return confounded_trend(rng, [2, 3, NEVER, NEVER] * 150, 4)


DESIGNS = (
    policy_subgroups,
    policy_subgroups_of_lone_cohorts,
    policy_subgroups_in_few_states,
    policy_subgroups_in_cross_sections,
    policy_subgroups_with_controls,
    policy_subgroups_two_by_two,
    policy_slopes,
    policy_slopes_in_few_units,
    policy_slopes_in_few_states,
    policy_slopes_in_cross_sections,
    policy_effect_curve,
    policy_bounds_in_two_periods,
    policy_bounds_staggered,
)
