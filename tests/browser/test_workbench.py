"""The workbench when things go wrong, and for people who do not use it with a mouse on a desktop."""

import csv
import io
import zipfile

import pandas as pd
import pytest
from chromium import button, field
from playwright.sync_api import expect

from app_driver import study_csv
from browsing import open_app, wait_for_state
from workbench import after_work, choose_roles, estimate, saved, shown_estimates, upload

HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "=cmd|' /C calc'!A0",
    '"><script>alert(2)</script>',
    r"\input{x} $$a_b$$ & 50%",
    '#panic("x") *b* @c',
    "</title></svg><marquee>g</marquee>",
    "&lt;z&gt;",
]


@pytest.fixture(scope="module")
def shared(new_page, site_url):
    with new_page(permissions=["clipboard-read", "clipboard-write"]) as page:
        yield open_app(page, site_url)


@pytest.fixture
def example(shared):
    """The 401(k) example with a lasso result."""
    button(shared, "Orthofit").click()
    after_work(shared, shared.get_by_role("button", name="Do 401(k) plans raise savings?").click)
    field(shared, "Learner").select_option("lasso")
    estimate(shared)
    return shared


def test_the_example_address_is_ready_and_works_by_keyboard(page, site_url):
    def tab_to(target):
        for _ in range(60):
            page.keyboard.press("Tab")
            if target.evaluate("(element) => element.matches(':focus')"):
                return
        pytest.fail(f"The Tab key never reached {target}")

    open_app(page, f"{site_url}#example=401k")
    assert page.get_attribute("html", "data-state") == "ready"
    assert (field(page, "Outcome").input_value(), page.locator("#answer").count()) == ("nettfa", 0)
    tab_to(field(page, "pira"))
    page.keyboard.press("Space")
    expect(page.get_by_text("5 chosen")).to_be_visible()
    expect(field(page, "pira")).to_be_focused()
    tab_to(button(page, "Estimate"))
    page.keyboard.press("Enter")
    expect(page.locator("#answer")).to_be_focused()
    wait_for_state(page, "done")
    tab_to(button(page, "Download LaTeX"))
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert "5 controls" in download.value.path().read_text()


def test_cheap_changes_apply_at_once_and_others_mark_the_result_stale(example):
    example.get_by_text("Level and standard errors").click()
    field(example, "Confidence level").fill("0.9")
    example.keyboard.press("Enter")
    expect(example.locator("#answer")).to_contain_text("90% interval")
    field(example, "pira").uncheck()
    expect(example.get_by_text("Stale result")).to_be_visible()
    wait_for_state(example, "ready")
    estimate(example)
    expect(example.get_by_text("Stale result")).to_have_count(0)


def test_splits_show_as_they_arrive_and_cancel_keeps_the_last_result(example):
    before = shown_estimates(example)
    field(example, "Learner").select_option("boosting")
    field(example, "Repeats").fill("500")
    button(example, "Estimate").click()
    expect(example.locator("#so-far")).to_contain_text("Provisional")
    expect(example.locator("#so-far")).to_contain_text("Split 2")
    expect(example.get_by_role("progressbar", name="Progress")).to_be_visible()
    button(example, "Cancel").click()
    wait_for_state(example, "ready")
    expect(example.locator("#so-far")).to_be_empty()
    assert shown_estimates(example) == before
    field(example, "Repeats").fill("1")
    estimate(example)
    assert shown_estimates(example) != before


def test_a_bad_file_or_choice_gets_a_message_and_loses_nothing(example, axe):
    upload(example, "empty.csv", b"")
    expect(example.get_by_role("alert")).to_contain_text("empty")
    wait_for_state(example, "error")
    expect(example.locator("#answer")).to_be_visible()
    field(example, "Folds").fill("1")
    button(example, "Estimate").click()
    expect(example.get_by_role("alert")).to_contain_text(["Folds must be"])
    expect(example.get_by_role("alert")).to_have_count(1)
    assert axe(example) == []
    field(example, "Folds").fill("5")
    field(example, "Treatment").select_option("incsq")
    button(example, "Remove 'inc' from the controls").click()
    expect(field(example, "inc")).not_to_be_checked()
    estimate(example)


