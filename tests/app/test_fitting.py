import asyncio
import json

import pytest

import orthofit
from app_driver import Driver, driven, fitted, set_up, study_csv, study_frame
from orthofit.analysis import Analysis, Roles
from orthofit.render.svg import chart_svg, chart_with_readings
from orthofit.report.exhibit import Exhibit
from orthofit_app.engine.cache import results, tables
from orthofit_app.examples import EXAMPLES
from orthofit_app.runtime.messages import CRASHED, WorkerLostError
from orthofit_app.state.comparing import keep_run
from orthofit_app.state.editing import apply_fix, use_preset
from orthofit_app.state.fitting import estimate
from orthofit_app.state.opening import change_settings, open_source
from orthofit_app.state.preparing import set_reference
from orthofit_app.values import Problem, Source


@driven
async def test_the_pages_defaults_give_the_librarys_numbers():
    app = await set_up()
    await app.do(use_preset, "Default")
    await app.estimate()
    frame = study_frame()
    expected = orthofit.dml_plr(frame.y, frame.d, frame[["x1", "x2", "x3"]])
    assert (app.estimates.theta[0], app.estimates.se[0]) == pytest.approx((expected.theta, expected.se), rel=1e-9)


@pytest.mark.parametrize("estimator", [orthofit.PartiallyLinearDML, orthofit.EPLM])
@driven
async def test_the_further_estimators_match_their_classes(estimator):
    app = await set_up()
    await (app.set(model="eplm") if estimator is orthofit.EPLM else app.do(use_preset, "PartiallyLinearDML"))
    await app.estimate()
    frame = study_frame()
    expected = estimator().fit(frame.y, frame.d, frame[["x1", "x2", "x3"]]).summary()
    assert (app.estimates.theta[0], app.estimates.se[0]) == pytest.approx((expected["coef"], expected["se"]))


@pytest.mark.parametrize("key", EXAMPLES)
@driven
async def test_an_example_opens_ready_and_runs_with_every_tab(key):
    app = await Driver(f"example={key}").settled()
    assert (app.state, app.store.complete, app.store.result) == ("ready", True, None)
    assert (await app.checked()).refusal is None
    await app.set(learner="ridge")
    await app.estimate()
    for tab in app.store.result.tabs():
        await app.tab(tab)
    assert app.state == "done"
    assert not [part for part in app.store.result.parts.values() if isinstance(part, Problem)]


@driven
async def test_the_simulated_example_finds_its_effect_where_ols_does_not():
    app = await Driver("example=simulated").settled()
    await app.estimate()
    found, figures = app.estimates, {each.label: each.value for each in app.store.result.answer.effects[0].figures}
    assert found.ci_lower[0] < app.store.source.truth < found.ci_upper[0] < float(figures["OLS"])


@driven
async def test_every_follow_up_can_be_cache_by_other_workers():
    app = await set_up(study_csv(120))
    await app.set(model="irm", n_folds="2", subgroups="group", row_effects=True, stability=True, placebo=True)
    await app.estimate()
    await app.set(benchmarks=["x1"])
    for tab in app.store.result.tabs():
        await app.tab(tab)
    exhibits = [part for key, part in app.store.result.parts.items() if key != "answer"]
    assert all(isinstance(part, Exhibit) for part in exhibits)
    for chart in (chart for exhibit in exhibits for chart in exhibit.charts):
        series = json.loads(chart_with_readings(chart, 340)[1], parse_constant=pytest.fail)
        assert series and all({*map(len, (own["y"], *own["values"]))} == {len(own["x"])} for own in series), chart.title
    assert {"row_effects", "stability", "placebo", "sensitivity"} <= set(app.store.result.parts)


@driven
async def test_only_what_is_on_screen_is_cache():
    app = await fitted()
    await app.set(placebo=True)
    assert set(app.store.result.parts) == {"answer", *app.store.result.sections("Result")} >= {"estimate", "residuals"}
    await app.tab("Diagnostics")
    assert isinstance(app.store.result.parts["placebo"], Exhibit)


@driven
async def test_cheap_changes_need_no_refit_and_show_what_a_new_fit_would():
    async def everything():
        for tab in app.store.result.tabs():
            await app.tab(tab)
        shown = {key: part for key, part in app.store.result.parts.items() if isinstance(part, Exhibit)}
        return {key: (part.reading, repr(part.tables), [*map(chart_svg, part.charts)]) for key, part in shown.items()}

    app = await set_up()
    for name, entry in (("n_repeats", "3"), ("subgroups", "group"), ("modifiers", ["x2"]), ("curve", "x1")):
        await app.set(**{name: entry})
    await app.estimate()
    before = await everything()
    for name, entry in (("level", "0.8"), ("vcov", "hc1"), ("null", "0.1"), ("cf_y", "0.2")):
        await app.set(**{name: entry})
    after = await everything()
    assert (app.client.calls.count("fit"), app.state, app.estimates.level) == (1, "done", 0.8)
    await app.estimate()
    assert before != after == await everything()


