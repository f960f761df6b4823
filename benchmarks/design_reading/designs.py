"""The designs of the studies. To add one, write a function from a generator to a `World`, under `@design`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .look_alikes import LOOK_ALIKES
from .world import World, assigned, covariates, effect_size, grid, groups, growing, persistent, starts

DESIGNS = {}


def design(function):
    DESIGNS[function.__name__] = function
    return function


def _rows(rng, rows=None):
    rows = rows or rng.integers(200, 900)
    (columns, index, controls), effect = covariates(rng, rows), effect_size(rng)
    d = assigned(rng, index)
    frame = pd.DataFrame({"y": 10 + effect * d + index + rng.normal(size=rows), "d": d, **columns})
    return World(frame, effect, controls=controls)


def with_look_alike(rng, name, rows=None):
    return LOOK_ALIKES[name](rng, _rows(rng, rows))


@design
def separate_rows(rng):
    return with_look_alike(rng, rng.choice(list(LOOK_ALIKES)))


@design
def discrete_rows(rng):
    """Many rows are equal by chance, and none is a copy."""
    rows = rng.integers(300, 900)
    female, score = rng.integers(0, 2, rows), rng.integers(1, 6, rows)
    d = rng.binomial(1, 0.2 + 0.2 * female + 0.05 * score)
    y = rng.binomial(1, 0.1 + 0.2 * d + 0.2 * female + 0.06 * score)
    return World(pd.DataFrame({"y": y, "d": d, "female": female, "score": score}), 0.2, controls=("female", "score"))


def _grouped(rng, treatment_of):
    group, count = groups(rng)
    (columns, index, controls), effect = covariates(rng, len(group)), effect_size(rng)
    d = treatment_of(group, count, index)
    y = 10 + effect * d + index + rng.uniform(0.4, 1) * rng.normal(size=count)[group] + rng.normal(size=len(group))
    return World(pd.DataFrame({"y": y, "d": d, "group": group, **columns}), effect, cluster="group", controls=controls)


@design
def treatment_given_to_groups(rng):
    return _grouped(rng, lambda group, count, _: assigned(rng, np.zeros(count))[group])


@design
def correlated_groups(rng):
    """The treatment varies within groups, but it and the noise each have a part that a group shares."""
    return _grouped(rng, lambda group, count, index: assigned(rng, index + 2 * rng.normal(size=count)[group]))


@design
def instrument_given_to_groups(rng):
    group, count = groups(rng, 30, 70)
    (columns, index, controls), effect = covariates(rng, len(group)), effect_size(rng)
    z, hidden = (rng.permutation(count) % 2)[group], rng.normal(size=len(group))
    d = (5 + 1.5 * z + 0.5 * index + 0.7 * hidden + 0.7 * rng.normal(size=len(group))).round(3)
    y = 10 + effect * d + index + hidden + 0.7 * rng.normal(size=count)[group] + 0.5 * rng.normal(size=len(group))
    frame = pd.DataFrame({"y": y, "d": d, "z": z, "group": group, **columns})
    return World(frame, effect, cluster="group", controls=controls)


def _panel(rng, time_effects):
    units, periods = rng.integers(25, 100), rng.integers(2, 13)
    unit, time = grid(units, periods)
    (columns, index, controls), effect = covariates(rng, len(unit)), effect_size(rng)
    columns, index, controls = _as_firms(columns, index, controls)
    level = rng.normal(size=units)[unit] + time_effects * (np.linspace(-1, 1, periods) + rng.normal(size=periods))[time]
    d = assigned(rng, index + level + persistent(rng, (units, periods), 0.6).ravel())
    y = 10 + effect * d + index + 1.5 * level + persistent(rng, (units, periods), 0.5).ravel()
    frame = pd.DataFrame({"y": y, "d": d, "unit": unit, "time": time, **columns})
    return World(frame, effect, "panel", "unit", "unit", controls=controls)


def _as_firms(columns, index, controls):
    """Rename the covariates as measures that could change freely from period to period."""
    names = {"income": "income", "age": "staff", "female": "exports"}
    return {names[name]: values for name, values in columns.items()}, index, tuple(map(names.get, controls))


@design
def confounded_panel(rng):
    return _panel(rng, time_effects=0)


@design
def panel_with_time_effects(rng):
    return _panel(rng, time_effects=0.7)


@design
def treatment_constant_in_units(rng):
    units, periods = rng.integers(40, 120), rng.integers(3, 10)
    unit, time = grid(units, periods)
    (columns, index, controls), effect = covariates(rng, units), effect_size(rng)
    d = assigned(rng, index)
    y = 10 + (effect * d + index + rng.normal(size=units))[unit] + 0.2 * time + rng.normal(size=len(unit))
    frame = pd.DataFrame({"y": y, "d": d[unit], "unit": unit, "time": time})
    frame = frame.assign(**{name: values[unit] for name, values in columns.items()})
    return World(frame, effect, "rows", "unit", "unit", controls=controls)


def _policy(rng, units, periods, cohorts, of_row=None, name="unit"):
    """A policy of `units` that adopt where the outcome is high. `of_row` gives each row's unit and period."""
    unit, time = of_row or grid(units, periods)
    start = starts(rng, units, periods, cohorts)
    effect = growing(rng, time - start[unit])
    level = (rng.normal(size=units) + 1.5 * (start < periods))[unit] + (0.3 * np.arange(periods))[time]
    shocks = rng.normal(0, 0.3, periods)[time] + 0.7 * persistent(rng, (units, periods), 0.6)[unit, time]
    columns = {"y": 10 + effect + level + shocks, "d": (time >= start[unit]).astype(int), name: unit, "time": time}
    frame = pd.DataFrame(columns).assign(income=rng.normal(40, 10, len(unit)).round(2))
    return World(frame, effect, "policy", name, name, flags={"--model": ("did",)})


