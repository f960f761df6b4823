import dataclasses
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import orthofit
from compilers import latex_text, typst_text
from synthetic import confounded, two_arms

plt.switch_backend("agg")
AWKWARD = "a_b & 50% #1 $x$ <b>"


def test_one_treatment_gives_floats_and_several_give_arrays():
    y, d, x = confounded()
    one = orthofit.DoubleMLPLR(3, "L1", 0.1, 7, {"criterion": "AIC"}).fit(y, d, x[:, 0])
    assert all(
        type(getattr(one, name)) is float for name in ("theta", "se", "t_stat", "p_value", "ci_lower", "ci_upper")
    )
    assert (one.n_obs, one.n_folds, one.learner, one.ci_level, one.residuals_d.shape) == (400, 3, "L1", 0.9, (400,))
    two = orthofit.dml_plr(y, np.column_stack([d, x[:, 5]]), x[:, :5], learner="ridge", n_repeats=2)
    assert (two.theta.shape, two.vcov.shape, two.residuals_d.shape, two.folds.shape) == (
        (2,),
        (2, 2),
        (400, 2),
        (400, 2),
    )
    assert len(pd.DataFrame(two.fold_table)) == 2 * 5 * 3


def test_a_result_cannot_be_changed_and_leaves_its_inputs_alone():
    y, d, x = data = confounded()
    for values in data:
        values.flags.writeable = False
    result = orthofit.dml_plr(y, d, x, learner="lasso")
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.theta = 0
    result.vcov[:] = result.residuals_y[:] = 0
    assert result.se > 0
    assert result.residuals_y.any()
    assert pickle.loads(pickle.dumps(result)).summary() == result.summary()


def test_changing_the_inputs_afterwards_does_not_change_a_result():
    y, d, x = two_arms()
    result, untouched = (orthofit.DoubleMLIRM(learner="ols").fit(*data, x) for data in ((y, d), (y.copy(), d.copy())))
    y[:], d[:] = 0, 1
    assert result.sensitivity() == untouched.sensitivity()
    np.testing.assert_array_equal(result.residuals_y, untouched.residuals_y)


def test_pandas_names_flow_through_and_rows_are_aligned_by_label():
    y, d, x = confounded()
    frame = pd.DataFrame(x).add_prefix("x").assign(wage=y, school=d, group=np.where(x[:, 0] > 0, "hi", "lo"))
    shuffled, controls = frame.sample(frac=1, random_state=0), ["x0", "x1", "x2"]
    result = orthofit.dml_plr(frame.wage, shuffled.school, shuffled[controls], learner="ols")
    assert result.theta == pytest.approx(orthofit.dml_plr(y, d, x[:, :3], learner="ols").theta)
    assert (result.outcome_name, result.to_frame().loc["school", "se"]) == ("wage", result.se)
    np.testing.assert_allclose(result.gate(shuffled.group).theta, result.gate(frame.group.to_numpy()).theta)


@pytest.mark.parametrize("compiled", [lambda r: latex_text(r.to_latex()), lambda r: typst_text(r.to_typst())])
def test_tables_compile_and_keep_awkward_names(compiled):
    y, d, x = confounded()
    result = orthofit.dml_plr(
        pd.Series(y, name="{y} \\"), pd.DataFrame({AWKWARD: d, "[x]*": x[:, 5]}), x[:, :5], learner="ols"
    )
    text = compiled(result)
    assert all(piece in text for piece in ("50% #1 $x$ <b>", f"{result.theta[0]:.4f}", f"{result.se[1]:.4f}", "0.001"))


def test_small_units_get_more_decimals():
    y, d, x = confounded()
    result = orthofit.dml_plr(y * 1e-4, d, x, learner="ols")
    assert f"{result.theta:.8f}" in result.to_markdown()


@pytest.mark.parametrize(
    "kind",
    ["forest", "baselines", "residuals", "influence", "learners", "repeats", "overlap", "balance", "sensitivity"],
)
def test_plots_draw_on_matplotlib_axes(kind):
    y, d, x = two_arms()
    result = orthofit.DoubleMLIRM(learner=["ols", "ridge"], n_repeats=2).fit(y, pd.Series(d, name=AWKWARD), x)
    ax = result.plot(kind, figsize=(5, 3), alpha=0.4)
    ax.figure.canvas.draw()
    assert ax.has_data()
    assert tuple(ax.figure.get_size_inches()) == (5, 3)
    assert result.plot(kind, ax=ax) is ax
    plt.close("all")


def make_linear():
    return LinearRegression()


@pytest.mark.parametrize(
    ("learner", "name"),
    [(LinearRegression, "LinearRegression"), (LinearRegression(), "LinearRegression"), (make_linear, "make_linear")],
)
def test_a_class_an_instance_and_a_factory_are_learners(learner, name):
    data = confounded()
    result = orthofit.dml_plr(*data, learner=learner)
    assert (result.learner, result.theta) == (name, pytest.approx(orthofit.dml_plr(*data, learner="ols").theta))
    assert not hasattr(learner, "coef_")


def test_the_packages_own_instances_equal_their_aliases():
    data, instance = confounded(), orthofit.LassoCoordinateDescent(alpha=0.1)
    by_alias = orthofit.DoubleMLPLR(learner="lasso", learner_kwargs={"alpha": 0.1}).fit(*data)
    assert orthofit.dml_plr(*data, learner=instance).theta == by_alias.theta
    assert instance.coef_ is None


