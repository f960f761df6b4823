"""Findings that suit only some data stay away from the rest, and their advice fits the cause."""

import numpy as np
import pandas as pd
import pytest

import orthofit
from orthofit.analysis import table_from
from orthofit.data.summary import summarise


def rows(n, seed=0):
    """The effect of d is 1."""
    x, shock, noise = np.random.default_rng(seed).normal(size=(3, n))
    return pd.DataFrame({"x": x, "d": x + shock, "y": 2 * x + shock + noise})


def findings(frame, controls=("x",), **options):
    result = orthofit.estimate(frame, "y", "d", list(controls), learner="ols", **options)
    return {each.code: each for each in result.findings}


RNG = np.random.default_rng(0)
EXPANSIONS, COUNTS = RNG.lognormal(8, 0.5, 600).round(), RNG.geometric(0.4, 600)


@pytest.mark.parametrize(
    ("name", "weights", "expected"),
    [
        ("weight", EXPANSIONS, False),
        ("w", EXPANSIONS // 30 + 1, False),
        ("pweight", COUNTS, False),
        ("w", COUNTS, True),
        ("Freq", EXPANSIONS, True),
        ("n", COUNTS / 3, False),
    ],
)
def test_only_weights_that_look_like_counts_are_doubted(name, weights, expected):
    assert ("weights_may_be_counts" in findings(rows(600).assign(**{name: weights}), weights=name)) == expected


def test_a_small_table_of_cells_holds_counts_whatever_their_name():
    cells = pd.MultiIndex.from_product([range(15), (0, 1), (0, 1)], names=["x", "d", "y"]).to_frame(index=False)
    assert "weights_may_be_counts" in findings(cells.assign(people=EXPANSIONS[:60]), weights="people")


def test_few_clusters_matter_only_without_the_jackknife():
    frame = rows(600).assign(site=np.arange(600) % 12)
    assert findings(frame, cluster="site") == {}
    concern = findings(frame, cluster="site", vcov="cluster")["few_clusters"]
    assert "finer" not in str(concern)
    assert findings(frame, cluster="site", **dict(concern.fixes[0].settings)) == {}
    assert "few_effective_clusters" in findings(frame.assign(site=frame.site % 5), cluster="site")


STEPS = np.arange(120)
QUARTERS = pd.period_range("1980Q1", periods=120, freq="Q").strftime("%YQ%q")


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("when", 1900 + STEPS, False),
        ("t", STEPS + 1, False),
        ("Woche", STEPS + 1, False),
        ("when", QUARTERS, False),
        ("id", 1900 + STEPS, True),
        ("visit_id", STEPS, True),
        ("number", STEPS + 1, True),
        ("name", [f"person {at}" for at in STEPS], True),
    ],
)
def test_a_time_does_not_look_like_an_identifier(name, values, expected):
    assert summarise(table_from(pd.DataFrame({name: values})))[0].id_like == expected


@pytest.mark.parametrize(
    ("controls", "options", "expected"),
    [
        (["number"], {"time": "number"}, False),
        (["number"], {"time": "when"}, False),
        (["when"], {"time": "when"}, False),
        (["shuffled"], {"time": "when"}, True),
        (["number"], {"design": "rows"}, True),
    ],
)
def test_the_declared_time_and_its_trend_are_no_identifiers(controls, options, expected):
    frame = rows(120).assign(number=STEPS + 1, when=QUARTERS, shuffled=np.random.default_rng(0).permutation(120))
    assert ("id_like_control" in findings(frame, ["x", *controls], **options)) == expected


def households(sizes, seed=0):
    """Those who live together share half of the variance of their treatment and of their noise."""
    rng, home = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    shock, noise = 0.75 * rng.normal(size=(2, len(sizes)))[:, home] + 0.66 * rng.normal(size=(2, len(home)))
    x = rng.normal(size=len(home))
    return pd.DataFrame({"x": x, "d": x + shock, "y": 2 * x + shock + noise, "home": home})


def of_arrays(frame, controls=("x",)):
    return [each.code for each in orthofit.dml_plr(frame.y, frame.d, frame[list(controls)], learner="ols").findings]


@pytest.mark.parametrize("size", [2, 3, 4])
def test_couples_and_other_small_groups_are_no_series(size):
    assert of_arrays(households([size] * 1000)) == ["grouped_neighbours"]


def test_a_column_that_marks_the_groups_is_offered_as_the_cluster():
    frame = households(np.random.default_rng(1).integers(1, 3, 1000), 1)
    assert list(findings(frame)) == ["read_from_data"]
    # The search for clusters passes over a column with fractions.
    found = findings(frame.assign(home=frame.home + 0.5))
    assert list(found) == ["grouped_neighbours"]
    assert "Newey" not in str(found["grouped_neighbours"])
    assert dict(found["grouped_neighbours"].fixes[0].settings)["roles.cluster"] == "home"


@pytest.mark.parametrize("seed", range(5))
def test_a_series_is_still_one_beside_a_column_with_short_runs(seed):
    x, shock, noise = (np.convolve(each, np.ones(3), "same") for each in rows(600, seed).to_numpy().T)
    frame = pd.DataFrame({"x": x, "d": shock, "y": noise, "budget": np.sin(np.arange(600) // 4 % 3)})
    assert of_arrays(frame, ["x", "budget"]) == ["serial_dependence"]


def test_winsorising_is_advised_for_a_wild_outcome():
    frame = rows(1000)
    frame.loc[frame.d.abs().sub(1).abs().idxmin(), "y"] += 500
    concern = findings(frame)["influential_rows"]
    assert "winsorising" in concern.remedy
    assert concern.fixes


def large_doses(frame):
    dose = np.where(frame.index < 6, 30 + frame.index, 0)
    return frame.assign(d=frame.d + dose, y=frame.y + dose)


def windfalls_for_the_treated(frame):
    d = frame.index % 3 == 0
    return frame.assign(d=d, y=frame.x + 80 * d * (frame.index < 18))


def heavy_weights(frame):
    return frame.assign(weight=np.where(frame.index < 6, 150.5, 1))


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (large_doses, {}, "the comparison itself"),
        (windfalls_for_the_treated, {"randomised": True}, "may be its effect"),
        (heavy_weights, {"weights": "weight"}, "counts for many rows"),
    ],
)
def test_extremes_that_are_the_experiment_are_to_be_kept(change, options, cause):
    concern = findings(change(rows(1000)), **options)["influential_rows"]
    assert cause in concern.message
    assert "winsoris" not in str(concern)
    assert not concern.fixes
