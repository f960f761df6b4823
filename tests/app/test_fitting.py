import asyncio
import io

import pandas as pd
import pytest

import orthofit
from app_driver import Driver, driven, fitted, set_up, study_csv
from orthofit.analysis.sections import SECTIONS
from orthofit.render.svg import chart_svg
from orthofit.report.exhibit import Exhibit
from orthofit_app.engine.cache import results, tables
from orthofit_app.examples import EXAMPLES
from orthofit_app.runtime.messages import CRASHED, WorkerLostError
from orthofit_app.state.result import TAB_TOPICS
from orthofit_app.state.store import fix_key
from orthofit_app.values import Problem


def estimates(app):
    return app.store.result.answer.run.estimates


@driven
async def test_the_pages_defaults_give_the_librarys_numbers():
    app = await set_up()
    await app.act("preset", "Default")
    await app.act("estimate")
    frame = pd.read_csv(io.StringIO(study_csv()))
    expected = orthofit.dml_plr(frame.y, frame.d, frame[["x1", "x2", "x3"]])
    assert (estimates(app).theta[0], estimates(app).se[0]) == pytest.approx((expected.theta, expected.se), rel=1e-9)


@pytest.mark.parametrize(
    ("choice", "estimator"),
    [(("preset", "PartiallyLinearDML"), orthofit.PartiallyLinearDML), (("option", "model", "eplm"), orthofit.EPLM)],
)
@driven
async def test_the_further_estimators_match_their_classes(choice, estimator):
    app = await set_up()
    await app.act(*choice)
    await app.act("estimate")
    frame = pd.read_csv(io.StringIO(study_csv()))
    expected = estimator().fit(frame.y, frame.d, frame[["x1", "x2", "x3"]]).summary()
    assert (estimates(app).theta[0], estimates(app).se[0]) == pytest.approx((expected["coef"], expected["se"]))


@pytest.mark.parametrize("key", EXAMPLES)
@driven
async def test_an_example_opens_ready_and_runs_with_every_tab(key):
    app = await Driver(f"example={key}").settled()
    assert (app.page.state, app.store.complete, app.store.result) == ("ready", True, None)
    assert (await app.checked()).refusal is None
    await app.act("option", "learner", "ridge")
    await app.act("estimate")
    for tab in TAB_TOPICS:
        await app.act("tab", tab)
    assert app.page.state == "done"
    assert not [part for part in app.store.result.parts.values() if isinstance(part, Problem)]


@driven
async def test_the_simulated_example_finds_its_effect_where_ols_does_not():
    app = await Driver("example=simulated").settled()
    await app.act("estimate")
    found, figures = estimates(app), {each.label: each.value for each in app.store.result.answer.effects[0].figures}
    assert found.ci_lower[0] < app.store.source.truth < found.ci_upper[0] < float(figures["OLS"])


def test_every_topic_has_a_tab():
    assert sorted(key for keys in TAB_TOPICS.values() for key in keys) == sorted(SECTIONS)


@driven
async def test_only_what_is_on_screen_is_worked_out():
    app = await fitted()
    await app.act("option", "placebo", True)
    assert set(app.store.result.parts) == {"answer", "estimate", "residuals", "folds", "learners"}
    await app.act("tab", "diagnostics")
    assert isinstance(app.store.result.parts["placebo"], Exhibit)


@driven
async def test_cheap_changes_need_no_refit_and_show_what_a_new_fit_would():
    async def everything():
        for tab in TAB_TOPICS:
            await app.act("tab", tab)
        shown = {key: part for key, part in app.store.result.parts.items() if isinstance(part, Exhibit)}
        return {key: (part.reading, repr(part.tables), [*map(chart_svg, part.charts)]) for key, part in shown.items()}

    app = await set_up()
    for name, entry in (("n_repeats", "3"), ("subgroups", "group"), ("modifiers:0", "x2"), ("curve", "x1")):
        await app.act("option", name, entry)
    await app.act("estimate")
    before = await everything()
    for name, entry in (("level", "0.8"), ("vcov", "hc1"), ("null", "0.1"), ("cf_y", "0.2")):
        await app.act("option", name, entry)
    after = await everything()
    assert (app.client.calls.count("fit"), app.page.state, estimates(app).level) == (1, "done", 0.8)
    await app.act("estimate")
    assert before != after == await everything()


