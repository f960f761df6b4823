"""The Learn section in Chromium. The tests share one page, and each goes on from where the last one ended."""

import re

import pytest
from chromium import button, field
from playwright.sync_api import expect

from browsing import downloaded, open_app, wait_for_state
from firefox import until
from orthofit.lab import LESSONS, Design, Exercise
from orthofit.render.numbers import typeset
from orthofit.render.table import shown
from workbench import after_work, choose_roles, estimate, follow, opened, text, unfold


@pytest.fixture(scope="module")
def learn(new_page, site_url):
    with new_page(viewport={"width": 1280, "height": 720}) as page:
        yield open_app(page, f"{site_url}#learn")


def visit(page, fragment, heading):
    follow(page, fragment)
    page.get_by_role("heading", name=heading, level=1).wait_for()


def press(page, name):
    button(page, name).press("Enter")


def status(page, text):
    return page.locator(".status:visible", has_text=text)


def stat(page, name):
    return page.locator(".stat:visible", has=page.locator("dt", has_text=name)).locator("dd").first


def test_a_lesson_by_keyboard_gives_the_librarys_numbers_and_then_its_answer(learn):
    learn.get_by_role("link", name="Staggered adoption").press("Enter")
    learn.get_by_label("Around 1").press("Space")
    assert learn.url.endswith("#lesson=staggered") and not learn.locator(".explanation").is_visible()
    press(learn, "Run the simulation")
    expected = LESSONS["staggered"].experiment.run().table()
    status(learn, "Finished 200").wait_for()
    cells = [typeset(shown(cell)) for row in expected.rows for cell in row[1:]]
    assert learn.locator(".stage:visible td").all_inner_texts() == cells
    assert learn.locator(".stage:visible circle").count() >= 400
    expect(learn.locator(".explanation")).to_contain_text("The answerBelow 0You predicted: Around 1.")
    wait_for_state(learn, "ready")


def test_a_lessons_data_have_their_truth_in_the_workbench_and_as_a_download(learn):
    name, content = downloaded(learn, lambda: press(learn, "Download the data (CSV)"))
    assert name == "simulated-staggered-seed=0-set=1.csv" and content.count(b"\n") == 1201
    after_work(learn, lambda: press(learn, "Open in the workbench"))
    estimate(learn)
    expect(stat(learn, "True effect")).to_have_text("1")
    expect(text(learn, "the average effect on the treated").first).to_be_visible()
    address = learn.url.partition("#")[2]
    opened(learn, "simulated-staggered-seed=0-set=1 (1).csv", content)
    assert "simulated" not in learn.url
    choose_roles(learn, "y", "d")
    estimate(learn)
    expect(stat(learn, "True effect")).to_have_text("1")
    after_work(learn, lambda: follow(learn, address))
    expect(learn.locator(".side strong").first).to_have_text(name)
    expect(field(learn, "What kind of data is this?")).to_have_value(re.compile("policy"))
    estimate(learn)


def test_the_lab_builds_its_picture_answers_while_running_and_keeps_it_when_stopped(learn):
    visit(learn, "learn=lab&replications=1000", "Simulation lab")
    for part in (field(learn, "DML, bad control added"), button(learn, "Run the simulation")):
        expect(part).to_be_in_viewport(ratio=1)
    press(learn, "Run the simulation")
    status(learn, re.compile(r"^\d\d+ of")).wait_for()
    learn.get_by_role("slider", name="Sample size").press("ArrowRight")
    status(learn, "settings have changed").wait_for()
    assert "n=750" in learn.url
    press(learn, "Undo")
    status(learn, re.compile(r"^\d\d+ of")).wait_for()
    learn.get_by_role("link", name="Lessons").click()
    learn.locator(".working", has_text="Simulating").wait_for()
    learn.go_back()
    press(learn, "Stop")
    done = int(status(learn, "Stopped after").inner_text().split()[2])
    assert 10 <= done < 1000 and f"in {done} data sets" in learn.locator(".stage:visible caption").inner_text()
    wait_for_state(learn, "done")


