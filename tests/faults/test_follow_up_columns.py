"""Follow-ups adjust for the columns that they use, and only a stated choice lifts the refusal for poor overlap."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from commanding import endings, fit_frame, near
from orthofit import DoubleMLIRM, DoubleMLLATE, DoubleMLPLR, DoubleMLQuantile, MetaLearner, NotEstimableError
from orthofit.analysis import Analysis, Label, Roles, run, table_from
from orthofit.analysis.running import revised
from orthofit.result import fit_of
from orthofit.sections import exhibit
from orthofit.work import complete


@pytest.fixture(scope="module")
def rows():
    """Nobody has an effect. The confounder `s` cancels in the average, and is no control."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=3000), "s": rng.normal(size=3000), "region": rng.choice([*"abc"], 3000)})
    frame["d"] = (rng.random(3000) < expit(frame.s)) * 1
    return frame.assign(y=2 * frame.s.abs() + frame.x + rng.normal(size=3000))


def test_a_rule_and_subgroups_adjust_for_a_confounder_that_is_no_control(rows, tmp_path):
    flags = "--outcome y --treatment d --controls x --repeats 1 --policy s --subgroups s"
    record = fit_frame(rows, flags, tmp_path)
    assert not record["policy"]["better"]
    assert max(abs(row[1] / row[2]) for row in record["topics"]["subgroups"]["tables"][0]["rows"]) < 3
    for key in ("policy", "subgroups"):
        assert "'s' is not among the controls" in record["topics"][key]["reading"]


@pytest.mark.parametrize("estimator", [DoubleMLIRM, DoubleMLPLR])
@pytest.mark.parametrize("vcov", [None, "hc1"])
def test_a_finished_fit_answers_as_if_the_column_had_been_a_control(rows, estimator, vcov):
    short, full = (estimator(learner="ols", vcov=vcov).fit(rows.y, rows.d, rows[each]) for each in (["x"], ["x", "s"]))
    for ask in (
        lambda fit: fit.gate(rows.s, 3),
        lambda fit: fit.blp(rows[["x", "s"]]),
        lambda fit: fit.effect_curve(rows.s),
    ):
        np.testing.assert_allclose(ask(short).theta, ask(full).theta)
        assert (ask(short).added_controls, ask(full).added_controls) == (("s",), ())
    np.testing.assert_allclose(short.policy(rows[["s"]]).gains.theta, full.policy(["s"]).gains.theta)


def test_functions_of_the_controls_and_experiments_need_no_new_fit(rows):
    found = DoubleMLIRM(learner="ols").fit(rows.y, rows.d, rows[["x", "s", "region"]])
    for groups in (rows.x > 0, rows.s.abs() > 1, pd.qcut(rows.x, 5).astype(str), rows.region == "b", rows.region):
        assert not found.gate(groups.rename("groups")).added_controls
    assert not found.blp(rows.x**2).added_controls
    assert not DoubleMLIRM(learner="ols", randomised=True).fit(rows.y, rows.d, rows.x).gate(rows.s > 0).added_controls


def test_the_page_fits_again_only_for_a_column_that_is_new(rows):
    def fits_again(result):
        return next(exhibit(result, "subgroups"), None) is not None

    gappy = rows.assign(band=(rows.x * 2).round().clip(-3, 3).mask(rows.index % 9 == 0))
    analysis = Analysis(Roles("y", ("d",), ("band", "region")), labels=(Label("band", "Band"),), learner="ols")
    analysis = analysis.changed(preparation=type(analysis.preparation)(missing="impute"))
    result = run(analysis, table_from(gappy))
    assert not any(fits_again(revised(fit_of(result), analysis.changed(subgroups=name))) for name in ("band", "region"))
    asked = revised(fit_of(result), analysis.changed(subgroups="s"))
    assert fits_again(asked)
    complete(exhibit(asked, "subgroups"))
    assert not fits_again(revised(fit_of(result), analysis.changed(subgroups="s", level=0.9, quantiles=3)))


def test_a_column_that_decides_the_treatment_gives_no_rule(rows):
    decided = (rows.s + 0.05 * rows.x > 0).rename("d")
    with pytest.raises(NotEstimableError, match="varies with 's'"):
        DoubleMLIRM(learner="ols").fit(rows.y, decided, rows.region).policy(rows[["s"]])


@pytest.fixture(scope="module")
def stranded():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=1500)})
    frame["d"] = (rng.random(1500) < expit(5 * frame.x)) * 1
    frame["arm"] = frame.d * rng.integers(1, 3, 1500)
    frame["took"] = frame.d * (rng.random(1500) < 0.8)
    return frame.assign(y=2 * frame.d + frame.x + rng.normal(size=1500))


@pytest.mark.parametrize(
    "fit",
    [
        lambda rows, **options: DoubleMLIRM(**options).fit(rows.y, rows.d, rows.x),
        lambda rows, **options: DoubleMLIRM(**options).fit(rows.y, rows.arm, rows.x),
        lambda rows, **options: DoubleMLLATE(**options).fit(rows.y, rows.took, rows.x, Z=rows.d),
        lambda rows, **options: DoubleMLQuantile(levels=[0.5], **options).fit(rows.y, rows.d, rows.x),
        lambda rows, **options: MetaLearner(**options).fit(rows.y, rows.d, rows.x),
    ],
    ids=["two arms", "three arms", "late", "quantile", "meta-learner"],
)
def test_only_a_stated_choice_lifts_the_refusal_for_poor_overlap(fit, stranded):
    for clip in (0.0100001, 0.1):
        with pytest.raises(NotEstimableError, match="Overlap fails"):
            fit(stranded, learner="ols", clip=clip)
    found = fit(stranded, learner="ols", accept_poor_overlap=True)
    assert isinstance(found, MetaLearner) or "poor_overlap" in {each.code for each in found.findings}


def test_no_remedy_accepts_poor_overlap(stranded, tmp_path):
    refusal = fit_frame(
        stranded, "--outcome y --treatment d --controls x --model irm --learner ols --clip 0.02", tmp_path
    )
    assert refusal["remedies"]
    assert all(near(each, 2) and "poor_overlap" not in str(each["findings"]) for each in endings(refusal))
