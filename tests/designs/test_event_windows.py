"""The event study's window and composition."""

import json
import pickle

import numpy as np
import pytest

import orthofit
from app_driver import Driver, driven
from commanding import command, endings, fit_frame
from design_cases import FOLDER, table
from panels import NEVER, panel, policy_fit

FLAGS = "--outcome y --treatment d --unit firm --time year --model did"
FROM_R = json.loads((FOLDER / "event_windows.json").read_text())["cases"]


@pytest.mark.parametrize("case", FROM_R, ids=lambda case: f"{case['data']}-{case['window']}")
def test_windows_equal_aggte(case):
    rows, window = table(case["data"]), case["window"]
    result = orthofit.DoubleMLDID(
        comparison=case["comparison"],
        anticipation=case["anticipation"],
        vcov="hc0",
        periods_before=-window["min_e"] if "min_e" in window else None,
        periods_after=window.get("balance_e", window.get("max_e")),
        composition="balanced_after" if "balance_e" in window else "all",
    ).fit(rows.y, rows.d, unit=rows.unit, time=rows.time, weights=rows.get(case["weights"]))
    # did lists the base period too, as a zero without a standard error.
    at, coef, se = np.array([row for row in zip(case["at"], case["coef"], case["se"], strict=True) if row[2]]).T
    found, mean = result.family("event_study"), result.family("window_mean")
    np.testing.assert_array_equal(found.to_frame()["at"], at)
    np.testing.assert_allclose(found.theta, coef, rtol=1e-9)
    np.testing.assert_allclose(found.se, se, rtol=1e-6)
    assert (mean.theta[0], mean.se[0]) == pytest.approx((case["overall"]["coef"], case["overall"]["se"]), rel=1e-6)


def times(result):
    return result.family("event_study").to_frame()["at"].tolist()


@pytest.mark.parametrize("weights", [None, "w"])
def test_a_balanced_window_is_the_event_study_of_the_cohorts_that_span_it(weights):
    rows = panel((2,) * 8 + (3,) * 8 + (4,) * 8 + (6,) * 8 + (NEVER,) * 16)
    rows["w"] = 1 + rows.firm % 3
    options = {"comparison": "never", "weights": weights, "periods_before": 3, "periods_after": 1, "vcov": "hc0"}
    balanced = policy_fit(rows, composition="balanced", **options)
    alone = policy_fit(rows[rows.firm.between(8, 23) | (rows.firm >= 32)], **options)
    assert times(balanced) == [-3, -2, 0, 1]
    for key in ("event_study", "window_mean"):
        np.testing.assert_allclose(balanced.family(key).theta, alone.family(key).theta)
        np.testing.assert_allclose(balanced.family(key).se, alone.family(key).se)
    assert "the same 2 of 4 cohorts" in orthofit.section(balanced, "event_study").reading


@pytest.mark.parametrize("seed", range(12))
def test_any_window_leaves_the_estimate_alone_and_is_kept_to_or_refused(seed):
    rng = np.random.default_rng(seed)
    rows = panel((*rng.integers(2, 8, 24), *(NEVER,) * 8), 9, seed)
    rows = rows[rows.year != 2000 + rng.integers(3, 18)].sample(frac=rng.choice([0.85, 1]), random_state=seed)
    options = {"anticipation": int(rng.integers(2)), "comparison": str(rng.choice(["never", "not_yet"]))}
    before, after = rng.integers(0, 6, 2).tolist()
    composition = ("all", "balanced", "balanced_after")[seed % 3]
    whole = policy_fit(rows, **options)
    result = policy_fit(rows, periods_before=before, periods_after=after, composition=composition, **options)
    assert (result.theta, result.se) == (whole.theta, whole.se)
    if "window_mean" not in orthofit.result.fit_of(result).families:
        with pytest.raises(orthofit.NotEstimableError, match="Choose another window"):
            result.family("event_study")
        return
    assert -before <= min(times(result)) <= max(times(result)) <= after
    shown = orthofit.section(result, "event_study").to_frame()
    if composition == "all":
        inside = np.isin(times(whole), times(result))
        np.testing.assert_allclose(result.family("event_study").theta, whole.family("event_study").theta[inside])
    else:
        assert shown.cohorts[(np.array(times(result)) >= 0) | (composition == "balanced")].nunique() == 1


