"""`estimate`: the command's analysis from a frame or a path, with no keyword ignored and no row mispaired."""

import ast
import pickle
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

import commanding
import orthofit
from orthofit import DataError, SettingError, estimate
from orthofit.analysis import Analysis, Roles, read_path, run, table_from
from orthofit.analysis.keywords import analysis_from_keywords
from orthofit.analysis.words import vocabulary
from orthofit.cli.arguments import analysis_from, parser

N, GAPS = 400, 15


@pytest.fixture(scope="module")
def people():
    """The effect is 2. The index is not in order, and the first rows lack an age."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.uniform(20, 60, N), "region": rng.choice(list("NSEW"), N)})
    frame["firm"], frame["town"] = rng.integers(40, size=N), rng.integers(30, size=N)
    frame["hired"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(100, size=N), "D")
    frame["w"], frame["z"] = rng.uniform(0.5, 2, N), rng.integers(2, size=N)
    frame["d"] = (frame.age / 40 + frame.z + rng.normal(size=N) > 1.5) * 1
    frame["y"] = 2 * frame.d + frame.age / 10 + rng.normal(size=N)
    frame["y2"] = (frame.d + rng.normal(size=N)).where(np.arange(N) % 11 > 0)
    frame.loc[: GAPS - 1, "age"] = np.nan
    return frame.set_axis(rng.permutation(N) + 1000)


@pytest.fixture(scope="module")
def path(people, tmp_path_factory):
    path = tmp_path_factory.mktemp("estimate") / "people.csv"
    people.to_csv(path, index=False)
    return path


def quick(data, **options):
    return estimate(
        data, **{"outcome": "y", "treatment": "d", "controls": ["age", "region"], "learner": "ols"} | options
    )


SAME = [
    ({"seed": 7, "level": 0.9, "folds": 3, "repeats": 3}, "--seed 7 --level 0.9 --folds 3 --repeats 3"),
    ({"instrument": "z", "model": "late", "weights": "w"}, "--instrument z --model late --weights w"),
    ({"cluster": ["firm", "town"]}, "--cluster firm town"),
    ({"cluster": "firm", "estimand": "att", "instrument": None}, "--cluster firm --estimand att"),
    ({"fixed_effects": "firm"}, "--fixed-effects firm"),
    ({"randomised": True, "blocks": "town", "treatment": "z"}, "--randomised --blocks town --treatment z"),
    ({"outcome": ["y", "y2"], "treatment": ("d", "w")}, "--outcome y y2 --treatment d w"),
    ({"quantile_levels": [0.25, 0.5]}, "--quantile-levels 0.25 0.5"),
    ({"learner": "lasso", "criterion": "cv", "missing": "impute"}, "--learner lasso --criterion cv --missing impute"),
    ({"filter": ("region", "is not", ["N", "S"])}, "--filter region 'is not' N S"),
    (
        {"filter": [("age", ">=", 25.5), ("hired", ">", date(2020, 1, 9))]},
        "--filter age '>=' 25.5 --filter hired '>' 2020-01-09",
    ),
    (
        {"derive": {"old": ("threshold", "age", 40), "aw": ("ratio", "age", "w")}, "controls": {"old", "aw"}},
        "--derive old threshold age 40 --derive aw ratio age w --controls aw old",
    ),
    ({"reference": {"d": 1}, "label": {"d": "Training"}}, "--reference d 1 --label d Training"),
    ({"merge": {"region": {"NS": ["N", "S"], "EW": ["E", "W"]}}}, "--merge region NS N S --merge region EW E W"),
    ({"type": {"town": "category"}, "controls": "town"}, "--type town category --controls town"),
    ({"missing_code": {"town": [0, 1]}, "controls": "town"}, "--missing-code town 0 1 --controls town"),
    ({"missing_marks": [29], "controls": "town"}, "--missing-marks 29 --controls town"),
]


def with_defaults(flags):
    usual = {"--outcome": "y", "--treatment": "d", "--controls": "age region", "--learner": "ols"}
    return " ".join([flags, *(f"{flag} {value}" for flag, value in usual.items() if flag not in flags)])


@pytest.mark.parametrize(("options", "flags"), SAME, ids=[flags for _, flags in SAME])
def test_keywords_give_what_the_flags_give(people, path, options, flags):
    record, result = commanding.fit(path, with_defaults(flags)), quick(people, **options)
    for key, found in [("estimate", result.theta), ("se", result.se), ("ci_lower", result.ci_lower)]:
        assert np.ravel(found) == pytest.approx([row[key] for row in record["estimates"]], rel=1e-8)
    assert [each.message for each in result.findings] == [each["message"] for each in record["findings"]]
    assert result.n_obs == record["n_obs"]


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({"unit": "u", "time": "t", "horizons": 3}, "--unit u --time t --horizons 3"),
        ({"leave_out": np.array([3, 5]), "sheet": 2020}, "--leave-out 3 5 --sheet 2020"),
        ({"delimiter": "tab", "real_code": ("y", 99)}, "--delimiter tab --real-code y 99"),
        ({"policy": pd.Index(["a", "b"]), "lower_is_better": True}, "--policy a b --lower-is-better"),
    ],
)
def test_keywords_and_flags_make_the_same_analysis(options, flags):
    arguments = parser().parse_args(["fit", "-", "--outcome", "y", "--treatment", "d", *shlex.split(flags)])
    assert analysis_from_keywords({"outcome": "y", "treatment": "d", **options}) == analysis_from(arguments)


def test_every_flag_is_a_keyword_or_says_what_to_do_instead(people, capsys):
    with pytest.raises(SystemExit):
        parser().parse_args(["fit", "--help"])
    words = {flag.replace("-", "_") for flag in re.findall(r"^  --([\w-]+)", capsys.readouterr().out, re.M)}
    assert set(vocabulary()) < words
    for word in words - set(vocabulary()):
        with pytest.raises(SettingError, match=rf"no option '{word}'\. (Use|Call|Read|It decides)"):
            quick(people, **{word: 1})


def test_gaps_are_dropped_and_counted_and_the_rest_is_what_the_estimator_gives(people):
    result, whole = quick(people), people.dropna(subset="age")
    expected = orthofit.dml_plr(whole.y, whole.d, whole[["age", "region"]], learner="ols")
    assert (result.theta, result.se) == pytest.approx((expected.theta, expected.se), rel=1e-10)
    assert f"Dropped {GAPS} of {N} rows" in result.summary()
    residuals = pd.Series(result.residuals_y, people.index)
    np.testing.assert_allclose(residuals[whole.index], expected.residuals_y, atol=1e-10)
    assert residuals.isna().tolist() == people.age.isna().tolist() == (result.folds == -1).tolist()


def test_every_kind_of_data_gives_the_same(people, path, tmp_path):
    people.to_parquet(tmp_path / "p.parquet", index=False)
    people.to_stata(tmp_path / "p.dta", write_index=False)
    people.to_excel(tmp_path / "p.xlsx", index=False)
    people.to_csv(tmp_path / "p.csv.gz", index=False)
    polars = pl.from_pandas(people)
    kinds = [polars, polars.lazy(), polars.with_columns(pl.col("region").cast(pl.Categorical))]
    kinds += [people.to_dict("list"), dict(people.items()), people.to_records(index=False), people.set_index("region")]
    expected = quick(people)
    for data in [*kinds, path, str(path), *tmp_path.iterdir()]:
        found = quick(data)
        assert found.theta == pytest.approx(expected.theta, rel=1e-9)
        np.testing.assert_allclose(found.residuals_d, expected.residuals_d, atol=1e-9)


def test_polars_types_are_read_as_pandas_types_are():
    days = pd.to_datetime(["2020-01-01", None, "2020-02-01"]).tz_localize("Asia/Tokyo")
    frame = pd.DataFrame(
        {"day": days, "level": pd.Categorical(["b", None, "a"], ["b", "a"]), "code": ["7", None, "10"]}
    )
    polars = pl.from_pandas(frame.astype({"level": object}))
    polars = polars.with_columns(pl.col("level").cast(pl.Enum(["b", "a"])), pl.col("code").cast(pl.Categorical))
    for found, expected in zip(table_from(polars).columns, table_from(frame).columns, strict=True):
        assert (found.kind, found.levels) == (expected.kind, expected.levels)
        np.testing.assert_array_equal(found.values, expected.values)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_column_of_lists_is_refused_only_if_it_is_used(people, library):
    frame = library(people.drop(columns="hired").to_dict("list") | {"tags": [[1], [2, 3]] * (N // 2)})
    assert quick(frame).theta == quick(people).theta
    with pytest.raises(DataError, match="'tags' holds collections"):
        quick(frame, controls="tags")


def test_run_takes_a_frame_or_a_path(people, path):
    analysis = Analysis(Roles("y", ("d",), ("age", "region")), learner="ols")
    found = [run(analysis, data).theta for data in (people, pl.from_pandas(people), path, str(path), read_path(path))]
    assert found == pytest.approx([quick(people).theta] * 5, rel=1e-9)


def test_a_column_for_a_follow_up_is_paired_with_the_right_rows(people):
    result, whole = quick(people), people.dropna(subset="age")
    expected = orthofit.dml_plr(whole.y, whole.d, whole[["age", "region"]], learner="ols")
    shuffled, by_region = people.sample(frac=1, random_state=0), expected.gate(whole.region).theta
    columns = [people.region, shuffled.region, whole.region, whole.region[::-1], people.region.to_numpy()]
    for column in [*columns, list(people.region), whole.region.to_numpy(), pl.from_pandas(people.region)]:
        assert result.gate(column).theta == pytest.approx(by_region, rel=1e-8)
    assert result.blp(shuffled[["age"]]).theta == pytest.approx(expected.blp(whole[["age"]]).theta, rel=1e-8)


def test_a_column_whose_rows_cannot_be_told_is_refused(people, path):
    result, from_file = quick(people), quick(path)
    with pytest.raises(DataError, match="lacks labels"):
        result.gate(people.dropna(subset="age").reset_index().region)
    with pytest.raises(DataError, match=f"has 10 rows, but the data have {N}, of which {N - GAPS}"):
        result.gate(people.region[:10])
    read = pd.read_csv(path)
    with pytest.raises(DataError, match="an index of its own"):
        from_file.gate(read.sort_values("y").region)
    for column in (read.region, read.dropna(subset="age").region):
        assert from_file.gate(column).theta == pytest.approx(result.gate(people.region).theta)


def test_repeated_index_labels_pair_only_in_the_same_order(people):
    frame = people.set_axis(people.firm.to_numpy())
    assert quick(frame).gate(frame.region).theta == pytest.approx(quick(people).gate(people.region).theta)
    with pytest.raises(DataError, match="repeated labels"):
        quick(frame).gate(frame.region[::-1])


def test_each_outcome_and_a_rule_line_up_with_the_frame(people):
    result = quick(people, outcome=["y", "y2"], model="irm")
    lacking = people[["age", "y2"]].isna().any(axis=1)
    assert np.isnan(result.for_outcome("y2").residuals_y).tolist() == lacking.tolist()
    treat = result.policy(["age"]).treat
    assert len(treat) == N and treat[GAPS:].any() and not treat[:GAPS].any()


def test_effects_row_by_row_line_up_with_the_frame(people):
    result = quick(people, row_effects=True)
    assert np.isnan(result.heterogeneity().best.effects).tolist() == people.age.isna().tolist()
    assert "R-learner" in result.summary()


def test_a_refusal_names_a_row_by_its_index_label(people):
    frame = people.assign(w=people.w.where(np.arange(N) != 20, -0.37))
    with pytest.raises(DataError, match=rf"row 21 \(index label {people.index[20]}\)"):
        quick(frame, weights="w")
    with pytest.raises(DataError, match=rf"row 23 \(index label {people.index[22]}\)"):
        quick(people).blp(people.y2)


def test_follow_up_options_show_in_the_summary(people):
    result, plain = quick(people, subgroups="region", cf_y=0.1), quick(people)
    for text in (result.summary(), repr(pickle.loads(pickle.dumps(result)))):
        assert all(f"{theta:.4f}" in text for theta in plain.gate("region").theta)
        assert f"{plain.sensitivity(cf_y=0.1).theta_lower:.4f}" in text
    assert "Subgroups" not in plain.summary()


def test_follow_ups_are_about_the_treatment_in_focus(people):
    focused, plain = (quick(people, treatment=["d", "w"], focus=name) for name in ("w", None))
    assert focused.sensitivity().rv == plain.sensitivity(treatment="w").rv != plain.sensitivity().rv


def test_a_column_that_a_follow_up_lacks_is_refused_before_any_fit(people):
    stages = []
    with pytest.raises(DataError, match=r"no column named 'regoin'. The closest: 'region'"):
        quick(people, subgroups="regoin", progress=lambda _, stage: stages.append(stage))
    assert not stages


def test_learners_an_executor_and_progress(people):
    stages, expected = [], quick(people)
    with ThreadPoolExecutor(2) as pool:
        own = quick(people, learner=LinearRegression(), executor=pool, progress=lambda *told: stages.append(told))
    assert (own.learner, bool(stages)) == ("LinearRegression", True)
    assert own.theta == pytest.approx(expected.theta)
    assert (
        quick(people, learner=["ols", LinearRegression], treatment_learner="ridge").learner == "ols + LinearRegression"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"random_state": 1}, "Use seed"),
        ({"alpha": 0.1}, "Use level"),
        ({"n_folds": 3}, r"Did you mean folds\?"),
        ({"clusters": "firm"}, r"Did you mean cluster\?"),
        ({"randomized": True}, r"Did you mean randomised\?"),
        ({"second_cluster": "town"}, "Give a list as cluster"),
        ({"lenient": True}, "no option 'lenient'"),
        ({"sheet": "first"}, "sheet would have no effect"),
        ({"last_row": 100}, "last_row would have no effect"),
        ({"model": "eplm", "learner": None, "folds": 3}, "^'folds' would have no effect"),
        ({"quantiles": 3}, "'quantiles' would have no effect"),
        ({"focus": "age"}, "treatment in focus must be one of 'd'"),
        ({"benchmarks": "town"}, "must be one of the controls"),
        ({"folds": 1001}, "'folds' must be .* at most 1,000"),
        ({"seed": None}, "'seed' must be a whole number"),
        ({"randomised": "no"}, "true or false"),
        ({"randomised": True, "design": "panel"}, "leave out design"),
        ({"cluster": ["firm", "town", "z"]}, "^cluster takes one column or two"),
        ({"weights": ["w", "z"]}, "given 2 names"),
        ({"weights": np.ones(N)}, "weights takes the names of columns"),
        ({"controls": pd.DataFrame({"age": [1.0]})}, "controls takes the names of columns"),
        ({"filter": "age > 30"}, r"as in filter=\["),
        ({"label": {"d": None}}, "as in label={"),
        ({"missing_code": {"age": "none"}}, "as in missing_code={"),
        ({"leave_out": [0]}, "at least 1"),
        ({"treatment": None}, "at least one treatment"),
    ],
)
def test_a_keyword_that_cannot_take_effect_is_refused_in_the_terms_of_python(people, options, message):
    with pytest.raises(SettingError, match=message) as refusal:
        quick(people, **options)
    assert "--" not in str(refusal.value)


def test_a_reading_option_that_the_format_lacks_is_refused_by_the_command_too(people, tmp_path):
    people.to_stata(tmp_path / "people.dta", write_index=False)
    refusal = commanding.fit(tmp_path / "people.dta", with_defaults("--last-row 100"))
    assert "--last-row would have no effect" in refusal["refusal"]
    assert commanding.answer(refusal)["n_obs"] == N - GAPS
    with pytest.raises(SettingError, match="last_row would have no effect"):
        quick(tmp_path / "people.dta", last_row=100)


def test_arrays_are_pointed_to_the_estimators(people):
    with pytest.raises(DataError, match=r"not ndarray.*DoubleMLPLR"):
        quick(people.to_numpy())


def test_a_remedy_is_written_as_keywords_that_work(people):
    coded = people.assign(y=people.y.where(np.arange(N) % 20 > 0, -99))
    with pytest.raises(DataError) as refusal:
        quick(coded)
    word, value = re.search(r"as missing: (\w+)=(.*?\])\.", str(refusal.value)).groups()
    found = quick(coded, **{word: ast.literal_eval(value)})
    assert found.theta == quick(coded.replace(-99, np.nan)).theta


def test_a_mapping_needs_no_pandas_and_arrays_need_no_readers():
    program = (
        "import sys, numpy as np, orthofit; assert 'orthofit.data.reading' not in sys.modules;"
        "orthofit.estimate(dict(zip('yd', np.random.default_rng(0).normal(size=(2, 99)))), 'y', 'd', learner='ols');"
        "assert not {'pandas', 'polars'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
