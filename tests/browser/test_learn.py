"""The Learn section in Chromium. The tests share one page, and each goes to its own address."""

import re

import pytest
from playwright.sync_api import expect

from browsing import downloaded, open_app, wait_for_state
from orthofit.lab import LESSONS
from orthofit.render.numbers import typeset
from orthofit.render.table import shown


@pytest.fixture(scope="module")
def learn(new_page, site_url):
    with new_page() as page:
        yield open_app(page, f"{site_url}#learn")


def visit(page, fragment, heading):
    page.evaluate("fragment => { location.hash = fragment }", fragment)
    page.get_by_role("heading", name=heading, level=1).wait_for()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


def status(page, text):
    return page.locator(".status:visible", has_text=text)


def test_a_lesson_by_keyboard_gives_the_librarys_numbers_and_then_its_answer(learn):
    learn.get_by_role("link", name="Regularisation bias").press("Enter")
    learn.get_by_label("Less than half the time").press("Space")
    assert learn.url.endswith("#lesson=regularisation") and not learn.locator(".explanation").is_visible()
    press(learn, "Run the simulation")
    status(learn, "Finished 200").wait_for()
    expected = LESSONS["regularisation"].experiment.run().table()
    cells = [typeset(shown(cell)) for row in expected.rows for cell in row[1:]]
    assert learn.locator(".stage:visible td").all_inner_texts() == cells
    assert learn.locator(".stage:visible circle").count() >= 800
    learn.locator(".explanation", has_text="You were right").wait_for()
    name, content = downloaded(learn, lambda: press(learn, "Download the data (CSV)"))
    assert name == "simulated-regularisation-seed-0-set-1.csv" and content.count(b"\n") == 501


def test_the_lab_builds_its_picture_answers_while_running_and_keeps_it_when_stopped(learn):
    visit(learn, "learn=lab&replications=1000", "Simulation lab")
    press(learn, "Run the simulation")
    status(learn, re.compile(r"^\d\d+ of")).wait_for()
    learn.get_by_role("slider", name="Sample size").press("ArrowRight")
    status(learn, "settings have changed").wait_for()
    learn.get_by_role("slider", name="Sample size").press("ArrowLeft")
    press(learn, "Stop")
    done = int(status(learn, "Stopped after").inner_text().split()[2])
    assert 10 <= done < 1000 and f"in {done} data sets" in learn.locator(".stage:visible caption").inner_text()
    wait_for_state(learn, "ready")
    learn.go_back()
    learn.get_by_role("heading", name="Regularisation bias", level=1).wait_for()


def test_the_stepper_walks_through_the_folds_of_an_example(learn):
    visit(learn, "learn=stepper", "Step through")
    learn.get_by_label("Data", exact=True).select_option("401(k) plans")
    learn.locator(".narration", has_text="9,275 rows").wait_for()
    learn.get_by_role("button", name="Next").focus()
    for fold in range(1, 6):
        learn.keyboard.press("Enter")
        learn.get_by_role("heading", name=f"Hold out fold {fold}").wait_for()
        expect(learn.locator(".side-by-side svg")).to_have_count(3)
    slope = learn.locator(".narration").inner_text().split()[-1].rstrip(".")
    learn.keyboard.press("Enter")
    learn.locator(".narration", has_text=f"is the estimate: {slope} ").wait_for()


def test_every_page_fits_a_phone_and_is_accessible_in_the_dark(learn, axe):
    learn.set_viewport_size({"width": 360, "height": 740})
    learn.emulate_media(color_scheme="dark")
    headings = {
        "learn": "See why",
        "lesson=2": "Regularisation",
        "learn=stepper": "Step through",
        "learn=lab": "Simulation lab",
        "learn=planted": "Test it on my data",
    }
    for fragment, heading in headings.items():
        visit(learn, fragment, heading)
        assert learn.evaluate("document.documentElement.scrollWidth") <= 360, fragment
        assert axe(learn) == [], fragment
