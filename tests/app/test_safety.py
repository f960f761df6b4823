"""Undo, Back, kept runs and downloads: nothing is lost, and nothing describes another run."""

import io
import json
import zipfile

import pytest

from app_driver import Browser, Driver, driven, fitted, set_up, study_csv, study_frame
from orthofit.analysis import from_json, run
from orthofit.data.reading import read_table
from orthofit.learners.catalogue import CATALOGUE
from orthofit.render.table import shown
from orthofit_app.state import comparing, sharing
from orthofit_app.state.differences import comparison
from orthofit_app.state.navigation import choose_view
from orthofit_app.state.preparing import FilterForm, leave_out, set_label, set_type


def compared(app):
    return {row[0]: [shown(cell) for cell in row[1:]] for row in comparison(app.store.runs).tables[0].rows}


async def keep(app, **entries):
    await app.set(**entries)
    await app.estimate()
    await app.do(comparing.keep_run)


@driven
async def test_every_change_can_be_undone_and_redone_with_its_result():
    def seen():
        return app.store.source, app.store.analysis, app.store.data.n_rows

    app = await fitted()
    theta, stages = app.estimates.theta[0], [seen()]
    for step in (
        lambda: app.set(seed="7"),
        lambda: app.set(last_row="201"),
        lambda: app.do(leave_out, 5),
        lambda: app.follow("#example=training"),
        lambda: app.open("other.csv", study_csv(rows=120)),
    ):
        await step()
        stages.append(seen())
    for stage in stages[-2::-1]:
        await app.undo()
        assert seen() == stage
    assert (app.state, app.estimates.theta[0]) == ("done", theta)
    await app.tab("Diagnostics")
    assert (app.state, app.store.result.parts["influence"].title) == ("done", "Influential rows")
    for stage in stages[1:]:
        await app.redo()
        assert seen() == stage


@driven
async def test_back_and_forward_move_between_views_and_change_no_setting():
    app = await Driver("example=training").settled()
    await app.do(choose_view, "data")
    await app.set(n_folds="3")
    await app.do(choose_view, "learn")
    await app.follow("#lesson=2")
    for steps, view in ((1, "learn"), (1, "data"), (1, "analysis"), (-1, "data"), (-2, "learn")):
        await app.back(steps)
        assert (app.store.view, app.form.n_folds) == (view, "3")
    assert (app.store.learning.page, len(app.browser.entries)) == ("regularisation", 4)


@driven
async def test_the_table_of_runs_shows_what_differs_and_no_more_after_a_reload_too():
    app = await set_up()
    await keep(app)
    usual = set(compared(app))
    await app.do(comparing.keep_run)
    await app.do(set_label, "d", "Offer")
    await keep(app, seed="7")
    await keep(app, controls=["x1", "x2", "z"])
    await app.submit(FilterForm, column="x1", test="<", value="2")
    await keep(app, model="irm", clip="0.05")
    rows = compared(app)
    assert {title: cells for title, cells in rows.items() if title not in usual | {"Offer", "Warnings"}} == {
        "Controls beyond the 2 shared": ["x3", "x3", "z", "z"],
        "Model": ["Partially linear"] * 3 + ["Interactive (ATE, ATT)"],
        "Clip propensities at": ["–", "–", "–", "0.05"],
        "Seed": ["42", "7", "7", "7"],
        "Filters": ["–", "–", "–", "Rows are kept where 'x1' is below 2."],
    }
    assert all(rows["Offer"]) and "d" not in rows
    assert compared(await app.reloaded()) == rows


@driven
async def test_a_kept_run_holds_findings_but_no_rows_and_reopens_to_its_number():
    frame = study_frame(rows=2000)
    app = await set_up(frame.assign(x2=frame.x2.mask(frame.index % 3 == 0)).to_csv(index=False))
    await keep(app, vcov="hc1")
    theta, (kept,) = app.estimates.theta[0], app.store.runs
    assert kept.warnings and len(app.browser.storage["runs"]) < 6000
    await app.set(controls=["x1"], seed="1")
    await app.do(comparing.reopen_run, kept.key)
    assert (app.state, app.estimates.theta[0]) == ("done", theta)
    content, app = app.browser.files[0][1], await app.reloaded()
    assert app.store.runs[0].warnings == kept.warnings
    await app.do(comparing.reopen_run, kept.key)
    await app.open("renamed.csv", content)
    await app.estimate()
    assert app.estimates.theta[0] == theta


@driven
async def test_each_learners_run_has_settings_that_give_it_again(monkeypatch):
    monkeypatch.setattr("orthofit.analysis.comparing.CATALOGUE", {key: CATALOGUE[key] for key in ("ols", "lasso")})
    app = await set_up()
    await keep(app, n_repeats="2")
    await app.do(comparing.rename_run, app.store.runs[0].key, "Baseline")
    await app.do(comparing.run_every_learner)
    assert [each.name for each in app.store.runs] == ["Baseline", "Lasso"]
    lasso = app.store.runs[1]
    assert run(lasso.analysis, read_table(study_csv().encode(), "a.csv")).theta == lasso.effects[0].theta
    await app.do(comparing.remove_runs, lasso.key)
    assert [each.name for each in (await app.reloaded()).store.runs] == ["Baseline"]


@driven
async def test_runs_of_another_tab_or_version_are_left_alone_and_full_storage_is_reported():
    other = await set_up()
    await keep(other)
    app = await set_up()
    app.browser.storage["runs"] = json.dumps([*json.loads(other.browser.storage["runs"]), {"from": "the future"}])
    await keep(app, seed="1")
    assert len(app.store.runs) == 2 and "the future" in app.browser.storage["runs"]
    app.browser.is_full = True
    await keep(app, seed="2")
    assert len(app.store.runs) == 3 and "would not store" in app.store.problem.message


@driven
async def test_every_download_beside_a_stale_result_describes_that_result():
    app = await fitted()
    theta, table = app.estimates.theta[0], read_table(study_csv().encode(), "study.csv")
    await app.set(controls=["x1"], level="0.9")
    await app.do(set_type, "z", "category")
    bundle = zipfile.ZipFile(io.BytesIO(await app.downloaded(sharing.download_report, sharing.BUNDLE, False)))
    assert sorted(bundle.namelist()) == ["analysis.json", "replay.py", "report.html", "report.tex", "report.typ"]
    assert bundle.read("analysis.json").decode() == await app.downloaded(sharing.save_analysis, True)
    assert bundle.read("replay.py").decode() == await app.downloaded(sharing.download_script)
    replayed = run(from_json(bundle.read("analysis.json")), table)
    assert (replayed.theta, replayed.ci_level, replayed.replay.reproduced) == (theta, 0.9, True)
    assert f"{theta:.4f}" in bundle.read("report.tex").decode()
    assert bundle.read("report.html").count(b"<circle") < 100
    assert (await app.downloaded(sharing.download_report, "html", True)).count("<circle") > 250


@driven
async def test_the_rows_are_given_even_where_effects_row_by_row_are_refused():
    app = await set_up()
    await app.set(treatments=["d", "z"], row_effects=True)
    await app.estimate()
    assert len((await app.downloaded(sharing.download_rows)).splitlines()) == 301


@pytest.mark.parametrize("address", ["https://example.org/a/", "file:///home/me/secret%20project/orthofit.html"])
@driven
async def test_a_link_names_no_local_folder(address):
    app = await Driver(browser=Browser("example=training", address)).settled()
    await app.do(sharing.copy_link, False)
    assert app.browser.clipboard == ("orthofit.html" if "file:" in address else address) + "#example=training"
