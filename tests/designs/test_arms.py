"""Several arms, ratios and randomised experiments."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from design_cases import cases
from orthofit import DoubleMLIRM, DoubleMLLATE, NotEstimableError, SettingError
from orthofit.analysis import Analysis, Roles, from_json, run, table_from, to_json
from orthofit.analysis.document import report_of
from orthofit.analysis.exports import json_record
from orthofit.analysis.running import stamped
from orthofit.cli import main
from orthofit.models import MODELS
from orthofit.models.irm.ratio_exhibits import e_value
from orthofit.render.formats import DOCUMENT_FORMATS
from orthofit.result import fit_of
from orthofit.sections import exhibit
from orthofit.work import complete


def trial(n=600, seed=0):
    """Later sites treat more of their rows and have higher outcomes. The effect is 1."""
    rng = np.random.default_rng(seed)
    x, site = rng.normal(size=n), rng.integers(6, size=n)
    d = (rng.random(n) < 0.2 + 0.1 * site) * 1
    frame = pd.DataFrame({"x": x, "site": site, "d": d, "y": 5 + d + 2 * x + site + rng.normal(size=n)})
    arm, event = rng.choice(["control", "letter", "visit"], n), (rng.random(n) < 0.2 + 0.2 * d) * 1
    return frame.assign(arm=arm, event=event, w=rng.uniform(0.5, 2, n), dose=x + rng.normal(size=n))


def codes(result):
    return {finding.code for finding in result.findings}


@pytest.mark.parametrize(("case", "rows"), cases("arms", where=lambda case: not case["settings"]["normalize"]))
def test_arms_equal_doubleml(case, rows):
    estimator = DoubleMLIRM(learner="ols", vcov="hc0", clip=case["settings"]["clip"])
    found, expected = (
        estimator.fit(rows.y, rows.d, rows[case["columns"]["controls"]], folds=rows.fold),
        case["expected"],
    )
    for own, want in ((found.family("arms"), expected["means"]), (found.family("contrasts"), expected["contrasts"])):
        np.testing.assert_allclose([own.theta, own.se], [want["coef"], want["se"]], rtol=1e-6)
    assert list(found.names) == expected["contrasts"]["name"][:2]
    np.testing.assert_allclose(found.theta, expected["contrasts"]["coef"][:2], rtol=1e-6)


@pytest.mark.parametrize("estimand", ["ate", "att", "trimmed"])
def test_every_scale_compares_the_same_means(estimand):
    rows = trial()
    fits = {
        scale: DoubleMLIRM(learner="ols", estimand=estimand, scale=scale).fit(
            rows.event, rows.d, rows[["x", "site"]], weights=rows.w
        )
        for scale in ("difference", "ratio", "odds")
    }
    low, high = fits["difference"].family("arms").theta
    expected = [high - low, high / low, high / (1 - high) / (low / (1 - low))]
    assert [each.theta for each in fits.values()] == pytest.approx(expected)
    if estimand == "att":
        assert high == pytest.approx(np.average(rows.event, weights=rows.w * rows.d))


def test_ratios_in_a_plain_trial_are_those_of_the_two_by_two_table():
    rows = trial()
    (d, c), (b, a) = pd.crosstab(rows.d, rows.event).to_numpy()
    textbook = {
        "ratio": (a / (a + b) / (c / (c + d)), 1 / a - 1 / (a + b) + 1 / c - 1 / (c + d)),
        "odds": (a * d / (b * c), 1 / a + 1 / b + 1 / c + 1 / d),
    }
    for scale, (ratio, variance) in textbook.items():
        found = DoubleMLIRM(scale=scale, randomised=True, vcov="hc0").fit(rows.event + 1, rows.d)
        ends = ratio * np.exp(np.array([-1, 0, 1]) * 1.959964 * np.sqrt(variance))
        assert (found.ci_lower, found.theta, found.ci_upper) == pytest.approx(ends)
        assert found.t_stat == pytest.approx(np.log(ratio) / np.sqrt(variance))


def test_a_confounder_as_strong_as_the_e_value_explains_the_ratio():
    for ratio in (0.4, 1.0, 3.9):
        strength = e_value(ratio)
        assert strength**2 / (2 * strength - 1) == pytest.approx(max(ratio, 1 / ratio))


@pytest.mark.parametrize("events", [0, 3])
def test_too_few_events_give_no_ratio_and_no_certain_mean(events):
    rows = trial()
    rare = rows.event.where((rows.d == 1) | ((rows.event * (1 - rows.d)).cumsum() <= events), 0)
    with pytest.raises(NotEstimableError, match=f"only {events} rows") as refusal:
        DoubleMLIRM(learner="ols", scale="ratio").fit(rare, rows.d, rows.x)
    assert refusal.value.fixes[0].settings == (("scale", "difference"),)
    means = DoubleMLIRM(learner="ols").fit(rare, rows.d, rows.x).family("arms")
    assert means.ci_upper[0] > (events + 3) / (rows.d == 0).sum()


def test_refusals_name_their_cause():
    rows = trial()
    with pytest.raises(NotEstimableError, match="not clearly above zero"):
        DoubleMLIRM(learner="ols", scale="ratio").fit(rows.y - 7.4, rows.d, rows[["x", "site"]])
    with pytest.raises(SettingError, match="two values"):
        DoubleMLIRM(scale="odds").fit(rows.y, rows.d, rows.x)
    with pytest.raises(SettingError, match="more than two arms"):
        DoubleMLIRM(estimand="att").fit(rows.y, rows.arm, rows.x)
    with pytest.raises(NotEstimableError, match=r"Overlap fails.*visit"):
        arm = rows.arm.where((rows.arm != "visit") | (rows.site > 3), "letter")
        DoubleMLIRM(learner="ols").fit(rows.y, arm, (rows.site > 3) * 1)
    with pytest.raises(NotEstimableError, match="lack an arm"):
        DoubleMLIRM().fit(rows.y, rows.site.to_numpy() % 2, rows.x, blocks=rows.site)


def test_blocks_give_the_size_weighted_difference_and_lose_those_that_lack_an_arm():
    rows = trial().query("site > 0 or d == 0")
    found, kept = DoubleMLIRM(randomised=True).fit(rows.y, rows.d, blocks=rows.site), rows.query("site > 0")
    cells, shares = kept.groupby(["site", "d"]).y, kept.site.value_counts(normalize=True)
    assert found.theta == pytest.approx((cells.mean().unstack().diff(axis=1)[1] * shares).sum())
    neyman = ((cells.var() / cells.size()).groupby("site").sum() * shares**2).sum()
    assert found.se == pytest.approx(np.sqrt(neyman), rel=0.03)
    assert found.n_obs == len(kept)
    assert "incomplete_blocks" in codes(found)


@pytest.mark.parametrize("size", [1, 8])
def test_matched_pairs_of_rows_or_clusters_give_the_paired_t_test(size):
    rng = np.random.default_rng(1)
    cluster = np.arange(80).repeat(size)
    pair, d = cluster // 2, (cluster + rng.integers(2, size=40)[cluster // 2]) % 2
    y = d + 5 * rng.normal(size=40)[pair] + rng.normal(size=80)[cluster] + rng.normal(size=len(d))
    found = DoubleMLIRM(learner="ols").fit(y, d, blocks=pair, clusters=cluster if size > 1 else None)
    gaps = np.bincount(pair, y * (2 * d - 1)) / size
    assert found.theta == pytest.approx(gaps.mean())
    assert found.se == pytest.approx(gaps.std(ddof=1) / np.sqrt(40), rel=0.05)


def test_pairs_are_not_mistaken_for_undeclared_clusters():
    rows = trial(300).assign(pair=np.arange(300) // 2, d=np.arange(300) % 2)
    found = run(Analysis(Roles("y", ("d",), ("x",), blocks="pair"), learner="ols"), table_from(rows))
    assert "undeclared_clusters" not in codes(found)


def test_chances_are_never_learned_and_subgroups_work():
    class Refusing:
        def fit(self, x, y):
            raise AssertionError

        predict = fit

    rows = trial()
    found = DoubleMLIRM(learner="ols", treatment_learner=Refusing).fit(rows.y, rows.d, rows.x, blocks=rows.site)
    np.testing.assert_allclose(fit_of(found).two_arms.propensity, rows.groupby("site").d.transform("mean"))
    assert fit_of(found).effects[0].scores[0].response.mean() == pytest.approx(found.theta)
    groups = found.gate(rows.x > 0)
    linear = smf.ols("y ~ C(site) + x + C(high) + C(high):d", rows.assign(high=rows.x > 0)).fit().params[-2:]
    assert (np.abs(groups.theta - linear) < groups.se / 2).all()
    assert np.average(groups.theta, weights=groups.counts) == pytest.approx(found.theta, abs=found.se / 10)
    # The control explains four fifths of the variance within blocks.
    narrower = complete(exhibit(fit_of(found), "precision")).tables[0].rows[0][-1].value
    assert narrower == pytest.approx(1 - np.sqrt(1 / 5), abs=0.06)


def test_non_compliance_in_a_plain_trial_is_the_wald_ratio():
    rows = trial()
    took = rows.d * (rows.w > 0.9)
    means = rows.assign(took=took).groupby("d")[["y", "took"]].mean().diff().iloc[1]
    assert DoubleMLLATE(randomised=True).fit(rows.y, took, Z=rows.d).theta == pytest.approx(means.y / means.took)


def test_imbalance_and_uneven_attrition_are_reported():
    rows = trial()
    assert "not_balanced" in codes(DoubleMLIRM(learner="ols", randomised=True).fit(rows.y, rows.d, rows.site))
    rows["y"] = rows.y.mask(rows.w < 0.55 + 0.3 * rows.d)
    analysis = Analysis(Roles("y", ("d",), ("x",), blocks="site"), learner="ols")
    found = run(analysis, table_from(rows))
    assert codes(found) & {"not_balanced", "uneven_attrition"} == {"uneven_attrition"}
    lost = [row[2].value for row in complete(exhibit(fit_of(found), "randomisation")).tables[1].rows]
    assert lost == rows.y.isna().groupby(rows.d).sum().tolist()


@pytest.mark.parametrize(
    ("roles", "options", "words"),
    [
        (Roles("y", ("arm",), ("x",), weights="w"), {"model": "irm"}, "Overlap by arm"),
        (Roles("event", ("arm",), ("x",), blocks="site"), {"scale": "odds"}, "E-value"),
        (Roles("y", ("d",), ("x", "site")), {"scale": "ratio"}, "a ratio of"),
        (Roles("y", ("d",), ("x",), blocks="site"), {"model": "quantile"}, "the median of y"),
        (Roles("y", ("dose",), ("x",), cluster="site"), {"model": "dose"}, "straight line"),
    ],
)
def test_each_question_replays_and_has_a_report(roles, options, words):
    table, analysis = table_from(trial()), Analysis(roles, learner="ols", n_repeats=2, **options)
    again = run(from_json(to_json(stamped(analysis, table, fit_of(run(analysis, table))))), table)
    assert again.replay.reproduced
    report = complete(report_of(fit_of(again)))
    for form in DOCUMENT_FORMATS.values():
        assert "could not be made" not in form.render(report)
    assert words in DOCUMENT_FORMATS["html"].render(report)


def test_the_command_agrees_with_the_library(tmp_path, capsys):
    rows = trial()
    rows.to_csv(path := tmp_path / "trial.csv", index=False)
    flags = "--outcome y --treatment arm --controls x --randomised --blocks site --scale ratio --learner ols"
    main(["fit", str(path), *flags.split(), "--format", "json"])
    record = json.loads(capsys.readouterr().out)
    found = DoubleMLIRM(learner="ols", scale="ratio", randomised=True).fit(rows.y, rows.arm, rows.x, blocks=rows.site)
    assert [each["name"] for each in record["estimates"]] == ["letter vs control", "visit vs control"]
    assert [each["name"] for each in record["arms"]] == ["control", "letter", "visit"]
    assert [each["ci_lower"] for each in record["estimates"]] == pytest.approx(found.ci_lower)


@pytest.mark.parametrize(
    ("outcome", "treatment", "offered"), [(0, 2, "irm quantile"), (2, 2, "irm"), (0, 3, "irm"), (0, 0, "dose")]
)
def test_only_questions_that_fit_are_offered(outcome, treatment, offered):
    levels, roles = {"y": outcome, "d": treatment}, Roles("y", ("d",))
    assert [key for key in ("irm", "dose", "quantile") if MODELS[key].requires.suits(roles, levels)] == offered.split()


def test_json_names_the_levels_of_each_arm_and_contrast():
    rng = np.random.default_rng(0)
    found = DoubleMLIRM(learner="ols").fit(rng.normal(size=300), rng.choice([*"abc"], 300), rng.normal(size=300))
    values = json_record(fit_of(found), Analysis(Roles("y", ("d",))), {})
    assert [(each["level"], each["reference"]) for each in values["arms"]] == [("a", None), ("b", None), ("c", None)]
    assert ("c", "b") in [(each["level"], each["reference"]) for each in values["contrasts"]]
