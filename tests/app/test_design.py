"""The page says what the table shows of its design, adopts it unless it is corrected, and reads it again."""

import io
import json
import random
import zipfile

import numpy as np
import pandas as pd
import pytest

import orthofit
import released_format_2
from app_driver import Driver, driven, fitted
from orthofit.analysis import from_json, run
from orthofit_app.examples import EXAMPLES
from orthofit_app.learn import stepper
from orthofit_app.learn.state import learning
from orthofit_app.state import comparing, design, editing, persistence, preparing, sharing
from orthofit_app.state.placement import placed
from panels import NEVER, panel, series

FIRMS = panel().round(4)
TRUE_EFFECT = FIRMS.gain[FIRMS.d == 1].mean()


async def chosen(rows, treatment="d", **entries):
    app = await Driver().settled()
    await app.open("rows.csv", rows.to_csv(index=False))
    await app.set(outcome="y", treatments=[treatment], learner="ols", **entries)
    await app.checked()
    return app


async def estimated(app):
    await app.estimate()
    assert app.state == "done", app.store.refusal
    await app.checked()
    return app.estimates.theta[0], app.estimates.se[0]


def answers(app):
    seen = app.store.seen
    return {fix.label: fix for each in (*seen.adopted, seen.question) if each for fix in each.answers}


def structure(app):
    return app.form.design, app.form.unit, app.form.time, app.form.cluster


UNSTATED = ("", "", "", "")


@driven
async def test_a_staggered_policy_is_proposed_and_estimated_without_a_click():
    app = await chosen(FIRMS)
    seen = app.store.seen
    assert "20 of them between 2003 and 2005" in seen.words and seen.picture.title == "Who is treated when"
    expected = orthofit.DoubleMLDID().fit(FIRMS.y, FIRMS.d, unit=FIRMS.firm, time=FIRMS.year)
    assert await estimated(app) == pytest.approx((expected.theta, expected.se))
    assert expected.theta == pytest.approx(TRUE_EFFECT, abs=0.2)
    result = app.store.result
    assert [note.message for note in result.answer.adopted] == [seen.words] and structure(app) == UNSTATED

    await app.do(design.confirm)
    assert structure(app) == ("policy", "firm", "year", "") and app.form.model == "did"
    assert app.store.result is result and not app.store.stale and not (await app.checked()).seen
    await app.undo()
    assert structure(app) == UNSTATED and app.store.result is result and not app.store.stale


@driven
async def test_a_correction_is_kept_and_warned_of():
    app = await chosen(FIRMS)
    await app.do(design.answer, answers(app)["The rows are separate"])
    checked = await app.checked()
    assert app.form.design == "rows" and not checked.seen
    (warning,) = (each for each in checked.findings if each.code == "staggered_adoption")
    assert (await estimated(app))[0] == pytest.approx(np.polyfit(FIRMS.d, FIRMS.y, 1)[0], abs=0.05)
    await app.do(editing.apply_fix, warning.fixes[0])
    assert (await estimated(app))[0] == pytest.approx(TRUE_EFFECT, abs=0.2)
    await app.set(design="")
    assert structure(app) == UNSTATED and app.form.model == "plr" and (await app.checked()).seen
    await app.set(as_stated=True)
    assert app.form.design == "rows" and not (await app.checked()).seen
    await app.set(design="")
    assert not app.form.as_stated and (await app.checked()).seen


@pytest.mark.parametrize("entries", [{}, {"cluster": "firm"}, {"controls": ["firm"]}, {"design": "panel"}])
@driven
async def test_a_panel_gets_its_effects_whatever_little_is_said(entries):
    rows = FIRMS.assign(y=FIRMS.y - FIRMS.gain + FIRMS.dose)
    app = await chosen(rows, "dose", **entries)
    assert (await estimated(app))[0] == pytest.approx(1, abs=0.08) and np.polyfit(rows.dose, rows.y, 1)[0] > 2
    assert (app.store.result.fitted.roles.unit, app.store.result.fitted.roles.time) == ("firm", "year")


