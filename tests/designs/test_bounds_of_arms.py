"""Bounds on hidden confounding for several arms and for ratios."""

import json
import math
import pickle

import follow_ups_arms as planted
import numpy as np
import pandas as pd
import pytest

from design_cases import FOLDER, table
from orthofit import DoubleMLIRM, SettingError
from orthofit.cli import main
from orthofit.postestimation.sensitivity import Benchmark, BiasModel
from orthofit.report.robustness import sensitivity_exhibit
from orthofit.result import fit_of

CASES = json.loads((FOLDER / "arm_bounds.json").read_text())["cases"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['arms']} arms, clip {case['clip']}")
def test_the_peers_conventions_equal_doubleml(case):
    rows = table("arms.csv").query(f"d < {case['arms']}")
    estimator = DoubleMLIRM(learner="ols", vcov="hc0", clip=case["clip"])
    fit = estimator.fit(rows.y, rows.d, rows[["x1", "x2", "x3"]], folds=rows.fold)
    found = [fit.sensitivity(**case["strength"], treatment=place) for place in range(case["arms"] - 1)]
    for name, expected in case["expected"].items():
        # DoubleML finds the robustness value only to five decimals.
        assert [getattr(each, name) for each in found] == pytest.approx(expected, abs=1e-5 if name == "rv" else 1e-7)


@pytest.mark.parametrize(
    ("world", "scale", "estimand"),
    [
        (planted.THREE_ARMS, "difference", "ate"),
        (planted.REFERENCE_RISKS, "ratio", "ate"),
        (planted.REFERENCE_RISKS, "ratio", "att"),
        (planted.POOR_OVERLAP, "odds", "trimmed"),
    ],
)
def test_a_planted_confounder_attains_the_bound_at_its_true_strength(world, scale, estimand):
    found = planted.bounds_for(world, np.random.default_rng(0), scale, estimand, n=40_000)
    for each, truth in zip(found, planted.true_effects(world, scale, estimand), strict=True):
        bound, se = (each.theta_lower, each.se_lower) if truth < each.theta else (each.theta_upper, each.se_upper)
        assert abs(bound - truth) < 3 * se < abs(each.theta - truth) / 2


@pytest.fixture(scope="module")
def risks():
    return planted.RISKS.draw(np.random.default_rng(1), 3000)


@pytest.mark.parametrize("scale", ["ratio", "odds"])
@pytest.mark.parametrize("strength", [0.02, 0.1])
def test_a_ratios_bounds_are_the_extremes_over_every_way_to_share_the_bias(risks, scale, strength):
    difference, ratio = (DoubleMLIRM(learner="ols", scale=each).fit(*risks) for each in ("difference", scale))
    plain, found = (each.sensitivity(strength, strength) for each in (difference, ratio))
    (reference, first), shares, link = ratio.family("arms").theta, np.linspace(0, 1, 2001), planted.LINKS[scale]
    biases = np.array([[-1], [1]]) * (plain.theta_upper - plain.theta)
    every = np.exp(link(first + biases * shares) - link(reference - biases * (1 - shares)))
    assert (found.theta_lower, found.theta_upper) == pytest.approx((every.min(), every.max()))
    assert found.null == 1 and found.rv == pytest.approx(plain.rv)
    assert found.ci_lower < found.theta_lower < found.theta == pytest.approx(ratio.theta)