def test_a_window_cannot_silence_the_warning_of_earlier_trends():
    rows = panel((6,) * 30 + (NEVER,) * 30, 8)
    rows["y"] += 3 * (rows.firm < 30) * (rows.year < 2002)
    (warning,) = (each for each in policy_fit(rows, periods_before=2).findings if each.code == "earlier_trends")
    assert "without the event study's window" in warning.message


def test_an_empty_window_is_refused_with_remedies_that_work(tmp_path):
    refusal = fit_frame(panel(), f"{FLAGS} --periods-before 5 --periods-after 3 --composition balanced", tmp_path)
    assert "no cohort is seen through all of it" in refusal["refusal"]
    assert [len(each["event_study"]) for each in endings(refusal)] == [4, 8]


def test_an_empty_window_is_refused_for_two_groups_that_share_their_controls():
    rows, noise = panel((1, NEVER), 2).sample(160, replace=True, random_state=0), np.random.default_rng(0).normal
    rows = rows.assign(y=rows.y + noise(size=160), x=noise(size=160)).reset_index()
    result = policy_fit(rows, controls=["x"], learner="ols", periods_after=2, composition="balanced")
    with pytest.raises(orthofit.NotEstimableError, match="is empty"):
        result.plot("event_study")


def test_the_command_a_saved_analysis_and_a_pickle_keep_the_window_for_every_outcome(tmp_path):
    rows, saved = panel().assign(z=lambda rows: -2 * rows.y + rows.dose), tmp_path / "saved.json"
    flags = f"{FLAGS} --outcome y z --periods-before 3 --periods-after 1 --composition balanced --magnitudes 3"
    record = fit_frame(rows, f"{flags.replace('--outcome y --', '--')} --save {saved}", tmp_path)
    replayed = command(["run", saved, tmp_path / "table.csv", "--format", "json"])
    assert all(replayed[key] == record[key] for key in ("event_study", "window_mean", "topics"))
    assert record["topics"]["trends"]["values"]["magnitude"] == [0, 1, 3]
    result = policy_fit(rows, ["y", "z"], periods_before=3, periods_after=1, composition="balanced")
    expected = [each.family("event_study").theta for each in pickle.loads(pickle.dumps(result)).by_outcome]
    assert [row["at"] for row in record["event_study"]] == [-3, -2, 0, 1] * 2
    np.testing.assert_allclose([row["estimate"] for row in record["event_study"]], np.ravel(expected))


@pytest.mark.parametrize(
    ("key", "options", "words"),
    [
        ("trend", {}, "Its sections are"),
        ("trends", {"comparison": "never"}, "has no option 'comparison'"),
        ("trends", {"magnitudes": [-1]}, "magnitudes"),
        ("event_study", {"periods_before": -2}, "periods_before"),
        ("event_study", {"composition": True}, "balanced_after"),
    ],
)
def test_a_section_names_what_is_wrong_with_a_request(key, options, words):
    with pytest.raises(orthofit.SettingError, match=words):
        orthofit.section(policy_fit(panel()), key, **options)


@driven
async def test_the_page_changes_the_window_without_a_new_fit():
    app = await Driver().settled()
    await app.open("firms.csv", panel().to_csv(index=False))
    await app.set(design="policy", unit="firm", time="year", outcome="y", treatments=["d"])
    await app.estimate()
    await app.set(periods_before="3", periods_after="1", composition="balanced")
    expected = policy_fit(panel(), periods_before=3, periods_after=1, composition="balanced")
    assert app.store.result.parts["event_study"].reading == orthofit.section(expected, "event_study").reading
    await app.set(periods_after="9")
    assert "is empty" in app.store.result.parts["event_study"].message
    assert (app.state, app.store.stale) == ("done", False)
