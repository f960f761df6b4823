"""Fixed effects and two-way clusters."""

import numpy as np
import pandas as pd
import pytest

import orthofit
from orthofit.result import fit_of
from orthofit.sections import exhibit
from orthofit.work import complete
from panels import panel


def within(rows, treatment="dose"):
    return orthofit.DoubleMLPLR(learner="ols").fit(rows.y, rows[treatment], unit=rows.firm, time=rows.year)


def test_singletons_change_nothing():
    rows = panel()
    lone = rows.head(3).assign(firm=[100, 101, 102], y=1e3)
    found, expected = within(pd.concat([lone, rows], ignore_index=True)), within(rows)
    assert (found.theta, found.se, found.n_obs) == pytest.approx((expected.theta, expected.se, len(rows)))


def test_a_treatment_that_never_varies_within_a_unit_is_refused():
    with pytest.raises(orthofit.NotEstimableError, match=r"'x'.*'firm'"):
        within(panel(), "x")


def test_a_curved_confounder_misleads_two_way_ols_but_not_the_default():
    rows, rng = panel((9,) * 100, periods=5), np.random.default_rng(1)
    x = rng.normal(size=len(rows))
    d = rows.dose + x**2
    y = rows.y + 0.5 * d + x**2
    found = orthofit.DoubleMLPLR(n_repeats=1).fit(y, d, x, unit=rows.firm, time=rows.year)
    assert found.theta == pytest.approx(0.5, abs=0.08)
    assert [*found.baselines().values()][-1].ci_lower[0] > 0.9
    assert "(Two-way OLS), mainly through the fixed effects of firm" in (
        told := complete(exhibit(fit_of(found), "gap")).reading
    )
    assert "mainly the curve in" in told


def test_two_way_clusters_are_the_same_in_either_order_and_wider_than_one_way():
    rows, rng = panel((99,) * 30, periods=20), np.random.default_rng(1)
    by_year = rng.normal(size=(2, 20))[:, rows.year - 2000]
    y, d = 2 * by_year + rng.normal(size=(2, len(rows)))
    one, both, swapped = (
        orthofit.DoubleML("eplm").fit(y, d, rows.x, clusters=rows[names]).se
        for names in (["firm"], ["firm", "year"], ["year", "firm"])
    )
    assert both == pytest.approx(swapped)
    assert both > 3 * one