def test_the_labs_errors_stay_in_view_and_their_remedy_leaves_the_workbench_alone(learn):
    visit(learn, "learn=lab&n=100&controls=100&learner=ols", "Simulation lab")
    press(learn, "Partialling out")
    press(learn, "Use the automatic learner")
    expect(field(learn, "Learner")).to_have_value("Automatic")
    unfold(learn, "Method and seed")
    field(learn, "Seed").fill("abc")
    field(learn, "Learner").focus()
    field(learn, "Learner").select_option("Ridge")
    press(learn, "Run the simulation")
    expect(learn.locator(".invalid:visible")).to_contain_text("must be a whole number")
    expect(learn.locator(".refusal:visible")).to_contain_text("must be a whole number")
    press(learn, "Analysis")
    expect(field(learn.locator(".side"), "Learner")).to_have_value("Lasso")
    expect(learn.get_by_role("alert").filter(visible=True)).to_have_count(0)
    expect(learn.locator(".answer:visible")).not_to_have_class(re.compile("stale"))


def test_the_stepper_walks_through_the_folds_and_the_workbench_gives_its_number(learn):
    visit(learn, "learn=stepper&data=401k", "Step through")
    learn.locator(".narration", has_text="9,275 rows").wait_for()
    learn.get_by_role("button", name="Next").focus()
    for fold in range(1, 6):
        learn.keyboard.press("Enter")
        learn.get_by_role("heading", name=f"Hold out fold {fold}").wait_for()
        expect(learn.locator(".side-by-side svg")).to_have_count(3)
    slope = learn.locator(".narration").inner_text().split()[-1].rstrip(".")
    learn.keyboard.press("Enter")
    expect(learn.locator(".narration")).to_contain_text(re.compile(f"is the estimate: {slope} .*The default analysis"))
    press(learn, "Get this number in the workbench")
    expect(stat(learn, "Double ML")).to_have_text(slope)


def test_an_exercise_keeps_its_question_as_text_and_its_truth_until_the_answer(learn):
    question = "<img src=x onerror=alert(1)> **Why?** $$x$$"
    visit(learn, "learn=teach&n=50&controls=3", "Set an exercise")
    field(learn, "Your question").fill(question)
    button(learn, "Try it as a student").click()
    expect(learn.locator(".task")).to_have_text(question)
    link = learn.url
    learn.go_back()
    expect(field(learn, "The students' link")).to_have_value(link)
    learn.go_forward()
    field(learn, "Your word").fill("Heron")
    after_work(learn, button(learn, "Open in the workbench").click)
    field(learn.locator(".side"), "Learner").select_option("Least squares")
    estimate(learn)
    expect(stat(learn, "Double ML")).to_be_visible()
    expect(stat(learn, "True effect")).to_have_count(0)
    press(learn, "Learn")
    field(learn, "Your answer").fill("0.5")
    button(learn, "Commit and see the truth").click()
    truth = f"{Exercise(Design(50, 3), question).truth('heron'):g}"
    expect(stat(learn, "The truth")).to_have_text(typeset(truth))
    assert learn.url.endswith("&word=heron&answer=0.5")
    learn.get_by_role("heading", name="What the data could have told you").wait_for()
    press(learn, "Analysis")
    expect(stat(learn, "True effect")).to_have_text(typeset(truth))


def test_the_planted_test_says_what_it_tested_in_the_workbenchs_data(learn):
    field(learn, "x1").check()
    visit(learn, "learn=planted&learners=ols&truth=ols&replications=20", "Test it on my data")
    press(learn, "Run the test")
    status(learn, "Finished 20").wait_for()
    expect(learn.locator(".conclusion")).to_contain_text(re.compile("effect of d on y, in 50 rows.*covered"))


def test_the_plot_is_wide_on_a_small_projector(learn):
    learn.set_viewport_size({"width": 1024, "height": 768})
    visit(learn, "lesson=staggered", "Staggered adoption")
    floor = "svg => Math.max(...[...svg.querySelectorAll('path')].map((each) => each.getBoundingClientRect().width))"
    until(lambda: learn.locator(".stage:visible .plot svg").evaluate(floor) > 350, "a wide plot")


def test_every_page_fits_a_phone_and_is_accessible_in_the_dark(learn, axe):
    learn.set_viewport_size({"width": 360, "height": 740})
    learn.emulate_media(color_scheme="dark")
    headings = {
        "learn": "See why",
        "lesson=2": "Regularisation",
        "learn=stepper": "Step through",
        "learn=lab": "Simulation lab",
        "learn=planted": "Test it on my data",
        "learn=teach": "Set an exercise",
        "learn=exercise": "Exercise",
    }
    for fragment, heading in headings.items():
        visit(learn, fragment, heading)
        assert learn.evaluate("document.documentElement.scrollWidth") <= 360, fragment
        assert axe(learn) == [], fragment