def test_a_ratios_bounds_with_weights_clusters_and_repeats(risks):
    rows = {"weights": 1 + np.arange(3000) % 3, "clusters": np.arange(3000) // 10}
    fit = DoubleMLIRM(learner="ols", scale="ratio", n_repeats=2).fit(*risks, **rows)
    none, huge = fit.with_inference(alpha=0.025).sensitivity(0, 0), fit.sensitivity(0.9, 0.9)
    assert (none.ci_lower, none.ci_upper) == pytest.approx((fit.ci_lower, fit.ci_upper), rel=1e-3)
    assert (huge.theta_lower, huge.ci_lower, huge.theta_upper, huge.ci_upper) == (0, 0, math.inf, math.inf)
    found = fit.sensitivity(null=1.5)
    assert fit.sensitivity(found.rv, found.rv).theta_lower == pytest.approx(1.5)
    assert fit.sensitivity(found.rva, found.rva).ci_lower == pytest.approx(1.5)
    assert pickle.loads(pickle.dumps(fit)).sensitivity(null=1.5) == found
    with pytest.raises(SettingError, match="is a ratio here"):
        fit.sensitivity(null=-1)


def test_a_contrasts_bounds_do_not_depend_on_a_third_arms_noise():
    rng = np.random.default_rng(2)
    y, d, x = planted.THREE_ARMS.draw(rng, 1500)
    fits = (DoubleMLIRM(learner="ols").fit(y + loud * (d == 2) * rng.normal(size=1500), d, x) for loud in (0, 50))
    quiet, noisy = (each.sensitivity() for each in fits)
    assert vars(quiet) == pytest.approx(vars(noisy)) and "in the two arms" in quiet.explained


@pytest.mark.parametrize("scale", ["difference", "ratio"])
def test_a_benchmark_measures_what_leaving_out_a_control_does(scale):
    rng, n = np.random.default_rng(3), 60_000
    x, u = rng.integers(0, 2, (2, n))
    world, d = planted.THREE_AMOUNTS, (rng.random(n) > planted.THREE_CHANCES.cumsum(axis=0)[:-1, x, u]).sum(axis=0)
    y, estimator = world.means[d, x, u] + rng.normal(size=n), DoubleMLIRM(learner="ols", scale=scale)
    full, short = estimator.fit(y, d, {"x": x, "u": u}), estimator.fit(y, d, {"x": x})
    for place in (0, 1):
        found, true = full.benchmark("u", place), world.strength(place + 1)
        assert found.delta_theta == pytest.approx(short.theta[place] - full.theta[place])
        # A benchmark's gains are relative to the fit with the control, and a confounder's shares to that without it.
        assert found.cf_y == pytest.approx(true["cf_y"] / (1 - true["cf_y"]), abs=0.03)
        assert found.cf_d == pytest.approx(true["cf_d"] / (1 - true["cf_d"]), abs=0.05)
    assert BiasModel(fit_of(full), 1).theta == pytest.approx(full.theta[1])


def test_the_command_gives_a_ratios_bounds_beside_its_e_value(risks, tmp_path, capsys):
    frame = pd.DataFrame(dict(zip("ydx", risks, strict=True))).assign(z=np.arange(3000) % 7)
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    saved, report = str(tmp_path / "saved.json"), tmp_path / "report.html"
    words = ["fit", str(path), "--outcome", "y", "--treatment", "d", "--controls", "x", "z", "--learner", "ols"]
    words += ["--scale", "ratio", "--cf-y", "0.5", "--cf-d", "0.5"]
    assert main([*words, "--benchmarks", "x", "--save", saved, "--report", str(report), "--format", "json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["sensitivity"]["null"] == 1 and record["sensitivity"]["theta_upper"] is None
    assert record["sensitivity"]["theta"] == pytest.approx(record["estimates"][0]["estimate"])
    assert all(
        text in report.read_text() for text in ("bring the estimate to 1.00", "E-value", "no limit on that side")
    )
    assert main(["run", saved, str(path)]) == 0 and "Benchmarks against" in capsys.readouterr().out
    assert main([*words, "--null", "-1"]) == 2 and "is a ratio here" in capsys.readouterr().err


def test_a_control_that_moves_the_estimate_is_never_called_harmless(risks):
    fit = fit_of(DoubleMLIRM(learner="ols").fit(*risks))
    benchmarks = [Benchmark("income", 0.1, 0.0, 1.0, 0.2), Benchmark("noise", 0.0, 0.0, 1.0, 1e-4)]
    reading = sensitivity_exhibit(fit, 0, benchmarks).reading
    assert "One as strong as noise could not" in reading and "Leaving out income moves the estimate" in reading
