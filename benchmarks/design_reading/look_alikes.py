"""Columns that make separate rows look like something else. Each function adds some to a world of separate rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

LOOK_ALIKES = {}


def look_alike(function):
    LOOK_ALIKES[function.__name__] = function
    return function


def _with(world, **columns):
    return replace(world, frame=world.frame.assign(**columns))


def _treated_by(world, d, **columns):
    """The same world with another treatment."""
    return _with(world, y=world.frame.y + world.effect * (d - world.frame.d), d=d, **columns)


@look_alike
def birth_year(rng, world):
    return _with(world, birth_year=2020 - world.frame.age, region=rng.integers(1, 13, len(world.frame)))


@look_alike
def region_and_respondent_number(rng, world):
    region = pd.Series(np.sort(rng.integers(1, rng.integers(8, 40), len(world.frame))))
    return _with(world, region=region, respondent=region.groupby(region).cumcount() + 1)


@look_alike
def quota_of_respondents(rng, world):
    """Each interviewer has the same number, so the two columns make a full grid."""
    interviewer, respondent = np.divmod(np.arange(len(world.frame)), rng.integers(5, 25))
    return _with(world, interviewer=interviewer + 1, respondent=respondent + 1)


@look_alike
def unique_timestamps(rng, world):
    seconds = np.cumsum(rng.integers(1, 5000, len(world.frame)))
    return _with(world, submitted=(pd.Timestamp("2021-03-01") + pd.to_timedelta(seconds, "s")).astype(str))


@look_alike
def interview_dates(rng, world):
    days = pd.to_timedelta(rng.integers(0, 90, len(world.frame)), "D")
    return _with(world, submitted=(pd.Timestamp("2021-03-01") + days).astype(str))


@look_alike
def identifiers_like_years(rng, world):
    return _with(world, respondent=rng.choice([1001, 1500, 1801, 1950]) + np.arange(len(world.frame)))


@look_alike
def numbered_after_sorting(rng, world):
    """The rows were sorted by the outcome, the treatment or income, and then numbered, so they seem to trend."""
    frame = world.frame.sort_values(rng.choice(["y", "d", "income"]), ignore_index=True)
    return replace(world, frame=frame.assign(respondent=np.arange(len(frame)) + 1))


@look_alike
def pooled_survey_years(rng, world):
    rows = len(world.frame)
    year = rng.integers(2010, 2018, rows)
    return _with(world, survey_year=year, region=rng.integers(1, 30, rows), y=world.frame.y + 0.1 * (year - 2010))


@look_alike
def small_integer_scores(rng, world):
    rows = len(world.frame)
    return _with(
        world, score=rng.integers(1, 6, rows), children=rng.poisson(1.5, rows), test=rng.integers(0, 101, rows)
    )


@look_alike
def omitted_measure_of_the_outcome(rng, world):
    test = rng.normal(50, 8, len(world.frame)).round()
    return _with(world, test=test, y=world.frame.y + 0.12 * (test - 50))


@look_alike
def omitted_measure_of_the_treatment(rng, world):
    distance = rng.integers(1, 40, len(world.frame))
    return _treated_by(world, (distance / 10 + rng.normal(size=len(distance)) < 2).astype(int), distance=distance)


@look_alike
def measure_that_modifies_the_effect(rng, world):
    test, frame = rng.integers(30, 71, len(world.frame)), world.frame
    return _with(world, test=test, y=frame.y + (test - 50) / 40 * (frame.d - frame.d.mean()))


@look_alike
def treatment_made_from_a_column(rng, world):
    """The treatment is a degree, and the table also has the years of schooling that define it."""
    schooling = rng.integers(6, 21, len(world.frame))
    return _treated_by(world, (schooling >= 16).astype(int), schooling=schooling)


@look_alike
def transforms_of_the_roles(rng, world):
    world = _treated_by(world, rng.integers(6, 30, len(world.frame)))
    return _with(world, squared=world.frame.d**2, rounded=world.frame.y.round())


@look_alike
def interaction_of_dummies(rng, world):
    married = rng.integers(0, 2, len(world.frame))
    world = _with(world, married=married, married_female=married * world.frame.female)
    return replace(world, controls=("income", "age", "female", "married", "married_female"))


@look_alike
def treatment_that_is_an_interaction(rng, world):
    married = rng.integers(0, 2, len(world.frame))
    world = _treated_by(world, married * world.frame.female, married=married)
    return replace(world, controls=("income", "age", "female", "married"))


@look_alike
def rare_dummy(rng, world):
    """A control that so few have that all of them may be treated by chance."""
    rows = len(world.frame)
    world = _treated_by(world, rng.binomial(1, 0.7, rows), veteran=(rng.permutation(rows) < rng.integers(3, 9)) * 1)
    return replace(world, controls=(*world.controls, "veteran"))


@look_alike
def year_of_an_event(rng, world):
    """A year for the treated and 0 for the rest, beside a birth year and a fine code."""
    rows = len(world.frame)
    d = rng.integers(0, 2, rows)
    columns = {"joined": d * rng.integers(2005, 2015, rows), "postcode": rng.integers(1000, 1000 + rows, rows)}
    return _treated_by(world, d, birth_year=2020 - world.frame.age, **columns)
