"""A time in several columns gives what the same time in one column gives."""

import numpy as np
import pandas as pd
import pytest

import orthofit
from commanding import answer, command, fit_frame, near
from orthofit.analysis import table_from
from orthofit.data.periods import Periods
from orthofit.data.time_parts import joined_time
from orthofit.errors import DataError

KEPT = np.random.default_rng(0).permutation(np.delete(np.arange(150), [7, 40, 41]))
MONTHS = pd.period_range("1995-03", periods=150, freq="M")
LATER = pd.period_range("2001-03", periods=150, freq="M")
QUARTERS = pd.period_range("1975Q2", periods=150, freq="Q")
WEEKS = pd.date_range("2014-06-02", periods=150, freq="7D").isocalendar()
DAYS = pd.date_range("2019-11-04", periods=150)
STEPS = np.arange(150)
GERMAN = np.array(["Jan", "Feb", "März", "Apr", "Mai", "Juni", "Juli", "Aug", "Sep", "Okt", "Nov", "Dez"])
FRENCH = np.array(["janv", "févr", "mars", "avril", "mai", "juin", "juil", "août", "sept", "oct", "nov", "déc"])

WRITTEN = {
    "months": ("month", MONTHS.year, MONTHS.month),
    "months from 0": ("month", MONTHS.year, MONTHS.month - 1),
    "names": ("month", MONTHS.year, MONTHS.strftime("%B")),
    "M01": ("month", MONTHS.year, MONTHS.strftime("M%m")),
    "German": ("month", MONTHS.year, GERMAN[MONTHS.month - 1]),
    "French": ("month", MONTHS.year, FRENCH[MONTHS.month - 1]),
    "two digits across 2000": ("month", MONTHS.year % 100, MONTHS.month),
    "two digits from 01": ("month", LATER.year % 100, LATER.month),
    "quarters": ("quarter", QUARTERS.year, QUARTERS.quarter),
    "Q1": ("quarter", QUARTERS.strftime("FY%Y"), QUARTERS.strftime("Q%q")),
    "Roman": ("quarter", QUARTERS.year, np.array(["I", "II", "III", "IV"])[QUARTERS.quarter - 1]),
    "halves": ("half-year", 1950 + STEPS // 2, STEPS % 2 + 1),
    "H1": ("half-year", 1950 + STEPS // 2, [f"H{at % 2 + 1}" for at in STEPS]),
    "terms": ("quarter", 1950 + STEPS // 2, np.array(["Spring", "Fall"])[STEPS % 2]),
    "ISO weeks": ("week", WEEKS.year.astype(int), WEEKS.week.astype(int)),
    "52 weeks": ("week", 14 + STEPS // 52, STEPS % 52 + 1),
    "days": ("day", DAYS.year, DAYS.month, DAYS.day),
    "named days": ("day", DAYS.year, DAYS.day, DAYS.strftime("%b")),
    "days of the year": ("day", DAYS.year, DAYS.day_of_year),
    "first days": ("month", MONTHS.year, np.ones(150), MONTHS.month),
}


def joined(**columns):
    first, *rest = table_from(pd.DataFrame({name: np.asarray(own) for name, own in columns.items()})).columns
    return joined_time(first, rest)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("form", WRITTEN)
def test_parts_in_any_order_give_the_elapsed_periods(form, order):
    unit, *parts = WRITTEN[form]
    time = Periods.of(joined(**{name: np.asarray(own)[KEPT] for name, own in zip("abc", parts[::order], strict=False)}))
    assert (time.unit, time.index.tolist()) == (unit, KEPT.tolist())


def test_a_name_tells_four_months_from_four_quarters():
    year, part = np.repeat([2001, 2002], 4), np.tile([1, 2, 3, 4], 2)
    assert Periods.of(joined(year=year, month=part)).index[4] == 12
    assert Periods.of(joined(year=year, part=part)).index[4] == 4


def test_a_missing_part_makes_the_time_missing():
    time = joined(year=[2001, np.nan, 2001, 2002], month=["Jan", "Feb", None, "Mar"])
    assert [time.label(value) for value in time.values] == ["2001-01", "", "", "2002-03"]


@pytest.mark.parametrize(
    ("columns", "named"),
    [
        ({"year": MONTHS.year, "price": STEPS / 7}, "'price'"),
        ({"year": MONTHS.year, "region": ["north", "south"] * 75}, "'region'"),
        ({"size": STEPS + 500, "month": MONTHS.month}, "'size'"),
        ({"year": MONTHS.year, "other": MONTHS.year + 1}, "'other'"),
        ({"date": DAYS, "month": DAYS.month}, "'date' holds whole dates"),
        ({"year": DAYS.year, "day": DAYS.day}, "Give the month too"),
        ({"year": MONTHS.strftime("FY%Y"), "month": MONTHS.month}, "fiscal"),
        ({"year": [2001] * 3, "month": [1, 2, 2], "day": [31, 28, 30]}, "'30' cannot be a day"),
    ],
)
def test_parts_that_make_no_time_are_refused_by_name(columns, named):
    with pytest.raises(DataError, match=named):
        joined(**columns)


def monthly(units):
    rng = np.random.default_rng(1)
    length = 150 if units == 1 else 18
    unit, step = np.divmod(np.arange(units * length), length)
    x, shock, noise = rng.normal(size=(3, len(unit)))
    policy = (step >= np.array([8, 13, 99])[unit % 3]).astype(int)
    frame = pd.DataFrame({"unit": unit, "year": MONTHS.year[step], "month": MONTHS.month[step], "x": x, "d": x + shock})
    frame = frame.assign(date=MONTHS.strftime("%Y-%m")[step], policy=policy, arm=rng.integers(2, size=len(unit)))
    return frame.assign(y=frame.d + 2 * policy + x + noise).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("units", "flags"),
    [
        (1, "--treatment d"),
        (1, "--treatment d --horizons 2"),
        (1, "--treatment d --fixed-effects month"),
        (1, "--treatment d --controls year month"),
        (30, "--treatment d --unit unit"),
        (30, "--treatment earlier --unit unit --derive earlier lag d 1"),
        (30, "--treatment policy --unit unit --model did"),
        (30, "--treatment arm --unit unit --randomised"),
    ],
)
def test_every_design_gives_what_one_column_gives(units, flags, tmp_path):
    flags = f"--outcome y --learner ols --controls x {flags} --time"
    one, two = (fit_frame(monthly(units), f"{flags} {time}", tmp_path) for time in ("date", "month year"))
    assert two["estimates"] == one["estimates"]


def test_a_remedy_keeps_both_columns_and_a_saved_analysis_replays(tmp_path):
    frame = monthly(1)
    frame.loc[[5, 17], "month"] = 13
    flags = f"--outcome y --treatment d --controls x --learner ols --time year month --save {tmp_path / 'saved.json'}"
    refusal = fit_frame(frame, flags, tmp_path)
    assert "'13' cannot be a month" in refusal["refusal"]
    result = answer(refusal)
    assert near(result, 1)
    replay = command(["run", tmp_path / "saved.json", tmp_path / "table.csv", "--format", "json"])
    assert replay["estimates"] == result["estimates"]


def test_the_library_takes_a_list():
    roles = {"outcome": "y", "treatment": "d", "controls": ["x"], "learner": "ols"}
    one, two = (orthofit.estimate(monthly(1), time=time, **roles) for time in ("date", ["year", "month"]))
    assert (two.theta, two.se) == (one.theta, one.se)