@driven
async def test_one_repeated_row_hides_neither_a_panel_nor_a_policy():
    rows = FIRMS.assign(other=FIRMS.y - FIRMS.gain + FIRMS.dose)
    app = await chosen(pd.concat([rows, rows.head(1)]))
    assert app.store.seen.settled.design == "policy"
    await app.estimate()
    await app.do(editing.apply_fix, app.store.refusal.fixes[0])
    assert (app.form.design, app.form.repeated_rows) == ("policy", "drop")
    assert (await estimated(app))[0] == pytest.approx(TRUE_EFFECT, abs=0.2)
    await app.set(outcome="other", treatments=["dose"])
    assert structure(app) == UNSTATED and (await estimated(app))[0] == pytest.approx(1, abs=0.08)


@driven
async def test_a_states_policy_on_county_rows_is_clustered_by_state():
    rows = panel(starts=np.repeat([3] * 5 + [5] * 5 + [NEVER] * 10, 5)).rename(columns={"firm": "county"})
    shocks = np.random.default_rng(1).normal(size=(20, 7))[rows.county // 5, rows.year - 2000]
    rows = rows.assign(state=[f"S{each // 5}" for each in rows.county], y=rows.y + shocks)
    app = await chosen(rows)
    by_county = orthofit.DoubleMLDID().fit(rows.y, rows.d, unit=rows.county, time=rows.year)
    assert (await estimated(app))[1] > 1.7 * by_county.se
    await app.do(design.confirm)
    assert structure(app) == ("policy", "county", "year", "state") and not app.store.stale


@pytest.mark.parametrize("never", [0, None])
@driven
async def test_start_dates_become_the_treatment_and_go_with_it(never):
    starts = FIRMS.year.where(FIRMS.d == 1).groupby(FIRMS.firm).transform("min")
    app = await chosen(FIRMS.drop(columns=["d", "gain"]).assign(first=starts.replace(np.nan, never)), "first")
    expected = orthofit.DoubleMLDID().fit(FIRMS.y, FIRMS.d, unit=FIRMS.firm, time=FIRMS.year)
    assert app.store.seen.picture and not app.store.checked.refusal
    assert await estimated(app) == pytest.approx((expected.theta, expected.se))
    await app.do(design.confirm)
    await app.checked()
    assert app.form.treatments[0] in app.store.columns and not app.store.stale
    await app.set(treatments=["dose"])
    assert structure(app) == UNSTATED and not app.store.analysis.preparation.derived


@driven
async def test_a_year_and_a_month_make_one_series():
    rows = series(120).assign(year=2000 + np.arange(120) // 12, month=np.arange(120) % 12 + 1)
    app = await chosen(rows.sample(frac=1, random_state=0), controls=["x"])
    assert app.store.seen.picture.marks[0].y == pytest.approx(rows.y.to_numpy())
    await app.do(design.confirm)
    assert (app.form.design, app.form.time, app.form.time_parts) == ("series", "year", ["month"])
    assert placed(app.store.analysis, "roles") == ["time", "time_parts"]
    assert (await estimated(app))[0] == pytest.approx(0.8, abs=0.2)


def schools():
    """Pupils of one school respond alike, which only a fit can show."""
    rng, school = np.random.default_rng(0), np.repeat(np.arange(40), 15)
    shared, (d, noise, x) = rng.normal(size=(2, 40))[:, school], rng.normal(size=(3, 600))
    d = d + 2 * shared[0]
    rows = pd.DataFrame({"school": [f"s{each}" for each in school], "d": d, "x": x, "y": d + 2 * shared[1] + noise})
    return rows.sample(frac=1, random_state=0)


@driven
async def test_clusters_that_only_the_fit_finds_are_said_and_can_be_refused():
    app = await chosen(schools(), controls=["x"])
    assert not app.store.seen
    clustered = await estimated(app)
    (note,) = app.store.result.answer.adopted
    assert "'school'" in note.message and app.form.cluster == ""
    await app.do(design.answer, note.fixes[0])
    assert app.store.stale and (await estimated(app))[1] < clustered[1] / 2
    await app.undo()
    await app.set(vcov="cluster")
    assert app.form.cluster == "school" and app.state == "done"
    assert app.estimates.se[0] == pytest.approx(run(app.store.analysis, schools()).se)


@driven
async def test_a_question_stops_the_estimate_until_it_is_answered():
    rng = np.random.default_rng(0)
    d, x, noise = rng.integers(2, size=400), rng.normal(size=400), rng.normal(size=400)
    joined = d * rng.integers(2, size=400)
    rows = pd.DataFrame({"y": 2 * joined + x + noise, "d": d, "e": rng.permutation(d), "x": x, "joined": joined})
    app = await chosen(rows, controls=["x", "joined"])
    question = app.store.seen.question
    assert len(question.answers) == 2 and all(fix.follows for fix in question.answers) and not app.store.seen.picture
    await app.estimate()
    assert not app.store.result and app.store.refusal.is_question
    await app.do(design.answer, question.answers[0])
    assert app.form.controls == ["x"] and (await estimated(app))[0] == pytest.approx(1, abs=0.3)
    await app.undo()
    await app.do(design.answer, question.answers[1])
    await app.do(editing.use_preset, editing.DEFAULT_PRESET)
    assert app.form.unaffected == ["joined"] and not (await app.checked()).seen
    await app.set(treatments=["e"])
    await app.set(treatments=["d"])
    assert (await app.checked()).seen.question


@driven
async def test_separate_rows_get_no_proposal_and_a_list_of_what_was_checked():
    app = await fitted()
    assert not (await app.checked()).seen and not app.store.proposed and not app.store.result.answer.adopted
    assert {"a time series", "a treatment given to whole groups"} <= set(app.store.result.checked)


@pytest.mark.parametrize("key", EXAMPLES)
@driven
async def test_an_example_has_nothing_to_confirm(key):
    app = await Driver(f"example={key}").settled()
    assert not (await app.checked()).seen and not app.store.is_asking


@driven
async def test_the_design_is_read_again_for_other_columns_steps_and_files():
    app = await chosen(FIRMS)
    await app.do(design.confirm)
    await app.set(controls=["x"], treatments=["dose"])
    assert structure(app) == UNSTATED and app.form.controls == ["x"]
    assert (await app.checked()).seen.settled.design == "panel"
    await estimated(app)
    await app.submit(preparing.FilterForm, column="year", test="<", value="2001")
    assert app.store.stale and not (await app.checked()).seen and not app.store.proposed
    await app.undo()
    await app.do(design.confirm)
    await app.open("rows.csv", FIRMS.query("year == 2006").to_csv(index=False))
    assert app.form.treatments == ["dose"] and structure(app) == UNSTATED and not (await app.checked()).seen


@driven
async def test_a_lag_can_be_derived_while_the_panel_is_only_proposed():
    app = await chosen(FIRMS, "dose")
    form = await app.submit(preparing.DerivedForm, column="dose", operation="lag", amount="1", title="before")
    await app.checked()
    assert not form.error and "before" in app.store.columns
    await app.set(controls=["before"])
    await estimated(app)
    assert app.store.result.answer.method.startswith("240 ") and app.store.result.fitted.design == "panel"


@driven
async def test_a_question_that_was_tried_and_left_does_not_rule_out_a_design():
    app = await chosen(FIRMS.assign(coin=np.random.default_rng(0).integers(2, size=len(FIRMS))), "coin", model="irm")
    await app.set(treatments=["d"])
    assert (await app.checked()).seen.question
    await app.set(model="plr")
    assert (await estimated(app))[0] == pytest.approx(TRUE_EFFECT, abs=0.2)


@driven
async def test_an_option_of_the_proposed_design_confirms_it():
    app = await chosen(FIRMS)
    await estimated(app)
    await app.set(periods_after="1")
    assert structure(app) == ("policy", "firm", "year", "") and app.state == "done"
    assert app.store.result.made_with["event_study"].periods_after == 1


@driven
async def test_what_was_confirmed_outlasts_a_reload_and_can_still_be_taken_back():
    app = await chosen(FIRMS)
    await app.do(design.confirm)
    await app.do(persistence.keep_data, True)
    app = await app.reloaded()
    assert structure(app) == ("policy", "firm", "year", "")
    await app.set(treatments=["dose"])
    assert structure(app) == UNSTATED


@driven
async def test_everything_that_leaves_the_page_holds_what_was_adopted():
    rows = FIRMS.assign(w=1 + FIRMS.firm % 3, other=FIRMS.y + FIRMS.gain)
    app = await chosen(rows, weights="w", further_outcomes=["other"])
    found = await estimated(app)
    bundle = zipfile.ZipFile(io.BytesIO(await app.downloaded(sharing.download_report, sharing.BUNDLE, False)))
    assert "between 2003 and 2005" in bundle.read("report.html").decode()
    saved = from_json(bundle.read("analysis.json"))
    assert (saved.model, saved.roles.unit) == ("did", "firm") and "unit='firm'" in bundle.read("replay.py").decode()
    await app.do(sharing.copy_link, True)
    await app.do(comparing.keep_run)
    await app.do(editing.start_afresh)
    await app.follow(app.browser.clipboard)
    assert not (await app.checked()).seen and await estimated(app) == pytest.approx(found)
    await app.do(editing.start_afresh)
    await app.do(comparing.reopen_run, app.store.runs[0].key)
    assert app.form.design == "policy" and app.estimates.theta[0] == pytest.approx(found[0])


@driven
async def test_the_stepper_uses_the_design_that_estimate_would():
    app = await chosen(FIRMS, "dose", controls=["x"])
    await app.do(stepper.take_steps, "own")
    unconfirmed = [each.reading for each in learning(app.store).steps]
    await app.do(design.confirm)
    await app.do(stepper.take_steps, "own")
    assert unconfirmed and unconfirmed == [each.reading for each in learning(app.store).steps]


@pytest.mark.parametrize("is_kept", [False, True])
@driven
async def test_an_older_analysis_opens_without_a_question_until_its_treatment_changes(is_kept):
    cases = json.loads(released_format_2.SAVED.read_text(encoding="utf-8"))
    saved = json.loads(cases["a category and a suspected code"])
    app = await Driver().settled()
    if is_kept:
        app.browser.storage["analysis"] = json.dumps(["rows.csv", json.dumps(saved | {"data": None, "record": None})])
        app = await app.reloaded()
    else:
        await app.open("saved.json", json.dumps(saved))
    await app.open("rows.csv", pd.DataFrame(released_format_2.rows()).drop(columns="month").to_csv(index=False))
    assert not (await app.checked()).seen
    assert (await estimated(app))[0] == pytest.approx(saved["record"]["estimates"][0])
    await app.set(treatments=["policy"])
    assert (await app.checked()).seen.settled.design == "policy"


@pytest.mark.parametrize("seed", [0])
@driven
async def test_whatever_is_pressed_a_current_result_is_the_librarys_and_nothing_lingers(seed):
    rng, rows = random.Random(seed), FIRMS.assign(other=FIRMS.dose + FIRMS.y, level=FIRMS.firm % 2)
    app, compared = await chosen(rows), 0

    async def choose_treatment():
        treatment = rng.choice([each for each in ("d", "dose", "level") if [each] != app.form.treatments])
        await app.set(treatments=[treatment])
        assert structure(app) == UNSTATED and app.form.model == "plr" and not app.store.analysis.stated

    async def press():
        if app.store.seen:
            await app.do(design.answer, rng.choice([*answers(app).values()]))

    steps = [
        *(choose_treatment, press, app.estimate, app.estimate, app.redo),
        lambda: app.undo() if len(app.session.history.past) > 4 else app.set(),
        lambda: app.do(design.confirm),
        lambda: app.set(outcome=rng.choice(["y", "other"])),
        lambda: app.set(controls=rng.choice([[], ["x"], ["x", "year"]])),
    ]
    for _ in range(40):
        await rng.choice(steps)()
        await app.checked()
        assert not app.store.problem
        if app.store.result and not app.store.stale:
            expected, compared = run(app.store.analysis, rows), compared + 1
            assert (app.estimates.theta[0], app.estimates.se[0]) == pytest.approx((expected.theta, expected.se))
    assert compared > 5
