"""The Learn section's state, on the real engine without a browser."""

import asyncio
import subprocess
import sys
from urllib.parse import parse_qsl, urlencode

import pytest

from app_driver import Driver, driven, set_up, study_csv
from orthofit.analysis.saving import packed, unpacked
from orthofit.lab import LESSONS, ClusteredDesign, Design, Exercise, Experiment, simulate
from orthofit.lab.further_designs import DESIGNS
from orthofit.render.numbers import readable, typeset
from orthofit_app.learn import data_sets, exercises, running, stepper
from orthofit_app.learn.navigation import set_as_exercise, try_in_lab
from orthofit_app.learn.settings import SLIDERS, Setup, lesson_setup
from orthofit_app.learn.state import USUAL
from orthofit_app.state.navigation import choose_view
from orthofit_app.state.persistence import keep_data
from orthofit_app.state.preparing import set_label

QUICK = "learn=lab&n=100&controls=5&replications=20"


async def enter(app, **entries):
    """What Learn's widgets do."""
    for name, entry in entries.items():
        setattr(app.store.learning.form, name, entry)
        await app.settled()


def truth(app):
    figure = app.store.result.true_effect(app.store.source)
    return figure and (figure.value, figure.detail)


def refusal(app):
    return app.store.learning.refusals[app.store.learning.page].message


def test_the_workbench_starts_without_the_lab():
    code = "import sys, orthofit.cli, orthofit_app.engine, orthofit_app.session; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "orthofit_app.engine.fits" in modules
    assert not {"orthofit.lab", "orthofit_app.learn", "orthofit_app.engine.learn"} & set(modules)


def test_the_labs_controls_and_links_can_express_every_lesson_suggestion_and_design():
    setups = [Setup(Experiment(kind())) for kind in DESIGNS.values()]
    for key, lesson in LESSONS.items():
        setups += [lesson_setup(key), lesson_setup(key).changed(**lesson.suggested)]
    for setup in setups:
        assert Setup().read(setup.parts(Setup())) == setup
        assert all(setup.value(name) in SLIDERS[name] for name in SLIDERS.keys() & setup.options().keys())


@driven
async def test_links_of_release_0_1_0_open_the_same_lessons_and_settings():
    keys = ["confounding", "regularisation", "overfitting", "too-simple", "overlap", "cannot-fix", "heterogeneity"]
    app = await Driver("learn").settled()
    for number, key in enumerate(keys, 1):
        for fragment in (f"lesson={number}", f"lesson={key}"):
            await app.follow("#learn=planted")
            await app.follow(fragment)
            assert (app.store.learning.page, app.store.learning.setup.seed) == (key, 0)
    await app.follow(
        "learn=lab&n=1000&controls=5&confounding=0.6&curvature=0.1&overlap=0.05&heterogeneity=1.5&hidden=0.7"
        "&effect=-0.5&binary=1&methods=ols+dml+ate&learner=forest&treatment_learner=logit&replications=50&seed=999999"
    )
    design = Design(1000, 5, 0.6, 0.1, 0.05, 1.5, 0.7, -0.5, True)
    assert app.store.learning.setup == Setup(Experiment(design, ["ols", "dml", "ate"], "forest", "logit"), 50, 999_999)


@driven
async def test_a_lessons_link_runs_nothing_a_double_press_runs_once_and_the_address_follows_the_seed(monkeypatch):
    monkeypatch.setitem(USUAL, "confounding", Setup(LESSONS["confounding"].experiment, 5))
    app = await Driver("lesson=1").settled()
    state = app.store.learning
    assert app.browser.fragment == "lesson=confounding" and not state.runs
    app.store.act(running.run_page, app.store)
    await app.do(running.run_page)
    assert (running.status(state.run), state.setup.seed) == ("Finished 5 data sets", 0)
    assert state.looks["confounding"][1].title == "Partialling out (data set 1)"
    await app.do(running.run_page)
    assert app.browser.fragment == "lesson=confounding&seed=1"
    table = state.run.picture[1]
    await app.do(try_in_lab)
    assert state.page == "lab" and state.run.arguments == running.arguments_now(app.store)
    await app.back()
    await app.do(try_in_lab, True)
    assert state.setup.design.overlap == 1 and state.run.arguments != running.arguments_now(app.store)
    other = await Driver("lesson=confounding&seed=1").settled()
    await other.do(running.run_page)
    assert other.store.learning.run.picture[1] == table


@driven
async def test_the_labs_settings_live_in_the_address():
    app = await Driver(QUICK).settled()
    state = app.store.learning
    await enter(app, binary=True, treatment_learner="logit", criterion="cv", n_folds="3", level="90", data_set="7")
    await app.do(lambda _: state.change(methods=["dml", "ate"]))
    assert state.setup.experiment.spec.inference.level == 0.9
    assert Setup().read(dict(parse_qsl(app.browser.fragment))) == state.setup
    await enter(app, binary=False)
    assert state.setup.experiment.methods == ("dml",) and state.form.treatment_learner == ""
    await enter(app, design="policy")
    assert state.setup.experiment.methods == ("two_way", "did") and "learner" not in state.setup.options()
    assert (await app.reloaded()).store.learning.setup.arguments[0].design == state.setup.design