@driven
async def test_a_change_that_needs_a_refit_marks_the_result_stale_until_it_is_undone():
    app = await fitted()
    theta = estimates(app).theta[0]
    for name, changed, original in (("seed", "7", "42"), ("vcov", "newey_west", "")):
        await app.act("option", name, changed)
        assert (app.store.stale, app.page.state, estimates(app).theta[0]) == (True, "ready", theta)
        await app.act("option", name, original)
        assert (app.store.stale, app.page.state) == (False, "done")


@driven
async def test_a_refusal_in_one_topic_leaves_the_others():
    app = await fitted()
    await app.act("tab", "who")
    await app.act("option", "curve", "group")
    await app.act("option", "subgroups", "group")
    parts = app.store.result.parts
    assert (type(parts["curve"]), type(parts["subgroups"]), app.page.state) == (Problem, Exhibit, "done")


@driven
async def test_an_impossible_covariance_hides_the_numbers_until_it_is_undone():
    app = await fitted()
    await app.act("option", "vcov", "cluster")
    assert (app.page.state, app.store.result.topics("result")) == ("error", [])
    await app.act("option", "vcov", "")
    assert app.page.state == "done"


@driven
async def test_a_live_check_offers_a_remedy_that_works():
    frame = pd.read_csv(io.StringIO(study_csv()))
    app = await set_up(frame.assign(x3=2 * frame.d).to_csv(index=False))
    refusal = (await app.checked()).refusal
    assert "'x3'" in refusal.message
    await app.act("estimate")
    assert (app.page.state, app.store.result) == ("error", None)
    await app.act("fix", fix_key(refusal.fixes[0]))
    await app.act("estimate")
    assert (app.page.state, app.store.analysis.roles.controls) == ("done", ("x1", "x2"))


@driven
async def test_a_fit_cancelled_as_it_ends_leaves_the_earlier_result_in_use():
    app = await fitted()
    theta = estimates(app).theta[0]
    await app.act("option", "seed", "7")
    await app.checked()
    app.client.gate.clear()
    await app.send("estimate")
    while not app.client.waiting:
        await asyncio.sleep(0.001)
    await app.act("cancel")
    await app.act("option", "level", "0.9")
    assert (app.store.stale, estimates(app).theta[0], estimates(app).level) == (True, theta, 0.9)


@driven
async def test_a_crash_keeps_the_data_and_settings():
    app = await fitted()
    analysis, theta = app.store.analysis, estimates(app).theta[0]
    app.client.failures["fit"] = WorkerLostError(CRASHED)
    await app.act("estimate")
    tables.clear()
    results.clear()
    await app.client.restore()
    assert (app.store.refusal.message, app.store.stale, app.store.analysis) == (CRASHED, True, analysis)
    await app.act("estimate")
    assert (app.page.state, estimates(app).theta[0]) == ("done", theta)


@driven
async def test_runs_are_kept_named_and_removed():
    app = await fitted()
    await app.act("keep-run")
    await app.act("name-run", 0, "Baseline")
    await app.act("every-learner")
    names = [run.name for run in app.store.runs]
    assert app.store.runs[names.index("Least squares")].estimates.theta == pytest.approx(estimates(app).theta)
    await app.act("remove-run", names.index("Lasso"))
    header = " ".join(app.store.comparison.tables[0].header)
    assert "(1) Baseline" in header
    assert "Lasso" not in header


@driven
async def test_a_focus_goes_with_the_contrast_that_it_named():
    app = await set_up()
    await app.act("role", "treatments:0", "group")
    await app.act("estimate")
    await app.act("option", "focus", "west vs north")
    await app.act("estimate")
    assert app.store.analysis.focus == "west vs north"
    await app.act("reference", "group", "west")
    await app.act("estimate")
    assert (app.store.analysis.focus, app.page.state) == (None, "done")


@driven
async def test_a_level_can_be_typed_as_a_percentage():
    app = await fitted()
    await app.act("option", "level", "99.9")
    assert estimates(app).level == 0.999
