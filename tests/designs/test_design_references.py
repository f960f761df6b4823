"""With linear settings, the designs give what pyfixest, R's did and DoubleML give."""

import numpy as np
import pytest

import orthofit
from design_cases import cases


@pytest.mark.parametrize(("case", "rows"), cases("fixed_effects"))
def test_fixed_effects_equal_pyfixest(case, rows):
    columns, expected = case["columns"], case["expected"]
    given = {"fixed_effects": rows[columns["fixed_effects"]], "weights": rows.get(columns["weights"])}
    given["Z"] = rows[columns["instruments"]] if columns["instruments"] else None
    for name, clusters in case["settings"]["clusters"].items():
        estimator = orthofit.DoubleML("eplm", vcov="cluster" if clusters else "hc1")
        x = rows[columns["controls"]] if columns["controls"] else None
        found = estimator.fit(rows.y, rows.d, x, clusters=rows[clusters] if clusters else None, **given)
        assert (found.theta, found.n_obs) == pytest.approx((expected["coef"], expected["n"]), rel=1e-8)
        assert found.se == pytest.approx(expected["se"][name], rel=1e-6), name
    if not columns["controls"]:
        default = orthofit.DoubleML("pliv" if columns["instruments"] else "plr").fit(rows.y, rows.d, **given)
        assert default.theta == pytest.approx(expected["coef"], rel=1e-8)


def comparable(case):
    """did differences an unbalanced panel's means and not its units, and takes "never" to mean the last cohort."""
    no_never = "all_treated" in case["data"] and case["settings"]["comparison"] == "never"
    return not (case["settings"]["allow_unbalanced_panel"] or no_never)


@pytest.mark.parametrize(("case", "rows"), cases("staggered_did", where=comparable))
def test_staggered_adoption_equals_did(case, rows):
    settings, columns, expected = case["settings"], case["columns"], case["expected"]
    estimator = orthofit.DoubleMLDID(comparison=settings["comparison"], anticipation=settings["anticipation"])
    default = estimator.fit(rows.y, rows.d, unit=rows.unit, time=rows.time, weights=rows.get(columns["weights"]))
    found, factor = default.with_inference(vcov="hc0"), 1.0
    if columns["cluster"]:
        count = len(default.sample.unit.labels)
        found, factor = default.with_inference(vcov="cluster"), np.sqrt(count / (count - 1))
    assert default.theta == pytest.approx(expected["simple"]["coef"], rel=1e-9)
    assert found.se / factor == pytest.approx(expected["simple"]["se"], rel=1e-6)
    for key, want in (("event_study", expected["dynamic"]), ("cohorts", expected["group"])):
        coef, se = np.array([pair for pair in zip(want["coef"], want["se"], strict=True) if pair[1] is not None]).T
        np.testing.assert_allclose(default.family(key).theta, coef, rtol=1e-9)
        np.testing.assert_allclose(found.family(key).se / factor, se, rtol=1e-6)


@pytest.mark.parametrize(
    ("case", "rows"),
    cases(
        "two_period_panel",
        "two_period_cross_sections",
        where=lambda case: case["id"].count(".") == 2 and case["settings"]["normalize"],
    ),
)
def test_two_periods_equal_doubleml(case, rows):
    columns = case["columns"]
    found = orthofit.DoubleMLDID(learner="ols", vcov="hc0").fit(
        rows.y,
        rows.d,
        rows[columns["controls"]],
        unit=rows[columns.get("unit") or "group"],
        time=rows.time,
        folds=rows.fold,
    )
    assert found.theta == pytest.approx(case["expected"]["coef"], rel=1e-6)
    assert found.se == pytest.approx(case["expected"]["se"], rel=0.02)


@pytest.mark.parametrize(("case", "rows"), cases("trend_bounds"))
def test_bounds_on_a_confounded_trend_equal_doubleml(case, rows):
    columns, settings, expected = case["columns"], case["settings"], case["expected"]
    estimator = orthofit.DoubleMLDID(learner="ols", vcov="hc0", comparison=settings["comparison"])
    result = estimator.fit(
        rows.y, rows.d, rows[columns["controls"]], unit=rows[columns["unit"]], time=rows.time, folds=rows.fold
    )
    found = result.sensitivity(**settings["confounder"])
    wanted = expected["coef"], expected["theta_lower"], expected["theta_upper"]
    assert (found.theta, found.theta_lower, found.theta_upper) == pytest.approx(wanted, rel=1e-6)
    assert found.rv == pytest.approx(expected["rv"], abs=1e-5)
    assert (found.se_lower, found.se_upper) == pytest.approx((expected["se_lower"], expected["se_upper"]), rel=0.02)
    for name, value in expected.get("benchmark", {}).items():
        assert getattr(result.benchmark("x1"), name) == pytest.approx(value, rel=1e-6), name
