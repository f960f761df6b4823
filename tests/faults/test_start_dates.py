"""A treatment that is given as each unit's start date, or as a group's flag and a flag for afterwards."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import orthofit
from commanding import command, fit_frame, near
from orthofit.analysis import table_from
from orthofit.data.periods import Periods
from orthofit.data.reading import read_path
from orthofit.data.start_dates import is_on, start_periods
from orthofit.errors import DataError

NEVER = np.inf
YEARS = np.arange(2000, 2012)
MONTHS = pd.period_range("2004-11", periods=24, freq="M")
QUARTERS = pd.period_range("2004Q1", periods=12, freq="Q")
WEEKS = pd.date_range("2004-12-06", periods=60, freq="7D")
WAVES = np.arange(1, 13)

CASES = {
    "years": (YEARS, [2005, 2000, 1997, 2011, 2012, 2005.5], [5, 0, -3, 11, NEVER, 5]),
    "marks": (YEARS, [2005, 0, -1, -99, 9999, 999, 99999, np.inf, None], [5, *[NEVER] * 8]),
    "some words": (YEARS, [2005, 2006, 2007, "never", "Inf"], [5, 6, 7, NEVER, NEVER]),
    "mostly words": (YEARS, [2005, "never", "never", "not yet", 0, "always"], [5, NEVER, NEVER, NEVER, NEVER, -1]),
    "dates meet years": (
        YEARS,
        ["2005-12-31", "2006-01-01", "9999-12-31", "never", "2001-02-03"],
        [5, 6, NEVER, NEVER, 1],
    ),
    "dates among zeros": (YEARS, [0, 0, 0, "2005-07-01"], [NEVER, NEVER, NEVER, 5]),
    "zeros among dates": (YEARS, ["2005-07-01", "2006-07-01", 0], [5, 6, NEVER]),
    "digits meet years": (YEARS, [20050701, 20061231, 99999999], [5, 6, NEVER]),
    "quarters meet years": (YEARS, ["2005Q4", "2006Q1"], [5, 6]),
    "years meet year ends": ([f"{year}-12-31" for year in YEARS], [2005, 2011], [5, 11]),
    "years meet months": (MONTHS.strftime("%Y-%m"), [2005, 2004, 0], [2, -10, NEVER]),
    "years meet coded months": (MONTHS.strftime("%Y%m"), [2005, 2006], [2, 14]),
    "inside a month": (MONTHS.strftime("%b %Y"), ["2005-01-31", "2005-02-01"], [2, 3]),
    "coded months": (MONTHS.strftime("%Y%m"), [200501, 0, 999999, 200410], [2, NEVER, NEVER, -1]),
    "coded days": (WEEKS.strftime("%Y%m%d"), [20041212, 20041213, 0], [0, 1, NEVER]),
    "labels": (QUARTERS.strftime("%YQ%q"), ["2005Q1", "2003Q4", "2010Q1", "never", 0], [4, -1, NEVER, NEVER, NEVER]),
    "labels among zeros": (QUARTERS.strftime("%YQ%q"), [0, 0, 0, "2005Q2"], [NEVER, NEVER, NEVER, 5]),
    "other labels": (QUARTERS.strftime("%YQ%q"), ["Feb 2005", "Apr 2005"], [4, 5]),
    "decimal quarters": (QUARTERS.strftime("%Y.%q"), [2005.3, 2005.4, 0], [6, 7, NEVER]),
    "fractions of a year": (2004 + np.arange(12) / 4, [2005.25, 2005.5, 2006], [5, 6, 8]),
    "weeks": (WEEKS.strftime("%G-W%V"), ["2005-01-09", "2005-01-10"], [4, 5]),
    "week labels": (WEEKS.strftime("%G-W%V"), ["2005-W01", "2004-W48"], [4, -2]),
    "waves": (WAVES, [3, 12, 13, 99, 0], [2, 11, NEVER, NEVER, NEVER]),
    "labelled waves": ([f"wave {at}" for at in WAVES], [3, 10, 0], [2, 9, NEVER]),
    "both labelled": ([f"wave {at}" for at in WAVES], ["wave 10", "wave 14", "none"], [9, NEVER, NEVER]),
    "stages": (["baseline", "midline", "endline"], ["endline", "midline", "never"], [2, 1, NEVER]),
    "every other year": (YEARS[::2], [2003, 2004, 1996], [2, 2, -2]),
    "a gap": (np.delete(YEARS, [4, 5]), [2004, 2005, 2006], [4, 5, 6]),
    "two digits across 2000": ([96, 97, 98, 99, 0, 1, 2], [98, 99, 1], [2, 3, 5]),
}


def periods_of(times, starts, folder):
    pd.DataFrame([(time, start) for start in starts for time in times], columns=["t", "start"], dtype=object).to_csv(
        folder / "table.csv", index=False
    )
    time, start = read_path(folder / "table.csv").columns
    return start_periods(start, Periods.of(time))[:: len(times)].tolist()


@pytest.mark.parametrize("case", CASES)
def test_a_start_gives_its_first_treated_period(case, tmp_path):
    times, starts, expected = CASES[case]
    assert periods_of(times, starts, tmp_path) == expected


@pytest.mark.parametrize(
    ("times", "starts"),
    [
        (WAVES, [2005, 2007, 0]),
        (WAVES, ["2005-01-01", "2006-01-01"]),
        (WAVES, ["2005Q1", "2006Q1"]),
        (YEARS, [3, 5, 0]),
        (YEARS, ["wave 3", "wave 5"]),
        (YEARS, ["March", "April", "June"]),
        (YEARS, [2005, 2006, 2007, "20o5"]),
        (YEARS, [2005, 2006, 205]),
        ([f"wave {at}" for at in WAVES], ["2005Q1", "2006Q1"]),
    ],
)
def test_a_start_that_cannot_be_compared_is_refused_by_name(times, starts, tmp_path):
    with pytest.raises(DataError, match="'start'"):
        periods_of(times, starts, tmp_path)


def staggered():
    rng = np.random.default_rng(0)
    unit, step = np.divmod(np.arange(600), 10)
    start = np.array([2003, 2006, 0])[unit % 3]
    on = ((start > 0) & (2000 + step >= start)).astype(int)
    y = 2 * on + unit % 3 + step / 3 + rng.normal(size=600)
    return pd.DataFrame({"unit": unit, "year": 2000 + step, "start": start, "on": on, "y": y})


POLICY = "--outcome y --unit unit --time year --model did"


@pytest.mark.parametrize("never", [0, "", -99, 9999, "never", "inf"])
def test_begun_keeps_the_never_treated_and_asks_nothing(never, tmp_path):
    frame = staggered()
    frame["start"] = frame.start.astype(object).where(frame.start > 0, never)
    expected = fit_frame(frame, f"{POLICY} --treatment on", tmp_path)
    found = fit_frame(frame, f"{POLICY} --treatment begun --derive begun begun start", tmp_path)
    assert found["estimates"][0]["estimate"] == expected["estimates"][0]["estimate"]
    assert near(found, 2)
    assert [each["code"] for each in found["findings"]] == [each["code"] for each in expected["findings"]]


def test_a_start_that_is_written_once_holds_for_its_unit(tmp_path):
    frame = staggered()
    frame["start"] = frame.start.where(frame.start == frame.year)
    expected = fit_frame(frame, f"{POLICY} --treatment on", tmp_path)
    found = fit_frame(frame, f"{POLICY} --treatment begun --derive begun begun start", tmp_path)
    assert found["estimates"][0]["estimate"] == expected["estimates"][0]["estimate"]


def test_begun_asks_for_the_time(tmp_path):
    refusal = fit_frame(staggered(), "--outcome y --unit unit --treatment begun --derive begun begun start", tmp_path)
    assert [each["label"] for each in refusal["remedies"]] == ["The time is 'year'"]


@pytest.mark.parametrize(
    ("off", "on"),
    [
        (0, 1),
        (1978, 1981),
        ("Control", "Treated"),
        ("pre", "post"),
        ("before", "after"),
        ("no", "yes"),
        ("Nov 1992", "Feb 1993"),
        ("Q4 2004", "Q1 2005"),
        ("wave 9", "wave 10"),
        (pd.Timestamp("1992-02-01"), pd.Timestamp("1992-11-01")),
    ],
)
def test_which_of_two_values_is_on(off, on):
    (column,) = table_from(pd.DataFrame({"flag": [on, off, None, on]})).columns
    np.testing.assert_array_equal(is_on(column), [1, 0, np.nan, 1])


def test_both_multiplies_flags_and_says_when_it_guesses(tmp_path):
    frame = staggered().query("start != 2003")
    frame = frame.assign(group=np.where(frame.start > 0, "Treated", "Control"), state=np.where(frame.start, "NJ", "PA"))
    frame["when"] = np.where(frame.year >= 2006, "post", "pre")
    flags = f"{POLICY} --treatment did --derive did both"
    clear = fit_frame(frame, f"{flags} group when", tmp_path)
    assert near(clear, 2)
    assert "reading_assumption" not in [each["code"] for each in clear["findings"]]
    guessed = fit_frame(frame, f"{flags} state when", tmp_path)
    (doubt,) = [each for each in guessed["findings"] if each["code"] == "reading_assumption"]
    assert "make 'PA' the reference level" in doubt["message"]
    corrected = fit_frame(frame, f"{flags} state when --reference state PA", tmp_path)
    assert (corrected["estimates"], corrected["findings"]) == (clear["estimates"], clear["findings"])
    assert "'year' must have just two values" in fit_frame(frame, f"{flags} group year", tmp_path)["refusal"]
    assert near(fit_frame(frame, f"{flags} group year --filter year is 2005 2006", tmp_path), 2)


def by_month():
    """The same policy in months, with a month that is absent and the rows in no order."""
    frame = staggered()
    months = pd.period_range("2004-08", periods=10, freq="M")
    own, first = months[frame.year - 2000], frame.start.map({2003: "2004-11-15", 2006: "2005-02-01", 0: ""})
    frame = frame.assign(date=own.strftime("%Y-%m"), year=own.year, month=own.strftime("%B"), start=first)
    frame = frame.assign(
        group=np.where(frame.unit % 3 == 1, "yes", "no"), after=np.where(frame.date >= "2005-02", "after", "before")
    )
    return frame.query("date != '2005-04'").sample(frac=1, random_state=0)


DERIVED = pytest.mark.parametrize(
    ("step", "kept"), [(("begun", "start"), "unit >= 0"), (("both", "group", "after"), "unit % 3 > 0")]
)


@DERIVED
def test_the_library_derives_the_treatment_beside_a_time_in_parts(step, kept):
    frame, options = by_month().query(kept), {"unit": "unit", "model": "did"}
    expected = orthofit.estimate(frame, "y", "on", time="date", **options)
    found = orthofit.estimate(frame, "y", "policy", derive={"policy": step}, time=["year", "month"], **options)
    assert (found.theta, found.se) == (expected.theta, expected.se)


@DERIVED
def test_a_derived_treatment_is_saved_and_replayed(step, kept, tmp_path):
    saved, script = tmp_path / "saved.json", tmp_path / "replay.py"
    flags = f"--outcome y --unit unit --time year month --model did --treatment policy --derive policy {' '.join(step)}"
    result = fit_frame(by_month().query(kept), f"{flags} --save {saved} --script {script}", tmp_path)
    assert near(result, 2)
    replay = command(["run", saved, tmp_path / "table.csv", "--format", "json"])
    assert (replay["estimates"], replay["findings"]) == (result["estimates"], result["findings"])
    run = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert f"{result['estimates'][0]['estimate']:.2f}"[:3] in run.stdout
    assert "not reproduce" not in run.stdout
