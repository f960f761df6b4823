from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from orthofit.analysis import Analysis, Label, Roles, run, table_from
from orthofit.learners.catalogue import learner_spec
from orthofit.postestimation.baselines import baselines
from orthofit.postestimation.gap import Cause, gap
from orthofit.result import fit_of
from orthofit.sections import exhibit, sections_of
from orthofit.work import complete

N = 1200
RNG = np.random.default_rng(0)
A, B, C, U, V, Z = RNG.normal(size=(6, N))
CHANCE = RNG.random(N)


def fit(y, d, more=None, roles=None, **options):
    frame = pd.DataFrame({"y": y, "d": d, "a": A, "b": B, "c": C, **(more or {})})
    roles = replace(Roles("y", ("d",), ("a", "b", "c")), **(roles or {}))
    result = run(Analysis(roles, **{"n_repeats": 1, "n_folds": 3, **options}), table_from(frame))
    return result, gap(fit_of(result), complete(baselines(fit_of(result))))


def shown(result):
    return complete(exhibit(fit_of(result), "gap"))


@pytest.mark.parametrize("units", [False, True])
def test_the_way_to_ols_is_the_omitted_variable_formula(units):
    rng = np.random.default_rng(1)
    weights, codes = rng.uniform(0.2, 3, N), np.arange(N) % (300 if units else 4)
    level = rng.normal(size=300)[codes]
    d = A + 0.5 * B + level + V
    y = d + 2 * A - B + 3 * level + U
    more = {"g": [f"level {code}" for code in codes], "w": weights}
    result, found = fit(y, d, more, {"controls": ("a", "b", "c", "g"), "weights": "w"}, learner="ols")
    assert any(effect.grouping for effect in result.sample.fixed_effects) == units
    x, root = np.c_[A, B, C, np.eye(codes.max() + 1)[codes]], np.sqrt(weights)
    slopes = np.linalg.lstsq(np.c_[d, x] * root[:, None], y * root)[0][1:]
    parts = [*(x[:, :3] * slopes[:3]).T, x[:, 3:] @ slopes[3:]]
    expected = [-np.polyfit(d, part, 1, w=root)[0] for part in parts]
    assert {cause.controls[0]: change for cause, change in found.lines.items()} == pytest.approx(
        dict(zip("abcg", expected, strict=True))
    )
    assert sum(found.lines.values()) == pytest.approx(found.stops["OLS"] - found.stops["Unadjusted"])
    assert "level" not in repr(shown(result).tables)


def test_a_curve_and_an_interaction_get_their_own_shares():
    # Var(d) is 4, so that OLS is too large by 2 × 2 / 4 for the square, and too small by 2 × 1 / 4 for the product.
    d = A**2 + B * C + V
    result, found = fit(d + 2 * A**2 - 2 * B * C + U, d, labels=(Label("a", "Age"),))
    assert found.bends.pop(Cause("curve", ("a",))) == pytest.approx(-1, abs=0.1)
    assert found.bends.pop(Cause("product", ("b", "c"))) == pytest.approx(0.5, abs=0.1)
    assert max(map(abs, [*found.bends.values(), found.weighting])) < 0.06
    assert "mainly the curve in Age" in shown(result).reading
    assert "offset by the interaction of b and c" in shown(result).reading
    (table,) = shown(result).tables
    changes = sum(row[1].value for row in table.rows if row[1])
    assert table.rows[0][2].value + changes == pytest.approx(result.theta)


def test_a_gap_from_weighting_is_not_blamed_on_curves():
    # The effect is 4 in the half where the variance of d is 0.09, and 0 where it is 0.25: 2 on average, 1.06 by OLS.
    half = (A > 0) * 1.0
    d = (0.5 - 0.4 * half > CHANCE) * 1.0
    result, found = fit(4 * half * d + 0.3 * U, d, {"a": half}, model="irm", learner="ols")
    assert found.weighting == pytest.approx(0.94, abs=0.2)
    assert "account for little" in shown(result).reading
    assert "Weighting accounts for +" in shown(result).reading


def test_shrinkage_is_left_unexplained():
    result, found = fit(2 * A + U, A + V, learner=learner_spec("lasso", {"alpha": 0.6}))
    assert found.unexplained == pytest.approx(result.theta - found.stops["OLS"], rel=0.05)
    assert "is not accounted for" in shown(result).reading


def test_an_instrument_is_a_step_of_its_own():
    z = Z + A**2
    d = z + V
    result, found = fit(d + 3 * A**2 + V + U, d, {"z": z}, {"instruments": ("z",)})
    assert found.bends[Cause("curve", ("a",))] == pytest.approx(-2, abs=0.2)
    assert "Using the instrument" in [row[0] for row in shown(result).tables[0].rows]


def test_there_is_no_section_without_a_gap():
    assert "gap" not in sections_of(fit_of(fit(V + U, V, learner="ols")[0]))
    assert "gap" in sections_of(fit_of(fit(A + U, A + V, learner="ols")[0]))
