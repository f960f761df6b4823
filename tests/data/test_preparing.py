import pickle
from dataclasses import replace

import numpy as np
import pytest

from orthofit.data.inputs import aligned_labels
from orthofit.data.options import PAGE_LIMITS
from orthofit.data.preparing import prepare, sample_column, select
from orthofit.data.reading import read_table, table_from
from orthofit.data.steps import Derived, Preparation, Reference, Roles, RowFilter
from orthofit.data.summary import preview, summarise
from orthofit.errors import DataError, SettingError

N = 120
RANDOM = np.random.default_rng(0)
AGE = RANDOM.integers(18, 70, N).astype(float)
DATA = {
    "y": RANDOM.normal(size=N),
    "d": [1, 2] * 60,
    "arm": ["Cash", "control", "Advice"] * 40,
    "age": AGE,
    "gappy": np.where(np.arange(N) % 10 == 0, np.nan, AGE),
    "town": ["a", "B"] * 55 + [None] * 4 + ["c", "c", "d", "e", "f", "f"],
    "id": [f"p{at}" for at in range(N)],
    "day": np.datetime64("2020-01-01") + np.arange(N),
}
TABLE = table_from(DATA)


def prepared(controls=("age",), treatments=("d",), outcome="y", **steps):
    return prepare(TABLE, Roles(outcome, treatments, controls), Preparation(**steps))


def test_two_numbers_keep_their_units_until_they_are_made_levels():
    assert prepared().d[:2, 0].tolist() == [1, 2]
    assert prepared().treatments[0].title == "d: 2 vs 1"
    assert prepared(two_values="levels").d[:2, 0].tolist() == [0, 1]
    assert prepared(references=(Reference("d", "2"),)).d[:2, 0].tolist() == [1, 0]
    assert prepared(outcome="d", treatments=("y",), two_values="levels").y[:2].tolist() == [0, 1]


def test_several_levels_are_compared_with_the_reference():
    sample = prepared(treatments=("arm",))
    assert [variable.name for variable in sample.treatments] == ["Advice vs control", "Cash vs control"]
    assert sample.d[:3].tolist() == [[0, 1], [0, 0], [1, 0]]
    two = prepared(treatments=("arm",), filters=(RowFilter("arm", "is not", ("ADVICE",)),))
    assert [(variable.name, variable.level) for variable in two.treatments] == [("arm", "Cash")]


def test_the_ledger_accounts_for_every_row():
    sample = prepared(("gappy", "town"), filters=(RowFilter("day", ">=", ("2020-01-21",)),))
    assert [entry.rows_dropped for entry in sample.ledger] == [20, 10, 3]
    assert sample.n == N - 33
    np.testing.assert_array_equal(sample.y, DATA["y"][sample.rows])


def test_imputation_keeps_rows_and_marks_them():
    sample = prepared(("gappy", "town"), missing="impute", pool_below=3)
    gaps = np.isnan(DATA["gappy"])
    np.testing.assert_array_equal(sample.x[:, 0], np.where(gaps, np.nanmedian(DATA["gappy"]), AGE))
    np.testing.assert_array_equal(sample.x[:, 1], gaps)
    assert [variable.level for variable in sample.controls[2:]] == ["B", "(missing)", "(rare levels)"]
    assert sample.x[:, 2:].sum(axis=0).tolist() == [55, 4, 6]


def test_identifiers_are_flagged_with_a_fix():
    (finding,) = prepared(("age", "id"), treatments=("arm",)).findings
    assert (finding.code, finding.fixes[0].drop_controls) == ("id_like_control", ("id",))


ADULT = AGE[AGE > 30]


@pytest.mark.parametrize(
    ("operation", "value", "expected"),
    [
        ("log", None, np.log(ADULT)),
        ("log1p", None, np.log(1 + ADULT)),
        ("square", None, ADULT * ADULT),
        ("scale", 0.1, ADULT / 10),
        ("threshold", 40, ADULT >= 40),
        ("standardise", None, (ADULT - ADULT.mean()) / ADULT.std(ddof=1)),
        ("winsorise", 10, ADULT.clip(*np.quantile(ADULT, [0.1, 0.9]))),
    ],
)
def test_derived_columns_use_the_filtered_rows(operation, value, expected):
    step = Derived("new", "age", operation, value)
    sample = prepared(("new",), derived=(step,), filters=(RowFilter("age", ">", ("30",)),))
    np.testing.assert_allclose(sample.x[:, 0], expected)
    assert step.describe().startswith("'new' is ")


def test_an_undefined_logarithm_is_refused_unless_filtered_out():
    steps = {"outcome": "ln", "derived": (Derived("ln", "y", "log"),)}
    with pytest.raises(DataError, match=r"cannot be computed .* in row 1"):
        prepared(**steps | {"derived": (Derived("neg", "age", "scale", -1), Derived("ln", "neg", "log"))}, controls=())
    assert prepared(**steps, filters=(RowFilter("y", ">", ("0",)),)).n == (DATA["y"] > 0).sum()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"controls": ("agee",)}, "closest: 'age'"),
        ({"controls": ("y",)}, "only one role"),
        ({"controls": ("y2",), "derived": (Derived("y2", "y", "square"),)}, "both come from"),
        ({"outcome": "arm"}, "3 levels"),
        ({"treatments": ("id",)}, "120 levels"),
        ({"references": (Reference("d", "3"),)}, "cannot be the reference"),
        ({"filters": (RowFilter("age", ">", ("99",)),)}, "No rows are left"),
        ({"filters": (RowFilter("age", ">", ("old",)),)}, "Give a number"),
        ({"filters": (RowFilter("arm", "is", ("csh",)),)}, "one of its levels"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises((DataError, SettingError), match=cause):
        prepared(**arguments)


def test_width_is_known_before_the_fit_and_limited():
    roles = Roles("y", ("d",), ("age", "arm", "town"))
    assert select(TABLE, roles).width == prepare(TABLE, roles).x.shape[1]
    with pytest.raises(DataError, match=r"expand to 4 .* command line"):
        prepare(TABLE, roles, limits=replace(PAGE_LIMITS, expanded_columns=3))


def test_subgroups_follow_the_samples_rows():
    sample = prepared(("gappy",))
    groups = aligned_labels(sample_column(TABLE, sample, "town", as_groups=True), sample, "groups")
    assert [groups.levels[code] for code in groups.codes] == [DATA["town"][at] or "(missing)" for at in sample.rows]
    with pytest.raises(DataError, match="missing in 3"):
        sample_column(TABLE, sample, "town")


def test_summaries_and_preview():
    about = {summary.name: summary for summary in pickle.loads(pickle.dumps(summarise(TABLE)))}
    assert (about["gappy"].missing, sum(about["gappy"].histogram)) == (12, 108)
    assert about["d"].two_values == ("1", "2")
    assert about["day"].span == ("2020-01-01", "2020-04-29")
    assert [name for name in about if about[name].id_like] == ["id"]
    table = read_table(b"x,<b>=z\n1.50,=1+1\n2,\nword,<i>\n", "t")
    assert preview(table).rows == (("1.5", "=1+1"), ("2", ""), ("word", "<i>"))
    assert "'word' in row 4" in summarise(table)[0].problem