def test_a_classifiers_probabilities_are_used_on_any_coding():
    y, d, x = two_arms()
    classifier = LogisticRegression(C=1e12, tol=1e-12, max_iter=1000)
    theirs = orthofit.dml_plr(y, d + 1, x, learner="ols", treatment_learner=classifier)
    assert theirs.theta == pytest.approx(orthofit.dml_plr(y, d, x, learner="ols", treatment_learner="logit").theta)
    with pytest.raises(ValueError, match="is a classifier"):
        orthofit.dml_plr(y, d, x, learner=classifier)


class BothJobs:
    def fit(self, x, y):
        self.linear = LinearRegression().fit(x, y)
        self.logistic = orthofit.LogisticCoordinateDescent(alpha=0).fit(x, y) if len(set(y)) == 2 else None

    def predict(self, x):
        return self.linear.predict(x)

    def predict_proba(self, x):
        return self.logistic.predict_proba(x)


def test_one_class_may_give_both_means_and_probabilities():
    own, built_in = (orthofit.DoubleMLIRM(learner=learner).fit(*two_arms()) for learner in (BothJobs, "ols"))
    assert own.theta == pytest.approx(built_in.theta, rel=1e-4)


def test_weights_reach_custom_learners_or_are_refused():
    data, weights = confounded(), np.arange(400) % 3 + 1
    piped = orthofit.dml_plr(*data, learner=make_pipeline(StandardScaler(), LinearRegression()), weights=weights)
    assert piped.theta == pytest.approx(orthofit.dml_plr(*data, learner="ols", weights=weights).theta)
    with pytest.raises(ValueError, match="sample_weight"):
        orthofit.dml_plr(*data, learner=KNeighborsRegressor, weights=weights)


def test_an_unseeded_custom_learner_follows_the_analysis_seed():
    data = confounded(n=100)
    assert len({orthofit.dml_plr(*data, learner=RandomForestRegressor, n_estimators=3).theta for _ in range(2)}) == 1


def test_bad_learners_are_refused():
    with pytest.raises(ValueError, match="learner_kwargs"):
        orthofit.DoubleMLPLR(learner=LinearRegression(), learner_kwargs={"fit_intercept": False})
    for bad in (object(), 3, StandardScaler):
        with pytest.raises(TypeError, match="fit and predict"):
            orthofit.DoubleMLPLR(learner=bad)


def test_the_learner_table_shows_what_each_member_gives_alone():
    data = confounded()
    rows = orthofit.dml_plr(*data, learner=["lasso", "ridge"]).learner_table
    for name in ("lasso", "ridge"):
        alone = orthofit.dml_plr(*data, learner=name)
        row = next(row for row in rows if (row["learner"], row["nuisance"]) == (name, "Y"))
        assert row["theta"][0] == pytest.approx(alone.theta)
        assert row["held_out_r2"] == pytest.approx(1 - np.mean(alone.residuals_y**2) / data[0].var())
    assert sum(row["weight"] for row in rows if row["learner"] != "stack") == pytest.approx(2)


def dask_executor(workers):
    from dask.distributed import Client

    return Client(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


@pytest.mark.parametrize("start", [ThreadPoolExecutor, ProcessPoolExecutor, dask_executor])
def test_an_executor_gives_identical_results(start):
    data, options = two_arms(n=300), {"learner": ["lasso", "boosting"], "n_repeats": 3}
    with start(2) as pool:
        executor = pool.get_executor() if start is dask_executor else pool
        spread = orthofit.DoubleMLIRM(**options, executor=executor).fit(*data)
    inline = orthofit.DoubleMLIRM(**options).fit(*data)
    assert (spread.theta, spread.se) == (inline.theta, inline.se)


def test_a_single_default_fit_is_shared_between_two_workers():
    class Counting(ThreadPoolExecutor):
        submitted = 0

        def submit(self, *task):
            self.submitted += 1
            return super().submit(*task)

    data = confounded(n=200)
    with Counting(2) as pool:
        halved = orthofit.dml_plr(*data, n_repeats=1, executor=pool)
    whole = orthofit.dml_plr(*data, n_repeats=2)
    assert pool.submitted == 2
    np.testing.assert_allclose(halved.residuals_y, whole.residuals_y, atol=1e-10)
    assert all(row["penalty"] is not None for row in halved.fold_table)


def test_progress_rises_to_one():
    shares = []
    orthofit.dml_plr(
        *confounded(), learner=["ridge", "boosting"], n_repeats=2, progress=lambda share, _: shares.append(share)
    )
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_estimating_needs_only_numpy():
    code = (
        "import sys, numpy as np, orthofit; x = np.random.default_rng(0).normal(size=(99, 4));"
        "orthofit.dml_plr(x[:, 0], x[:, 1], x[:, 2:]).to_latex();"
        "print({'scipy', 'pandas', 'matplotlib', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_fronts_never_ignore_clusters_or_lags():
    fitted, clusters = orthofit.PartiallyLinearDML().fit(*confounded()), np.arange(400) // 8
    assert fitted.summary(clusters=clusters)["se"] == fitted.summary("cluster", clusters=clusters)["se"]
    assert fitted.summary(lags=3)["se"] == fitted.summary("newey_west", 3)["se"] != fitted.summary()["se"]
    with pytest.raises(ValueError, match="ignore the clusters"):
        fitted.summary("hc1", clusters=clusters)
    with pytest.raises(RuntimeError, match="not fitted"):
        orthofit.EPLM().summary()
