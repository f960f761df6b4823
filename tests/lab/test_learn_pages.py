"""The Learn section's state and HTML, on the real engine without a browser."""

import asyncio
import subprocess
import sys
from urllib.parse import urlencode

import pytest

from app_driver import Driver, driven, set_up, study_csv
from orthofit.lab import LESSONS, Design, simulate
from orthofit_app.learn import links
from orthofit_app.learn.pages import page
from orthofit_app.learn.state import Setup, learning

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
async def test_a_lessons_link_shows_its_question_and_keeps_the_answer_until_after_the_run():
    app = await Driver("lesson=1").settled()
    lesson = LESSONS["confounding"]
    assert app.page.fragment() == "lesson=confounding" and not learning(app.store).runs
    assert lesson.question in page(app.store) and "Answer" not in page(app.store)
    await app.act("learn.predict", 0, "on")
    await app.act("learn.run-lesson")
    assert all(text in page(app.store) for text in ("Not quite", "Finished 200", "Partialling out (data set 1)"))
    await app.act("learn.preset", "confounding")
    assert "Finished 200" in page(app.store)
    await app.act("learn.slide", "overlap", "10")
    assert "settings have changed" in page(app.store) and learning(app.store).lab.experiment.design.overlap == 1


@driven
async def test_a_copied_link_brings_back_the_labs_settings():
    app = await Driver(QUICK).settled()
    await app.act("learn.set", "binary", True)
    await app.act("learn.method", "ate", True)
    await app.act("learn.set", "treatment_learner", "logit")
    await app.act("learn.link")
    again = await Driver(app.page.clipboard.partition("#")[2]).settled()
    assert learning(again.store).lab == learning(app.store).lab != Setup()
    await again.act("learn.set", "binary", False)
    experiment = learning(again.store).lab.experiment
    assert "ate" not in experiment.methods and experiment.treatment_learner is None


@pytest.mark.parametrize(
    "fragment", [{"lesson": "<b>8"}, *({"learn": "lab", name: "99999999"} for name in ("n", "seed", "replications"))]
)
@driven
async def test_a_bad_link_is_refused_and_leaves_a_working_page(fragment):
    app = await Driver(urlencode(fragment)).settled()
    assert app.page.state == "error" and "Regularisation bias" in page(app.store)


@driven
async def test_a_data_set_opened_in_the_workbench_gives_its_dots_estimate():
    app = await Driver(f"{QUICK}&seed=4").settled()
    await app.act("learn.data-set", "", "3")
    assert await app.downloaded("learn.csv") == Design(n=100, controls=5).draw(4, 2).to_csv().encode()
    await app.act("learn.open")
    await app.act("estimate")
    expected = simulate(Design(n=100, controls=5), "dml", replications=3, seed=4)["dml"].estimates[2]
    assert app.store.result.answer.run.estimates.theta[0] == pytest.approx(expected)
    assert app.store.source.truth == 1


@driven
async def test_stopping_keeps_the_picture_so_far(monkeypatch):
    monkeypatch.setattr("orthofit_app.engine.learn.PICTURE_INTERVAL", 1e9)  # Only the first picture arrives.
    app = await Driver(QUICK).settled()
    app.client.gate.clear()
    running = asyncio.ensure_future(app.send("learn.run-lab"))
    while "<svg" not in page(app.store):
        await asyncio.sleep(0.001)
    await app.act("learn.stop")
    await running
    assert "Stopped after" in page(app.store) and "<svg" in page(app.store) and not app.store.problem


@driven
async def test_own_data_are_stepped_through_and_tested_with_their_names_kept_as_text():
    app = await set_up(study_csv())
    await app.act("label", "y", "<i>pay</i>")
    await app.act("view", "learn")
    await app.act("learn.go", "stepper")
    await app.act("learn.stepping", "", "own")
    await app.act("learn.turn", 1)
    assert "240 training rows" in page(app.store)
    assert "&lt;i&gt;pay" in page(app.store) and "<i>" not in page(app.store)
    await app.act("learn.go", "planted")
    for alias in ("auto", "boosting"):
        await app.act("learn.test", alias, False)
    for name, text in (("truth", "ols"), ("effect", "2.5"), ("replications", "20")):
        await app.act("learn.plant", name, text)
    await app.act("learn.run-planted")
    assert all(text in page(app.store) for text in ("Finished 20", "effect is 2.50", "(built the truth)"))
    await app.act("control", "x3", False)
    assert "settings have changed" in page(app.store)


@driven
async def test_an_analysis_with_an_instrument_is_refused_without_a_picture():
    app = await Driver("example=schooling").settled()
    await app.act("view", "learn")
    await app.act("learn.go", "planted")
    await app.act("learn.run-planted")
    assert "instrument" in app.store.problem.message and "Stopped" not in page(app.store)