@design
def staggered_policy(rng):
    return _policy(rng, rng.integers(30, 90), rng.integers(6, 16), rng.integers(2, 5))


@design
def policy_with_one_start(rng):
    return _policy(rng, rng.integers(30, 120), rng.integers(2, 12), 1)


@design
def policy_as_first_date(rng):
    return replace(staggered_policy(rng), as_first_date=True)


def _with_flags(world):
    frame = world.frame
    after = frame.groupby("time").d.transform("max")
    return replace(world, frame=frame.assign(exposed=frame.groupby(world.unit).d.transform("max"), after=after))


@design
def policy_as_group_times_after(rng):
    return _with_flags(policy_with_one_start(rng))


@design
def two_groups_in_two_periods(rng):
    """Repeated cross-sections with no unit, and no time but the flag."""
    rows = rng.integers(500, 1200)
    (columns, index, controls), effect = covariates(rng, rows), effect_size(rng)
    exposed, after = (index + rng.logistic(size=rows) > 0).astype(int), rng.integers(0, 2, rows)
    y = 10 + effect * exposed * after + 1.5 * exposed + after + index + rng.normal(size=rows)
    frame = pd.DataFrame({"y": y, "d": exposed * after, "exposed": exposed, "after": after, **columns})
    flags = {"--unit": ("exposed",), "--time": ("after",), "--model": ("did",)}
    return World(frame, effect, "policy", controls=controls, flags=flags)


@design
def state_policy_on_counties(rng):
    states, periods = rng.integers(20, 45), rng.integers(5, 9)
    state = np.repeat(np.arange(states), rng.integers(2, 8, states))
    county, time = grid(len(state), periods)
    world = _policy(rng, states, periods, rng.integers(1, 4), (state[county], time), "state")
    y = world.frame.y + rng.normal(size=len(state))[county] + rng.normal(0, 0.5, len(county))
    return replace(world, frame=world.frame.assign(y=y, unit=county), unit="unit")