@driven
async def test_one_undo_serves_the_lab_and_the_workbench_and_shows_what_it_takes_back():
    app = await set_up()
    await app.follow("#learn=lab")
    state, analysis = app.store.learning, app.store.analysis
    await enter(app, learner="ridge", design="clusters")
    await app.do(choose_view, "analysis")
    await app.undo()
    assert (app.store.view, state.form.design, state.form.learner) == ("learn", "rows", "ridge")
    await app.undo()
    assert (state.setup, app.browser.fragment, app.store.analysis) == (Setup(), "learn=lab", analysis)
    await app.undo()
    assert (app.store.view, app.form.learner) == ("analysis", "auto")
    await app.redo()
    await app.redo()
    assert (app.store.view, state.form.learner, app.store.analysis) == ("learn", "ridge", analysis)


@driven
async def test_a_mistyped_seed_stays_in_view_and_stops_the_run():
    app = await Driver(QUICK).settled()
    state = app.store.learning
    await enter(app, seed="abc", learner="ols")
    await app.do(running.run_page)
    assert state.form.seed == "abc" and "whole number" in state.rejected["seed"][1] == refusal(app) and not state.runs
    await enter(app, seed="3")
    assert not (state.rejected or state.refusals) and state.setup.seed == 3


@pytest.mark.parametrize(
    "fragment",
    [
        {"lesson": "<b>8"},
        *({"learn": "lab", name: "99999999"} for name in ("n", "seed", "replications", "binary", "design", "methods")),
        {"learn": "planted", "learners": "magic"},
        {"learn": "exercise"},
        {"learn": "exercise", "task": packed("question=Why")[:-3]},
        {"learn": "exercise", "task": packed("question=Why&n=1000000")},
    ],
    ids=str,
)
@driven
async def test_a_bad_link_is_refused_and_leaves_a_working_page(fragment):
    app = await Driver(urlencode(fragment)).settled()
    assert (app.state, app.store.view, app.store.learning.chosen) == ("error", "learn", {})
    assert "fault" not in app.store.problem.message and app.store.learning.page != "exercise"


@driven
async def test_the_labs_refusal_stays_there_and_its_remedy_changes_only_the_lab():
    app = await set_up()
    await app.follow("learn=lab&n=100&controls=100&learner=ols")
    state, analysis = app.store.learning, app.store.analysis
    app.store.act(data_sets.look_closer, app.store, "partialling")
    await app.do(choose_view, "analysis")
    assert app.state == "ready" and "lab" in state.refusals
    await app.do(choose_view, "learn")
    await app.do(lambda _: state.change(**state.remedies()["Use the automatic learner"]))
    assert (state.form.learner, state.refusals, app.store.analysis) == ("auto", {}, analysis)


@driven
async def test_a_data_set_opened_in_the_workbench_gives_its_dots_estimate_after_a_reload_too():
    app = await Driver(f"{QUICK}&seed=4").settled()
    await enter(app, data_set="3")
    assert await app.downloaded(data_sets.download) == Design(n=100, controls=5).draw(4, 2).to_csv().encode()
    await app.do(data_sets.open_in_workbench)
    await app.set(level="0.9")
    app = await app.reloaded()
    await app.estimate()
    expected = simulate(Design(n=100, controls=5), "dml", replications=3, seed=4)["dml"].estimates[2]
    assert (app.estimates.theta[0], app.estimates.level) == (pytest.approx(expected), 0.9)
    assert (truth(app)[0], app.store.source.name) == ("1", "simulated-lab-n=100-controls=5-seed=4-set=3.csv")


@driven
async def test_the_truth_beside_an_estimate_is_that_of_its_estimand():
    app = await Driver("lesson=heterogeneity").settled()
    await app.do(data_sets.open_in_workbench)
    for settings, name in (({}, "variance-weighted"), ({"model": "irm"}, "average"), ({"estimand": "att"}, "treated")):
        await app.set(**settings)
        await app.estimate()
        value, detail = truth(app)
        assert name in detail and abs(app.estimates.theta[0] - float(value)) < 2.5 * app.estimates.se[0]
    await app.set(model="quantile")
    await app.estimate()
    assert truth(app) is None


@pytest.mark.parametrize("fragment", ["lesson=too-simple&seed=2", "learn=lab&design=clusters&effect=-0.5&data_set=2"])
@driven
async def test_a_download_is_recognised_when_it_comes_back_unless_it_was_changed(fragment):
    app = await Driver(fragment).settled()
    effect = app.store.learning.setup.design.effect
    await app.do(data_sets.download)
    name, content = app.browser.downloads.pop()
    app = await Driver().settled()
    await app.open(name.replace(".csv", " (1).csv"), content)
    await app.set(outcome="y", treatments=["d"], learner="ols")
    await app.estimate()
    assert truth(app)[0] == typeset(f"{effect:g}") and "simulated" not in app.browser.fragment
    for other in ((name, content + content.splitlines(keepends=True)[-1]), ("simulated-n=7.csv", content)):
        await app.open(*other)
        assert (app.state, app.store.source.world) == ("ready", None)


