"""Scikit-learn's models as learners, and our linear learners on data frames."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import orthofit
from synthetic import confounded, two_arms


def test_a_fitted_warm_start_learner_forgets_its_fit():
    y, d, x = two_arms(n=400)
    fresh, fitted = (RandomForestRegressor(10, warm_start=True, random_state=0, min_samples_leaf=5) for _ in range(2))
    assert orthofit.dml_plr(y, d, x, learner=fitted.fit(x, y)).theta == orthofit.dml_plr(y, d, x, learner=fresh).theta


@pytest.mark.parametrize("learner", [RidgeClassifier(), LinearSVC, make_pipeline(StandardScaler(), RidgeClassifier())])
def test_a_classifier_without_probabilities_is_refused(learner):
    with pytest.raises(orthofit.SettingError, match="predicts labels"):
        orthofit.dml_plr(*two_arms(), learner="ols", treatment_learner=learner)
    assert orthofit.dml_plr(*two_arms(), learner="ols", treatment_learner=LogisticRegression()).theta == pytest.approx(
        1, abs=0.2
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_weights_reach_a_pipeline_inside_a_search():
    search, weights = (
        GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1e-9]}),
        0.5 + np.arange(400) % 5,
    )
    found = orthofit.dml_plr(*confounded(), learner=search, weights=weights)
    assert found.theta == pytest.approx(orthofit.dml_plr(*confounded(), learner="ols", weights=weights).theta)


def test_shuffled_inner_folds_follow_the_seed():
    learner = LassoCV(cv=KFold(3, shuffle=True))
    assert (
        orthofit.dml_plr(*confounded(), learner=learner).theta == orthofit.dml_plr(*confounded(), learner=learner).theta
    )
    assert learner.cv.random_state is None


@pytest.mark.parametrize("learner", [orthofit.RidgeGCV, orthofit.LassoCoordinateDescent])
def test_columns_are_matched_by_name_and_text_by_level(learner):
    y, _, x = confounded()
    frame = pd.DataFrame(x[:, :3], columns=list("abc")).assign(town=np.resize(["Hull", "York", "Leeds"], 400))
    model = learner().fit(frame, y + 3 * (frame.town == "York"))
    expected = model.intercept_ + pd.get_dummies(frame, drop_first=True).to_numpy(float) @ model.coef_
    np.testing.assert_allclose(model.predict(frame[["town", "c", "a", "b"]].assign(extra=1)), expected)
    np.testing.assert_allclose(model.predict(frame[frame.town == "York"]), expected[frame.town == "York"])
    for changed, cause in (
        (frame.drop(columns="b"), "lacks 'b'"),
        (frame.assign(town="Bath"), "'Bath'"),
        (frame.assign(a="x"), "now holds text"),
    ):
        with pytest.raises(orthofit.DataError, match=cause):
            model.predict(changed)
