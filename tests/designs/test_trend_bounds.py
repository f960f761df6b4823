"""Bounds on the effect under departures from parallel trends."""

import json

import numpy as np
import pytest

import orthofit
from design_cases import FOLDER, table
from orthofit.inference.estimates import Estimates
from orthofit.inference.union_bounds import UnionBounds
from panels import NEVER, panel, policy_fit

FROM_HONESTDID = json.loads((FOLDER / "relative_magnitudes.json").read_text())["cases"]


def bounds(result, **options):
    return orthofit.section(result, "trends", **options).to_frame().set_index("magnitude")


@pytest.mark.parametrize("case", FROM_HONESTDID, ids=lambda case: f"{case['cohort']}+{case['after']}")
def test_the_intervals_are_near_those_of_the_conditional_hybrid_test(case):
    rows = table("staggered.csv")
    rows = rows[rows.cohort.isin([0, case["cohort"]])]
    result = orthofit.DoubleMLDID(vcov="hc0").fit(rows.y, rows.d, unit=rows.unit, time=rows.time)
    found = bounds(result, periods_after=case["after"])
    for each in case["intervals"]:
        ends = each["ci_lower"], each["ci_upper"]
        assert found.loc[each["magnitude"], ["ci_lower", "ci_upper"]].tolist() == pytest.approx(
            ends, abs=0.03 * np.ptp(ends)
        )


@pytest.mark.parametrize(
    ("options", "dropped", "effect", "reach"),
    [
        ({}, None, 2.0, 0.6 * 2),
        ({"periods_after": 0}, None, 1.0, 0.6),
        ({"periods_before": 3}, None, 2.0, 0.2 * 2),
        ({"anticipation": 1}, None, 2.0 - 0.2, 0.6 * 3),
        ({}, 2002, 2.0, 0.3 * 2),
    ],
)
def test_the_identified_set_is_the_largest_change_per_period_times_the_distance(options, dropped, effect, reach):
    rows = panel((5, NEVER) * 15, 8, noise=1e-7)
    rows["y"] += (rows.firm % 2 == 0) * np.array([0.0, 0.1, 0.7, 0.7, 0.5, 0.5, 0.5, 0.5])[rows.year - 2000]
    found = bounds(policy_fit(rows[rows.year != dropped], **options))
    np.testing.assert_allclose(found.lower, effect - reach * found.index, atol=1e-5)
    np.testing.assert_allclose(found.upper, effect + reach * found.index, atol=1e-5)
    assert found.breakdown[0] == pytest.approx(effect / reach, rel=1e-4)


def test_a_change_in_which_cohorts_are_seen_is_not_taken_for_a_change_in_trend():
    rows = panel((3, 5, NEVER) * 10, noise=1e-7)
    rows["y"] += (rows.firm % 3 == 1) * np.minimum(rows.year - 2000, 4)
    result = policy_fit(rows, comparison="never")
    assert bounds(result).upper[1.0] - result.theta == pytest.approx(1 * (10 + 3) / (4 + 2), abs=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_intervals_start_at_the_estimates_widen_with_m_and_reach_zero_at_the_breakdown_value(seed):
    rng = np.random.default_rng(seed)
    rows = panel((*rng.integers(2, 7, 24), *(NEVER,) * 16), 8, seed).sample(frac=0.9, random_state=seed)
    rows["w"] = 1 + rows.firm % 3
    options = {"weights": "w", "level": rng.choice([0.8, 0.95]).item()}
    options |= {"controls": ["x"], "learner": "ols", "repeats": 2} if seed % 2 else {}
    result = policy_fit(rows, **options)
    found = bounds(result, magnitudes=np.linspace(0, 3, 31))
    assert (found.ci_lower[0], found.ci_upper[0]) == pytest.approx((result.ci_lower, result.ci_upper))
    assert found.ci_lower.is_monotonic_decreasing
    assert found.ci_upper.is_monotonic_increasing
    assert ((found.ci_lower < found.lower) & (found.upper < found.ci_upper)).all()
    breakdown = found.breakdown[0]
    assert bounds(result, magnitudes=[breakdown]).ci_lower[breakdown] == pytest.approx(0, abs=1e-6)
    mirrored = bounds(policy_fit(rows.assign(y=5 - 1e-6 * rows.y), **options))
    assert (mirrored.ci_upper[1.0] * -1e6, mirrored.breakdown[0]) == pytest.approx(
        (found.ci_lower[1.0], breakdown), rel=1e-5
    )


@pytest.mark.parametrize("largest", [0.0, 0.5, 1.5, 6.0])
@pytest.mark.parametrize("correlation", [-0.7, 0.0, 0.7])
def test_the_interval_covers_an_effect_at_the_edge_of_the_assumption(largest, correlation):
    vcov, multiples = np.array([[1, correlation], [correlation, 1]]), np.array([0.2, 1.0, 3.0])
    draws = np.random.default_rng(0).multivariate_normal([0, largest], vcov, 1500)
    ends = np.array([UnionBounds(Estimates(("", ""), each, vcov, 0.95)).interval(multiples) for each in draws])
    coverage = ((ends[:, 0] <= largest * multiples) & (largest * multiples <= ends[:, 1])).mean(axis=0)
    assert coverage.min() >= 0.935
    # An interval that is much too wide would cover too.
    assert largest < 6 or coverage[1:].max() <= 0.965


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        (panel((1, NEVER) * 15, 3), {}, "the data have no period before the base"),
        (panel(), {"periods_before": 1}, "Widen the window"),
    ],
)
def test_without_an_earlier_change_there_are_no_bounds(rows, options, words):
    found = orthofit.section(policy_fit(rows, **options), "trends")
    assert words in found.reading
    assert not found.values
    with pytest.raises(orthofit.SettingError, match=words):
        found.plot()


def test_an_interval_that_one_unit_sets_says_what_a_window_would_give():
    result = policy_fit(panel((3,) * 15 + (6,) + (NEVER,) * 20, 8))
    reading, narrower = orthofit.section(result, "trends").reading, bounds(result, periods_before=3)
    assert "rests on 1 treated unit. With a window from period −3" in reading
    assert f"it would be {narrower.ci_lower[1.0]:.3g} to {narrower.ci_upper[1.0]:.3g}" in reading