@design
def state_policy_on_cross_sections(rng):
    states, periods = rng.integers(20, 40), rng.integers(4, 8)
    sizes = rng.poisson(rng.uniform(4, 10), states * periods) + 2
    state, time = (np.repeat(each, sizes) for each in grid(states, periods))
    world = _policy(rng, states, periods, rng.integers(1, 3), (state, time), "state")
    frame = world.frame.assign(y=world.frame.y + rng.normal(size=len(state)), age=rng.integers(20, 65, len(state)))
    return replace(world, frame=frame)


@design
def policy_that_moves_a_control(rng):
    world = staggered_policy(rng)
    frame = world.frame
    spending = (20 + 2 * frame.d + rng.normal(size=len(frame))).round(2)
    frame = frame.assign(spending=spending, y=frame.y + 0.5 * spending)
    return replace(world, frame=frame, effect=world.effect + frame.d.to_numpy(), affected=("spending",))


def _series(rng, rho, trend, season=0.0):
    periods, effect = rng.integers(80, 300), effect_size(rng)
    time = np.arange(periods)
    shared = trend * time / periods + season * np.sin(2 * np.pi * time / 12)
    price = persistent(rng, periods, 0.5).round(3)
    confounds = rng.random() < 0.5
    d = (5 + shared + 0.5 * confounds * price + persistent(rng, periods, rho)).round(3)
    y = 10 + effect * d + 1.5 * shared + confounds * price + persistent(rng, periods, rho)
    frame = pd.DataFrame({"y": y, "d": d, "time": time, "price": price})
    return World(frame, effect, "series", controls=("price",) if confounds else ())


@design
def persistent_series(rng):
    return _series(rng, rng.choice([0.7, 0.9, 1]), trend=0)


@design
def trending_series(rng):
    return _series(rng, rng.choice([0, 0.5]), trend=rng.uniform(2, 6))


@design
def series_by_year_and_month(rng):
    world = _series(rng, rng.choice([0.3, 0.8]), rng.uniform(0, 5), season=rng.choice([0, 1.5]))
    return replace(world, calendar="year and month")


def _with_flag_of_the_treated(rng):
    rows = rng.integers(400, 1000)
    columns, index, controls = covariates(rng, rows)
    d, effect = (0.6 * index + rng.normal(size=rows) > 0).astype(int), effect_size(rng)
    flag = d * rng.binomial(1, 0.5, rows)
    y = 10 + effect * d + 2 * flag + index + rng.normal(size=rows)
    return World(pd.DataFrame({"y": y, "d": d, "course": flag, **columns}), effect, controls=controls)


@design
def control_switched_on_by_treatment(rng):
    """Half of the treated go on to a course that is worth 2, so the whole effect is larger by 1."""
    world = _with_flag_of_the_treated(rng)
    return replace(world, effect=world.effect + 1, affected=("course",))


@design
def earlier_control_that_ensures_treatment(rng):
    """The same table, but the course came first, and all who took it were treated. So it must stay a control."""
    world = _with_flag_of_the_treated(rng)
    return replace(world, controls=(*world.controls, "course"))


@design
def experiment(rng):
    rows = rng.integers(200, 800)
    (columns, index, _), effect = covariates(rng, rows), effect_size(rng)
    d = rng.permutation(rows) % 2
    frame = pd.DataFrame({"y": 10 + effect * d + index + rng.normal(size=rows), "d": d, **columns})
    return World(frame, effect, "experiment", flags={"--randomised": ()})


@design
def experiment_in_blocks(rng):
    blocks, size, effect = rng.integers(15, 60), 2 * rng.integers(1, 8), effect_size(rng)
    block, place = grid(blocks, size)
    d = rng.permuted((place % 2).reshape(blocks, size), axis=1).ravel()
    y = 10 + effect * d + rng.normal(size=blocks)[block] + rng.normal(size=len(d))
    frame = pd.DataFrame({"y": y, "d": d, "group": block, "age": rng.integers(20, 65, len(d))})
    return World(frame, effect, "experiment", blocks="group", flags={"--randomised": ()})


@design
def cluster_trial(rng):
    world = _grouped(rng, lambda group, count, _: (rng.permutation(count) % 2)[group])
    return replace(world, design="experiment", flags={"--randomised": ()})
