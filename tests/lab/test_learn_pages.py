"""The Learn section's state, on the real engine without a browser."""

import asyncio
import subprocess
import sys
from urllib.parse import urlencode

import pytest
from orthofit_app.learn.links import Setup

from app_driver import Driver, driven, set_up, study_csv
from orthofit.lab import LESSONS, Design, simulate
from orthofit_app.learn import data_sets, links, running, stepper
from orthofit_app.learn.navigation import try_in_lab
from orthofit_app.learn.state import Planting
from orthofit_app.state.navigation import choose_view
from orthofit_app.state.preparing import set_label

QUICK = "learn=lab&n=100&controls=5&replications=20"


def test_the_workbench_starts_without_the_lab():
    code = "import sys, orthofit.cli, orthofit_app.engine, orthofit_app.state.session; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "orthofit_app.engine.fits" in modules
    assert not {"orthofit.lab", "orthofit_app.learn", "orthofit_app.engine.learn"} & set(modules)


@pytest.mark.parametrize("key", LESSONS)
def test_the_labs_controls_and_links_can_express_every_lesson(key):
    setup = Setup(LESSONS[key].experiment, LESSONS[key].replications)
    assert links.changed(Setup(), links.written(setup)) == setup


@driven
async def test_a_lessons_link_runs_nothing_and_a_double_press_runs_it_once():
    app = await Driver("lesson=1").settled()
    state = app.store.learning
    assert app.browser.fragment == "lesson=confounding" and not state.runs
    app.store.act(running.run_page, app.store)
    await app.do(running.run_page)
    assert (running.status(state.run), state.setup.seed) == ("Finished 200 data sets", 0)
    assert state.looks["confounding"][1].title == "Partialling out (data set 1)"
    await app.do(try_in_lab)
    assert state.page == "lab" and state.run.arguments == running.arguments_now(app.store)


@driven
async def test_the_labs_settings_live_in_the_address():
    app = await Driver(QUICK).settled()
    changes = {"binary": "1", "methods": "dml ate", "treatment_learner": "logit"}
    lab = app.store.learning.lab = links.changed(app.store.learning.lab, changes)
    await app.settled()
    assert (await app.reloaded()).store.learning.lab == lab != Setup()
    experiment = links.changed(lab, {"binary": "0"}).experiment
    assert "ate" not in experiment.methods and experiment.treatment_learner is None


@pytest.mark.parametrize(
    "fragment", [{"lesson": "<b>8"}, *({"learn": "lab", name: "99999999"} for name in ("n", "seed", "replications"))]
)
@driven
async def test_a_bad_link_is_refused_and_leaves_a_working_page(fragment):
    app = await Driver(urlencode(fragment)).settled()
    assert (app.state, app.store.view, app.store.learning.lab) == ("error", "learn", Setup())


@driven
async def test_the_labs_refusal_neither_offers_to_change_the_workbench_nor_follows_there():
    app = await Driver("learn=lab&n=100&controls=100&learner=ols").settled()
    await app.do(data_sets.take_look, "lab", app.store.learning.lab, LESSONS["confounding"].closer_look)
    assert app.store.problem.fixes == ()
    await app.do(choose_view, "start")
    assert app.state == "ready"


@driven
async def test_a_data_set_opened_in_the_workbench_gives_its_dots_estimate():
    app = await Driver(f"{QUICK}&seed=4").settled()
    await app.do(data_sets.choose_data_set, "3")
    assert await app.downloaded(data_sets.download) == Design(n=100, controls=5).draw(4, 2).to_csv().encode()
    await app.do(data_sets.open_in_workbench)
    await app.estimate()
    expected = simulate(Design(n=100, controls=5), "dml", replications=3, seed=4)["dml"].estimates[2]
    assert app.estimates.theta[0] == pytest.approx(expected)
    assert (app.store.source.truth, app.store.source.name) == (1, "simulated-lab-seed-4-set-3.csv")


@driven
async def test_stopping_keeps_the_picture_so_far(monkeypatch):
    monkeypatch.setattr("orthofit_app.engine.learn.PICTURE_INTERVAL", 1e9)  # Only the first picture arrives.
    app = await Driver(QUICK).settled()
    app.client.gate.clear()
    app.store.act(running.run_page, app.store)
    while not ((run := app.store.learning.run) and run.picture):
        await asyncio.sleep(0.001)
    await app.do(running.stop)
    assert running.status(app.store.learning.run).startswith("Stopped after") and not app.store.problem


@driven
async def test_own_data_are_stepped_through_and_tested():
    app = await set_up(study_csv())
    await app.do(set_label, "y", "weekly pay")
    await app.do(choose_view, "learn")
    await app.do(stepper.take_steps, "own")
    state = app.store.learning
    assert "240 training rows" in state.steps[1].reading and "weekly pay" in repr(state.steps)
    await app.follow("#learn=planted")
    state.planting = Planting(2.5, ("ols", "lasso"), "ols", 20)
    await app.do(running.run_page)
    assert running.status(state.run) == "Finished 20 data sets"
    assert all(text in repr(state.run.picture) for text in ("effect is 2.50", "(built the truth)"))
    await app.set(controls=["x1"])
    assert state.run.arguments != running.arguments_now(app.store)


@driven
async def test_an_analysis_with_an_instrument_is_refused_without_a_picture():
    app = await Driver("example=schooling").settled()
    await app.follow("#learn=planted")
    await app.do(running.run_page)
    assert "instrument" in app.store.problem.message and not app.store.learning.runs
