"""Identifiers stay exact from every format, in every role that groups rows."""

import pickle
import string
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import orthofit as of
from commanding import answer, command, fit, fit_frame
from every_format import FORMATS, as_csv, table_by
from orthofit.data.options import ColumnType, ReadOptions
from orthofit.data.preparing import prepare, sample_column
from orthofit.data.reading import read_table, table_from
from orthofit.data.steps import Derived, Merged, Preparation, Roles, RowFilter
from orthofit.errors import DataError
from statistical_files import written

UNITS, PERIODS = 240, 3
RANDOM = np.random.default_rng(0)
UNIT, YEAR = np.divmod(np.arange(UNITS * PERIODS), PERIODS)
TRAIT = RANDOM.normal(size=UNITS)[UNIT]
PANEL = pd.DataFrame({"year": 2000 + YEAR, "d": TRAIT + RANDOM.normal(size=len(UNIT))})
PANEL["y"] = PANEL.d + 2 * TRAIT + RANDOM.normal(size=len(UNIT))

LETTERS = [first + second for first in string.ascii_letters[:8] + "ABCDEFGH" for second in "klmnopqrKLMNOPQR"]
IDS = {
    "18 digits": 10**17 + 3 * UNIT,
    "negative": -(10**17) - UNIT,
    "unsigned": np.uint64(2**64 - 1) - UNIT.astype(np.uint64),
    "nullable": pd.array(10**17 + UNIT, "Int64"),
    "decimals": [Decimal(10**24 + unit) for unit in UNIT.tolist()],
    "dotted": [f"{unit // 20}.{unit % 20 + 1}" for unit in UNIT],
    "padded": [f"{'0' * (unit % 2)}{unit // 2 + 1}" for unit in UNIT],
    "lettered": [f"{unit // 2 + 1}{' b' * (unit % 2)}" for unit in UNIT],
    "either case": [f"{'aA'[unit % 2]}{unit // 2}" for unit in UNIT],
    "mixed case": [f"7{LETTERS[unit]}" for unit in UNIT],
}
BINARY = {
    "uuid": [bytes([128 + unit % 120, 128 + unit // 120]) + b"\xff" * 14 for unit in UNIT.tolist()],
    "short bytes": [bytes([unit, 0]) for unit in UNIT.tolist()],
}
CASES = [(ids, form) for ids in IDS for form in FORMATS if form not in ("gzip", "zip", "html") or ids == "dotted"]
CASES += [(ids, form) for ids in BINARY for form in ("parquet", "frame")]


def within_slope():
    demeaned = PANEL[["d", "y"]] - PANEL[["d", "y"]].groupby(UNIT).transform("mean")
    return (demeaned.d @ demeaned.y) / (demeaned.d @ demeaned.d)


def assert_groups(codes):
    np.testing.assert_array_equal(pd.factorize(codes)[0], UNIT)


@pytest.mark.parametrize(("ids", "form"), CASES)
def test_every_role_that_groups_rows_keeps_its_groups(ids, form):
    frame = PANEL.assign(id=(IDS | BINARY)[ids])
    table = table_by(form, frame)

    def sample(preparation=Preparation(), **roles):  # noqa: B008
        return prepare(table, Roles("y", ("d",), **roles), preparation)

    assert_groups(sample(unit="id").unit.codes)
    assert_groups(sample(cluster="id").clustering.codes)
    assert_groups(sample(cluster="year", second_cluster="id").sampling.clusterings[1].codes)
    assert_groups(sample(fixed_effects=("id",)).fixed_effects[0].codes)
    assert_groups(sample(blocks="id").blocks.codes)
    assert_groups(sample_column(table, sample(), "id", as_groups=True).values)
    lagged = sample(Preparation(derived=(Derived("before", "d", "lag"),)), unit="id", time="year", controls=("before",))
    np.testing.assert_allclose(lagged.x[:, 0], PANEL.d.groupby(UNIT).shift().dropna())
    one = sample(unit="id").unit.label(9)
    kept = sample(Preparation(filters=(RowFilter("id", "is not", (one,)),)), unit="id")
    np.testing.assert_array_equal(kept.rows, np.flatnonzero(UNIT != 9))
    as_levels = table_by(form, frame, ReadOptions(types=(ColumnType("id", "category"),)))
    assert_groups(as_levels.column("id").values)


@pytest.mark.parametrize("ids", IDS | BINARY)
def test_the_estimators_keep_them_too(ids):
    own = pd.Series((IDS | BINARY)[ids], name="id")
    for given in (own, own.to_numpy(), own.tolist()):
        found = of.DoubleMLPLR(learner="ols").fit(PANEL.y, PANEL.d, None, fixed_effects=given, clusters=given)
        assert found.theta == pytest.approx(within_slope())
        assert_groups(found.sample.clustering.codes)


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
def test_gaps_do_not_turn_long_integers_into_floats(form):
    ids = pd.array(10**17 + UNIT, "Int64")
    ids[-PERIODS:] = pd.NA
    sample = prepare(table_by(form, PANEL.assign(id=ids)), Roles("y", ("d",), unit="id"))
    np.testing.assert_array_equal(sample.unit.codes, UNIT[:-PERIODS])


def test_long_integers_among_the_controls_are_a_category_in_arrays_too():
    ids = pd.DataFrame({"id": IDS["18 digits"]})
    for controls in (ids, ids.to_numpy()):
        assert of.dml_plr(PANEL.y, PANEL.d, controls, learner="ols").theta == pytest.approx(within_slope())


def test_long_integers_that_measure_something_stay_numbers():
    nanoseconds = 1_700_000_000 * 10**9 + RANDOM.integers(0, 10**13, len(UNIT))
    nanoseconds[1] = nanoseconds[0] + 1
    for form in ("csv", "parquet", "frame"):
        np.testing.assert_array_equal(table_by(form, PANEL.assign(t=nanoseconds)).column("t").values, nanoseconds * 1.0)


def test_spellings_far_down_a_large_file_are_told_apart():
    ids = np.array([str(row % 50) for row in range(120_000)], object)
    ids[60_000:60_010] = "07"
    table = read_table(
        as_csv(pd.DataFrame({"id": ids, "y": np.arange(len(ids)) % 7, "d": np.arange(len(ids)) % 3})), "t"
    )
    clusters = prepare(pickle.loads(pickle.dumps(table)), Roles("y", ("d",), cluster="id")).clustering
    np.testing.assert_array_equal(clusters.codes, pd.factorize(ids)[0])


def test_words_in_another_case_are_still_one_level():
    towns = [f"{name}{unit}" for unit in range(30) for name in ("Leeds", "LEEDS", " leeds")]
    assert len(table_from({"town": towns}).column("town").levels) == 30


@pytest.mark.parametrize("form", ["csv", "stata", "frame"])
@pytest.mark.parametrize(("ids", "value", "unit"), [("padded", "01", 1), ("padded", "1", 0)])
def test_a_filter_names_one_spelling(form, ids, value, unit):
    table = table_by(form, pd.concat([PANEL.assign(id=IDS[ids]), PANEL.assign(id=(1000 + UNIT).astype(str))]))
    sample = prepare(table, Roles("y", ("d",)), Preparation(filters=(RowFilter("id", "is", (value,)),)))
    np.testing.assert_array_equal(sample.rows, np.flatnonzero(unit == UNIT))


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
def test_a_filter_names_one_long_integer(form):
    ids = 10**17 + 10**6 * UNIT + (np.arange(len(UNIT)) == 0)
    rule = RowFilter("id", "is", (str(10**17),))
    sample = prepare(table_by(form, PANEL.assign(id=ids)), Roles("y", ("d",)), Preparation(filters=(rule,)))
    assert sample.rows.tolist() == [1, 2]


def test_a_filter_on_two_spellings_of_a_decimal_asks_whether_they_differ(tmp_path):
    frame = PANEL.assign(site=np.array(["3.1", "3.10", "3.2"])[UNIT % 3])
    refusal = fit_frame(frame, "--outcome y --treatment d --learner ols --filter site is 3.1", tmp_path)
    assert "'3.1' and '3.10'" in refusal["refusal"]
    assert (answer(refusal, "labels")["n_obs"], answer(refusal, "number")["n_obs"]) == (240, 480)


@pytest.mark.parametrize("ids", ["dotted", "18 digits", "uuid"])
def test_an_analysis_that_leaves_out_one_unit_is_reported_saved_and_replayed(tmp_path, ids):
    frame = PANEL.assign(id=(IDS | BINARY)[ids], w=1 + UNIT % 4 / 2, other=TRAIT + PANEL.y)
    frame.to_parquet(path := tmp_path / "a.parquet")
    one = prepare(table_from(frame), Roles("y", ("d",), unit="id")).unit.label(9)
    flags = f"--outcome y other --treatment d --unit id --time year --weights w --filter id 'is not' {one}"
    found = fit(path, f"{flags} --save {tmp_path}/a.json --report {tmp_path}/a.html --show all")
    frame.assign(id=UNIT)[UNIT != 9].to_parquet(plain := tmp_path / "b.parquet")
    expected = fit(plain, flags.partition("--filter")[0])
    assert found["estimates"][0]["estimate"] == pytest.approx(expected["estimates"][0]["estimate"])
    assert command(["run", tmp_path / "a.json", path, "--format", "json"])["estimates"] == found["estimates"]


def test_a_few_identifiers_with_letters_are_first_offered_as_labels(tmp_path):
    frame = PANEL.assign(id=[f"{unit}{'B' * (unit % 9 == 0)}" for unit in UNIT.tolist()])
    found = answer(fit_frame(frame, "--outcome y --treatment d --fixed-effects id", tmp_path))
    assert (found["n_obs"], found["estimates"][0]["estimate"]) == (len(UNIT), pytest.approx(within_slope()))


def test_binary_identifiers_in_statas_long_texts_stay_distinct():
    content = written(PANEL.assign(text=[f"a~{unit:03}" for unit in UNIT]), "dta 118, long texts")
    content = content.replace(b"\x82\x06\0\0\0a~", b"\x81\x06\0\0\0a\0")
    assert_groups(read_table(content, "t").column("text").values)
    assert b"a~" not in content


def test_comparisons_and_merges_work_on_identifiers():
    table = table_by("csv", PANEL.assign(id=IDS["dotted"]))
    below = prepare(table, Roles("y", ("d",), unit="id"), Preparation(filters=(RowFilter("id", "<", ("2",)),)))
    np.testing.assert_array_equal(below.unit.codes, UNIT[UNIT < 40])
    merged = prepare(table, Roles("y", ("d",), cluster="id"), Preparation(merged=(Merged("id", "a", ("0.1", "0.2")),)))
    assert len(merged.clustering.labels) == UNITS - 1


ROUNDED = {
    "doubles": (10**17 + 3 * UNIT).astype(float),
    "doubles made whole again": (10**17 + 3 * UNIT).astype(float).astype(np.int64),
    "floats": (20_000_000 + UNIT).astype(np.float32),
    "as Excel shows them": [f"{1.234e17 + 3e11 * unit:.5E}" for unit in UNIT],
    "as Excel keeps them": (1234567890123000 + 3 * UNIT) // 10 * 10.0,
}


@pytest.mark.parametrize(
    ("ids", "form"),
    [
        *[("doubles", form) for form in ("csv", "excel", "stata", "spss", "parquet", "frame")],
        *[("floats", form) for form in ("stata", "parquet", "frame")],
        *[("doubles made whole again", form) for form in ("csv", "parquet")],
        ("as Excel shows them", "csv"),
        ("as Excel keeps them", "excel"),
    ],
)
def test_identifiers_that_the_file_has_rounded_are_refused(ids, form):
    table = table_by(form, PANEL.assign(id=ROUNDED[ids]))
    with pytest.raises(DataError, match="'id' have lost their last digits"):
        prepare(table, Roles("y", ("d",), unit="id"))
    assert prepare(table, Roles("y", ("d",), ("id",))).n == len(UNIT)


@pytest.mark.parametrize(("ids", "form"), [("floats", "stata"), ("as Excel shows them", "csv")])
def test_rounded_identifiers_that_are_made_a_category_get_a_warning(ids, form):
    table = table_by(form, PANEL.assign(id=ROUNDED[ids]), ReadOptions(types=(ColumnType("id", "category"),)))
    assert any("were rounded" in finding.message for finding in prepare(table, Roles("y", ("d",), ("id",))).findings)


@pytest.mark.parametrize("role", ["clusters", "fixed_effects"])
def test_rounded_identifiers_are_refused_in_arrays(role):
    with pytest.raises(DataError, match="lost their last digits"):
        of.dml_plr(PANEL.y, PANEL.d, None, learner="ols", **{role: ROUNDED["doubles"]})


def test_a_filter_on_a_rounded_identifier_is_refused():
    rule = RowFilter("id", "is not", (str(10**17 + 3),))
    with pytest.raises(DataError, match="lost their last digits"):
        prepare(table_from(PANEL.assign(id=ROUNDED["doubles"])), Roles("y", ("d",)), Preparation(filters=(rule,)))


def test_rounded_identifiers_that_lie_far_apart_get_a_warning():
    hashes = RANDOM.integers(0, 2**63, UNITS).astype(float)[UNIT]
    sample = prepare(table_from(PANEL.assign(id=hashes)), Roles("y", ("d",), unit="id"))
    assert_groups(sample.unit.codes)
    assert ["were rounded" in finding.message for finding in sample.findings] == [True]


@pytest.mark.parametrize("ids", [["1e+05" if unit == 0 else str(100_000 + unit) for unit in UNIT], 1e12 + UNIT])
def test_identifiers_that_floats_hold_exactly_raise_no_doubt(ids):
    sample = prepare(table_by("csv", PANEL.assign(id=ids)), Roles("y", ("d",), unit="id"))
    assert_groups(sample.unit.codes)
    assert not sample.findings
