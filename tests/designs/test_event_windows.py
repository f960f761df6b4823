"""The event study's window and composition."""

import json

import numpy as np
import pytest

import orthofit
from design_cases import FOLDER, table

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
