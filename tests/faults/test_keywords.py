"""Each keyword of an estimator takes effect or is refused. Estimators show their arguments, pickle and copy."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import orthofit
from commanding import fit_frame
from orthofit import DoubleML, DoubleMLPLR, MetaLearner, SettingError, dml_plr
from synthetic import two_arms

Y, D, X = two_arms(n=300)
FOLDS = np.arange(300) % 4


def test_seed_and_level_take_effect():
    found = DoubleML("plr", learner="ols", seed=7, level=0.9).fit(Y, D, X)
    expected = DoubleMLPLR(learner="ols", random_state=7, alpha=0.1).fit(Y, D, X)
    assert (found.random_state, found.ci_level) == (7, 0.9)
    assert (found.theta, found.ci_lower) == (expected.theta, expected.ci_lower)
    assert found.theta != DoubleML("plr", learner="ols").fit(Y, D, X).theta


@pytest.mark.parametrize(
    ("options", "same"),
    [
        ({"learner": "lasso", "criterion": "cv"}, {"criterion": "cv"}),
        ({"learner": "lasso", "penalty": 0.2}, {"alpha": 0.2}),
        ({"learner": "ridge", "penalty": [500.0]}, {"alphas": [500.0]}),
    ],
)
def test_a_criterion_or_a_penalty_tunes_the_learner(options, same):
    found = DoubleML("plr", **options).fit(Y, D, X).theta
    assert found == DoubleMLPLR(learner=options["learner"], learner_kwargs=same).fit(Y, D, X).theta
    assert found != DoubleMLPLR(learner=options["learner"]).fit(Y, D, X).theta


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DoubleML("plr", seed=7, random_state=8), "seed and random_state"),
        (lambda: DoubleML("plr", level=0.9, alpha=0.05), "level and alpha"),
        (lambda: DoubleML("plr", criterion="cv"), "criterion.*no effect"),
        (lambda: DoubleML("plr", learner="lasso", criterion="cv", learner_kwargs={"tol": 1e-3}), "no effect"),
        (lambda: DoubleML("plr", subgroups="X1"), "'subgroups' would have no effect"),
        (lambda: DoubleML("plr", cf_y=0.1), "'cf_y' would have no effect"),
        (lambda: DoubleML("plr", estimand="att"), "estimand.*no effect"),
        (lambda: DoubleML("plr", clusters=FOLDS), "no setting 'clusters'"),
        (lambda: DoubleML("plr", lenient=True), "no setting 'lenient'"),
        (lambda: DoubleML("eplm", seed=7), "seed.*no effect"),
        (lambda: DoubleML("eplm").fit(Y, D, X, folds=FOLDS), "folds would have no effect"),
        (lambda: DoubleMLPLR(n_folds=3).fit(Y, D, X, folds=FOLDS), "n_folds is 3"),
        (lambda: DoubleMLPLR(split="permutation").fit(Y, D, X, folds=FOLDS), "split.*no effect"),
        (lambda: DoubleMLPLR(n_repeats=1).fit(Y, D, X, folds=np.c_[FOLDS, FOLDS[::-1]]), "2 columns for 1 repeat"),
        (lambda: DoubleMLPLR(progress=True).fit(Y, D, X), "progress must be a function"),
        (lambda: DoubleMLPLR(executor=4).fit(Y, D, X), "executor must be"),
        (lambda: dml_plr(Y, D, X, seed=7), "no option 'seed'"),
        (lambda: dml_plr(Y, D, X, learner="lasso", tol=0.1, learner_kwargs={"tol": 0.2}), "'tol' is given both"),
        (lambda: MetaLearner("t", final_learner="ols"), "'final_learner' would have no effect"),
        (lambda: MetaLearner("forest", clip=0.1), "'clip' would have no effect"),
        (lambda: MetaLearner("r", accept_poor_overlap=True), "'accept_poor_overlap' would have no effect"),
        (lambda: MetaLearner().fit(Y, D, X, folds=np.c_[FOLDS, FOLDS[::-1]]), "2 columns for 1 repeat"),
        (lambda: DoubleMLPLR(n_folds=1001), "at most 1,000"),
        (lambda: DoubleMLPLR(n_repeats=1001), "at most 1,000"),
        (lambda: orthofit.PartiallyLinearDML(n_folds=1001), "at most 1,000"),
    ],
)
def test_a_keyword_that_cannot_take_effect_is_refused(call, message):
    with pytest.raises(SettingError, match=message):
        call()


def test_settings_that_agree_with_the_given_folds_are_accepted():
    assert DoubleMLPLR(4, "ols", n_repeats=1).fit(Y, D, X, folds=FOLDS).n_folds == 4
    assert DoubleMLPLR(n_folds=1000).specification().crossfit.n_folds == 1000


def test_the_general_estimator_shows_its_arguments():
    assert repr(DoubleML("irm", estimand="att")) == "DoubleML('irm', estimand='att')"
    assert repr(DoubleML("plr", n_folds=3, seed=7)) == "DoubleML('plr', n_folds=3, seed=7)"


@pytest.mark.parametrize(
    "estimator",
    [
        DoubleML("irm", estimand="att", learner="ols", seed=3),
        DoubleMLPLR(3, ["ols", "ridge"]),
        orthofit.DoubleMLIRM(learner="ols", randomised=True),
        orthofit.DoubleMLIV(),
        orthofit.DoubleMLLATE(clip=0.05),
        orthofit.DoubleMLDID(anticipation=1),
        orthofit.DoubleMLDose(doses=[1, 2]),
        orthofit.DoubleMLQuantile(levels=[0.5]),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_an_estimator_pickles_and_copies(estimator):
    for twin in (pickle.loads(pickle.dumps(estimator)), copy.copy(estimator), copy.deepcopy(estimator)):
        assert (repr(twin), twin.specification()) == (repr(estimator), estimator.specification())


def test_a_fitted_estimator_pickles():
    for fitted in (orthofit.PartiallyLinearDML().fit(Y, D, X), orthofit.EPLM().fit(Y, D, X)):
        se = fitted.summary()["se"]
        assert pickle.loads(pickle.dumps(fitted)).summary()["se"] == se
    fitted = MetaLearner("t", "ols").fit(Y, D, X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).effects_, fitted.effects_)


def staggered():
    rng = np.random.default_rng(0)
    firm, year = np.divmod(np.arange(800), 4)
    x, arm = rng.normal(size=800), rng.integers(2, size=800)
    policy, took = (firm % 2) * (year >= 2), arm * (rng.normal(size=800) > x - 1)
    y = policy + took + x + rng.normal(size=800)
    region = rng.choice(["north", "south", "west"], 800)
    return {"y": y, "policy": policy, "arm": arm, "took": took, "x": x, "region": region, "firm": firm, "year": year}


POLICY = {"treatment": "policy", "unit": "firm", "time": "year", "model": "did"}
TRIAL = {"treatment": "arm", "randomised": True}
LINEAR = {"controls": ["x", "region"], "learner": "ols"}


@pytest.mark.parametrize(
    ("question", "option", "named"),
    [
        (POLICY, {"learner": "ridge", "folds": 3}, "'learner' and 'folds'"),
        (POLICY | LINEAR, {"folds": 3}, None),
        (POLICY | LINEAR, {"treatment_learner": "ridge"}, None),
        (TRIAL, {"repeats": 3}, "'repeats'"),
        (TRIAL | LINEAR, {"treatment_learner": "ridge"}, "'treatment_learner'"),
        (TRIAL | LINEAR | {"treatment": "took", "instrument": "arm"}, {"treatment_learner": "ridge"}, None),
        (LINEAR | {"treatment": "arm"}, {"treatment_learner": "ridge"}, None),
        (LINEAR | {"treatment": "arm"}, {"reference": {"region": "west"}}, "'region'"),
        (LINEAR | {"treatment": "firm"}, {"reference": {"firm": 3}}, "'firm'"),
        (LINEAR | {"treatment": "arm"}, {"reference": {"arm": 1}}, None),
    ],
)
def test_an_option_moves_the_estimate_or_is_noted(question, option, named):
    plain, changed = (orthofit.estimate(staggered(), "y", **question | more) for more in ({}, option))
    notes = [each.message for each in (*plain.findings, *changed.findings) if each.code == "option_without_effect"]
    if named:
        assert changed.theta == pytest.approx(plain.theta, rel=1e-12)
        assert len(notes) == 1 and named in notes[0]
    else:
        assert changed.theta != plain.theta and not notes


def test_the_warning_of_a_panel_quotes_no_flag():
    found = orthofit.estimate(staggered(), "y", "arm", design="rows", **LINEAR).findings
    (warning,) = (str(each) for each in found if each.code in ("looks_like_panel", "treated_in_groups"))
    assert "'firm'" in warning and "--" not in warning


def test_an_assumption_in_reading_the_times_is_reported_for_arrays_too():
    rows = staggered()
    dates = [f"25/12/{20 + year}" for year in rows["year"]]
    from_table = orthofit.estimate(rows | {"year": dates}, "y", **POLICY)
    from_arrays = orthofit.DoubleMLDID().fit(rows["y"], rows["policy"], unit=rows["firm"], time=dates)
    for result in (from_table, from_arrays):
        assert "reading_assumption" in [each.code for each in result.findings]


def test_a_number_for_an_operation_that_takes_none_is_refused():
    with pytest.raises(SettingError, match="'square' takes no number, so 3 would have no effect"):
        orthofit.estimate(staggered(), "y", "arm", ["cubed"], derive={"cubed": ("square", "x", 3)})


def test_the_command_writes_the_influence_that_the_library_gives(tmp_path):
    frame, rows = pd.DataFrame(staggered()), tmp_path / "rows.csv"
    fit_frame(frame, f"--outcome y --treatment policy --unit firm --time year --model did --rows {rows}", tmp_path)
    written = pd.read_csv(rows)["influence on policy"]
    np.testing.assert_allclose(written, orthofit.estimate(frame, "y", **POLICY).influence, atol=1e-9)