def test_a_crashed_engine_is_replaced_and_the_data_come_back(example):
    before = shown_estimates(example)
    (engine,) = (worker for worker in example.workers if worker.evaluate("name") == "engine")
    engine.evaluate("setTimeout(() => postMessage({died: 'A staged crash'}), 100)")
    expect(example.get_by_text("The calculation was restarted")).to_be_visible()
    example.problems[:] = [text for text in example.problems if "A staged crash" not in text]
    wait_for_state(example, "ready")
    estimate(example)
    assert shown_estimates(example) == before


def test_a_workbook_opens_with_a_choice_of_sheet(shared):
    with pd.ExcelWriter(workbook := io.BytesIO()) as writer:
        for name, rows in (("Pilot", 40), ("Main", 200)):
            pd.read_csv(io.StringIO(study_csv(rows))).to_excel(writer, sheet_name=name, index=False)
    after_work(shared, lambda: upload(shared, "study.xlsx", workbook.getvalue()))
    field(shared, "Sheet").select_option("Main")
    expect(shared.get_by_text("200 rows")).to_be_visible()


def test_names_and_values_stay_text_in_the_page_and_its_downloads(shared):
    def intruders():
        return shared.locator("#app").locator("img, script, marquee, mjx-container").count()

    content = study_csv(names=HOSTILE).replace("north", "<marquee>n").replace("south", "@SUM(A1)")
    after_work(shared, lambda: upload(shared, "<img src=x>.csv", content))
    choose_roles(shared, *HOSTILE[:2], HOSTILE[2:])
    field(shared, "Learner").select_option("ridge")
    estimate(shared)
    expect(shared.locator(".headline")).to_contain_text(HOSTILE[0])
    shown_estimates(shared)
    sheets, pages = [saved(shared, "Download CSV")], [saved(shared, "SVG"), saved(shared, "Download Word")]
    assert saved(shared, "PNG").startswith(b"\x89PNG")
    button(shared, "Copy LaTeX").first.click()
    expect(shared.locator("#toast")).to_contain_text("Copied")
    assert shared.evaluate("navigator.clipboard.readText()") == saved(shared, "Download LaTeX").decode()
    assert intruders() == 0
    button(shared, "Who is affected most").click()
    field(shared, "Subgroups by").select_option(HOSTILE[5])
    expect(shared.locator("#card-subgroups")).to_contain_text("<marquee>n")
    shared.get_by_text("Copy or download").click()
    sheets.append(saved(shared, "Download CSV"))
    assert intruders() == 0
    button(shared, "Report and replay").click()
    sheets.append(saved(shared, "Download the rows"))
    pages.append(zipfile.ZipFile(io.BytesIO(saved(shared, "Download the report"))).read("report.html"))
    button(shared, "Data").click()
    expect(shared.locator("#card-preview")).to_contain_text(HOSTILE[2])
    assert intruders() == 0
    assert not [tag for tag in (b"<img", b"<script", b"<marquee") for each in pages if tag in each]
    cells = [cell for sheet in sheets for row in csv.reader(io.StringIO(sheet.decode())) for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]


@pytest.mark.parametrize(("theme", "width"), [("dark", 360), ("light", 1280)])
def test_every_view_is_accessible_and_fits_the_screen(example, axe, theme, width):
    def check():
        example.evaluate("new Promise((done) => setTimeout(done, 300))")
        example.wait_for_selector("html:not([data-state=busy])")
        for summary in example.locator("details.group:not([open]) > summary").element_handles():
            summary.click()
        assert axe(example) == []
        assert example.evaluate("document.documentElement.scrollWidth") <= width

    example.set_viewport_size({"width": width, "height": 800})
    field(example, "Theme").select_option(theme)
    button(example, "Keep for comparison").click()
    chart = example.locator("figure").first.get_by_role("img")
    assert chart.bounding_box()["width"] > 0.8 * float(chart.get_attribute("viewBox").split()[2])
    for name in (
        "Result",
        "Diagnostics",
        "Who is affected most",
        "Sensitivity",
        "Report and replay",
        "Data",
        "Examples",
    ):
        button(example, name).click()
        check()
    example.get_by_role("button", name="Compare (").click()
    check()