@driven
async def test_stopping_keeps_the_picture_so_far_and_a_run_shows_itself_elsewhere(monkeypatch):
    monkeypatch.setattr("orthofit_app.engine.learn.PICTURE_INTERVAL", 1e9)  # Only the first picture arrives.
    app = await Driver(QUICK).settled()
    app.client.gate.clear()
    app.store.act(running.run_page, app.store)
    while not ((run := app.store.learning.run) and run.picture):
        await asyncio.sleep(0.001)
    (job,) = app.store.jobs
    assert job.label == ""
    app.store.go("start")
    assert job.label == "Simulating"
    await app.do(running.stop)
    assert running.status(app.store.learning.run).startswith("Stopped after") and not app.store.problem


@pytest.mark.parametrize("data", ["simulated", "training", "own"])
@driven
async def test_the_workbench_gives_the_steppers_number(data):
    app = await set_up()
    await app.set(treatments=["group"], controls=["x1", "x2"])
    await app.estimate()
    await app.set(focus=app.store.result.answer.treatments[1])
    before = app.store.analysis
    await app.follow(f"#learn=stepper&data={data}")
    reading = app.store.learning.steps[-1].reading
    await app.do(stepper.estimate_in_workbench)
    assert f"estimate: {readable(app.estimates.theta[-1])} (" in reading and "gives another number, because" in reading
    assert (app.store.view, app.state) == ("analysis", "done")
    await app.undo()
    assert app.store.analysis == before


@driven
async def test_own_data_are_stepped_through_and_tested_and_a_kept_file_outlasts_a_reload():
    app = await set_up(study_csv())
    await app.do(set_label, "y", "weekly pay")
    await app.do(keep_data, True)
    await app.follow("#learn=stepper")
    await app.do(stepper.take_steps, "own")
    await app.do(stepper.show_step, 2)
    app = await app.reloaded()
    state = app.store.learning
    assert (app.store.view, app.browser.fragment) == ("learn", "learn=stepper&data=own&step=2")
    assert "240 training rows" in state.steps[1].reading and "weekly pay" in repr(state.steps)
    await app.follow("#learn=planted&learners=ols+lasso&truth=ols&replications=20")
    await enter(app, effect="2.5")
    await app.do(running.run_page)
    assert running.status(state.run) == "Finished 20 data sets" and "effect of d on weekly pay" in state.run.reading
    assert all(text in repr(state.run.picture) for text in ("effect is 2.50", "(built the truth)"))
    await app.set(controls=["x1"])
    assert state.run.arguments != running.arguments_now(app.store)
    await app.open("other.csv", study_csv(seed=1))
    assert state.page == "planted" and state.run is None


@driven
async def test_an_analysis_with_an_instrument_is_refused_without_a_picture():
    app = await Driver("example=schooling").settled()
    await app.follow("#learn=planted")
    app = await app.reloaded()
    await app.do(running.run_page)
    assert "instrument" in refusal(app) and not app.store.learning.runs


@driven
async def test_an_exercise_hides_its_truth_until_the_student_commits():
    teacher = await Driver("learn=lab&design=clusters&n=100&effect=2").settled()
    await teacher.do(set_as_exercise)
    await teacher.do(lambda store: store.learning.change(question="A & B = <b>?"))
    teacher = await teacher.reloaded()
    await teacher.do(exercises.copy_handout)
    link, exercise = teacher.browser.clipboard.partition("#")[2], Exercise(ClusteredDesign(100), "A & B = <b>?")
    assert b"effect" not in unpacked(dict(parse_qsl(link))["task"])

    app = await Driver(link).settled()
    await app.do(exercises.download)
    assert "Type a word" in refusal(app)
    await enter(app, word="Heron")
    await app.do(exercises.commit)
    assert "answer first" in refusal(app)
    assert await app.downloaded(exercises.download) == exercise.draw("heron").to_csv(blind=True).encode()
    await enter(app, answer="9")
    assert "answer" not in app.browser.fragment
    await app.do(exercises.open_in_workbench)
    await app.set(learner="ols")
    app = await app.reloaded()
    await app.estimate()
    assert truth(app) is None and "true_effect" not in app.store.columns

    await app.do(choose_view, "learn")
    state = app.store.learning
    await enter(app, answer="0.25")
    await app.do(exercises.commit)
    assert truth(app)[0] == typeset(f"{exercise.truth('heron'):g}") and "exercise" in state.looks
    handed_in = app.browser.fragment
    await enter(app, answer="1", word="crane")
    assert (state.settings.answer, state.settings.is_committed) == (None, False)
    await app.follow(link)
    await enter(app, word="HERON")
    assert app.browser.fragment == handed_in

    marked = (await Driver(handed_in).settled()).store.learning
    assert (marked.settings.word, marked.settings.answer, marked.settings.is_committed) == ("heron", 0.25, True)