@driven
async def test_a_change_that_needs_a_refit_marks_the_result_stale_until_it_is_undone():
    app = await fitted()
    theta = app.estimates.theta[0]
    for name, changed, original in (("seed", "7", "42"), ("vcov", "newey_west", "")):
        await app.set(**{name: changed})
        assert (app.store.stale, app.state, app.estimates.theta[0]) == (True, "ready", theta)
        await app.set(**{name: original})
        assert (app.store.stale, app.state) == (False, "done")


@driven
async def test_a_refusal_in_one_topic_leaves_the_others():
    app = await fitted()
    await app.tab("Who is affected most")
    await app.do(change_settings, lambda how: how.changed(curve="group", subgroups="group"))
    parts = app.store.result.parts
    assert (type(parts["curve"]), type(parts["subgroups"]), app.state) == (Problem, Exhibit, "done")


@driven
async def test_an_impossible_covariance_hides_the_numbers_until_it_is_undone():
    app = await fitted()
    await app.set(vcov="cluster")
    assert (app.state, app.store.result.sections("Result")) == ("error", [])
    await app.set(vcov="")
    assert app.state == "done"


@driven
async def test_a_live_check_offers_a_remedy_that_works():
    frame = study_frame()
    app = await set_up(frame.assign(x3=2 * frame.d).to_csv(index=False))
    refusal = (await app.checked()).refusal
    assert "'x3'" in refusal.message
    await app.estimate()
    assert (app.state, app.store.result) == ("error", None)
    await app.do(apply_fix, refusal.fixes[0])
    await app.estimate()
    assert (app.state, app.store.analysis.roles.controls) == ("done", ("x1", "x2"))


@driven
async def test_a_fit_cancelled_as_it_ends_leaves_the_earlier_result_in_use():
    app = await fitted()
    theta = app.estimates.theta[0]
    await app.set(seed="7")
    await app.checked()
    app.client.gate.clear()
    estimate(app.store)
    while not app.client.waiting:
        await asyncio.sleep(0.001)
    await app.do(app.client.cancel)
    await app.set(level="0.9")
    assert (app.store.stale, app.estimates.theta[0], app.estimates.level) == (True, theta, 0.9)


@driven
async def test_a_crash_keeps_the_data_and_settings():
    app = await fitted()
    analysis, theta = app.store.analysis, app.estimates.theta[0]
    app.client.failures["fit"] = WorkerLostError(CRASHED)
    await app.estimate()
    tables.clear()
    results.clear()
    await app.client.restore()
    assert (app.store.refusal.message, app.store.stale, app.store.analysis) == (CRASHED, True, analysis)
    await app.estimate()
    assert (app.state, app.estimates.theta[0]) == ("done", theta)


@driven
async def test_the_true_effect_is_not_shown_beside_the_opposite_contrast():
    app = await Driver().settled()
    analysis = Analysis(Roles("y", ("d",), ("x1",)), learner="ols")
    await app.do(open_source, Source("simulated.csv", study_csv().encode(), truth=0.5), analysis)
    for reference, shown in (("1", False), ("0", True)):
        await app.do(set_reference, "d", reference)
        await app.estimate()
        assert bool(app.store.result.true_effect(app.store.source)) is shown


@driven
async def test_a_modifier_with_gaps_is_refused_with_a_remedy_that_works():
    app = await fitted(study_frame().assign(z=lambda frame: frame.x1.mask(frame.index < 2) ** 2).to_csv(index=False))
    await app.tab("Who is affected most")
    await app.set(subgroups="z")
    await app.do(apply_fix, app.store.result.parts["subgroups"].fixes[0])
    await app.estimate()
    assert isinstance(app.store.result.parts["subgroups"], Exhibit)
    assert "Dropped 2 of 300" in app.store.result.answer.ledger


@driven
async def test_a_focus_goes_with_the_contrast_that_it_named():
    app = await set_up()
    await app.set(treatments=["group"])
    await app.estimate()
    await app.set(focus="west vs north")
    await app.estimate()
    assert app.store.analysis.focus == "west vs north"
    await app.do(set_reference, "group", "west")
    await app.estimate()
    assert (app.store.analysis.focus, app.state) == (None, "done")


@driven
async def test_the_outcome_in_focus_is_the_one_answered_and_kept():
    app = await set_up()
    await app.set(further_outcomes=["x3"])
    await app.estimate()
    await app.set(focus_outcome="x3")
    await app.do(keep_run)
    frame = study_frame()
    expected = orthofit.dml_plr(frame.x3, frame.d, frame[["x1", "x2"]], learner="ols").theta
    assert (app.state, app.store.runs[0].outcome) == ("done", "x3")
    assert app.estimates.theta[0] == app.store.runs[0].effects[0].theta == pytest.approx(expected)


@driven
async def test_a_level_can_be_typed_as_a_percentage():
    app = await fitted()
    await app.set(level="99.9")
    assert app.estimates.level == 0.999
