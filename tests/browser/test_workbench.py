"""The workbench when things go wrong, and for people who do not use it with a mouse on a desktop. All on one page."""

import csv
import io
import json
import re
import zipfile

import numpy as np
import pytest
from chromium import button, field
from playwright.sync_api import expect

import orthofit
from app_driver import coded_frame, study_csv, study_frame, workbook_of
from browsing import open_app, wait_for_state
from orthofit.analysis import Analysis, Roles, to_json
from panels import NEVER, panel
from workbench import (
    after_work,
    ask,
    choose_roles,
    estimate,
    follow,
    opened,
    paste,
    saved,
    shown_estimates,
    text,
    unfold,
    upload,
)

FRAME = study_frame()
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
def page(new_page, site_url):
    with new_page(permissions=["clipboard-read", "clipboard-write"]) as page:
        yield open_app(page, site_url)


@pytest.fixture
def fitted(page, request):
    """A file of the test's own, with a least-squares result."""
    opened(page, f"{request.node.name[5:25]}.csv", study_csv())
    ask(page, controls=["x1", "x2"])
    estimate(page)
    return page


def assert_shows(page, frame, controls=("x1",), treatment="d"):
    expected = orthofit.dml_plr(frame.y, frame[treatment], frame[list(controls)], learner="ols")
    assert shown_estimates(page)[:2] == pytest.approx([expected.theta, expected.se])


def test_a_browser_that_lacks_a_feature_is_told_so(new_page, site_url):
    with new_page() as old:
        old.add_init_script("delete Promise.withResolvers")
        old.goto(site_url)
        expect(old.get_by_role("alert")).to_contain_text(
            re.compile("Firefox 121.*lacks Promise.withResolvers", re.DOTALL)
        )
        old.problems.clear()


def test_cheap_changes_apply_at_once_and_downloads_describe_the_stale_result(fitted):
    unfold(fitted, "Level and standard errors")
    field(fitted, "Confidence level").fill("90")
    fitted.keyboard.press("Enter")
    expect(fitted.locator(".answer")).to_contain_text("90% interval")
    theta = shown_estimates(fitted)[0]
    field(fitted, "x1").uncheck()
    expect(text(fitted, "Stale result")).to_be_visible()
    wait_for_state(fitted, "ready")
    button(fitted, "Report and replay").click()
    expect(text(fitted, "Everything here describes the result above")).to_be_visible()
    bundle = zipfile.ZipFile(io.BytesIO(saved(fitted, "Download the report")))
    assert f"{theta:.4f}" in bundle.read("report.tex").decode()
    assert bundle.read("replay.py") == saved(fitted, "Download a Python script")
    assert json.loads(bundle.read("analysis.json"))["roles"]["controls"] == ["x1", "x2"]


def test_cancel_a_crash_and_bad_input_lose_nothing(fitted, axe):
    before = shown_estimates(fitted)
    field(fitted, "Repeats").fill("1000")
    button(fitted, "Estimate").click()
    expect(fitted.locator(".so-far")).to_contain_text("Provisional")
    expect(fitted.get_by_role("progressbar", name="Progress")).to_be_visible()
    button(fitted, "Cancel").click()
    wait_for_state(fitted, "ready")
    expect(fitted.locator(".so-far")).to_be_hidden()
    assert shown_estimates(fitted) == before
    field(fitted, "Repeats").fill("")

    assert opened(fitted, "empty.csv", b"") == "error"
    expect(fitted.get_by_role("alert")).to_contain_text("empty")
    field(fitted, "Folds").fill("1")
    button(fitted, "Estimate").click()
    expect(fitted.get_by_role("alert")).to_contain_text(["must be a whole number"])
    assert axe(fitted) == []
    field(fitted, "Folds").fill("5")

    (engine,) = (worker for worker in fitted.workers if worker.evaluate("name") == "engine")
    engine.evaluate("setTimeout(() => postMessage({died: 'A staged crash'}), 100)")
    expect(text(fitted, "The calculation was restarted")).to_be_visible()
    fitted.problems[:] = [problem for problem in fitted.problems if "A staged crash" not in problem]
    estimate(fitted)
    assert shown_estimates(fitted) == before


def test_pasted_cells_open_and_one_click_settles_a_code(page):
    answered = FRAME.index % 20 > 0
    cells = FRAME.assign(d=np.where(answered, FRAME.d, 9)).to_csv(sep="\t", index=False)
    assert after_work(page, lambda: paste(page, cells)) == "ready"
    ask(page)
    button(page, "Treat 9 as missing").first.click()
    expect(button(page, "Treat 9 as missing")).to_have_count(0)
    estimate(page)
    assert_shows(page, FRAME[answered])


def test_shift_click_and_search_pick_many_controls(page):
    opened(page, "wide.csv", FRAME.assign(**{f"v{at}": FRAME.x1 + at for at in range(12)}).to_csv(index=False))
    field(page, "v1").click()
    field(page, "v4").click(modifiers=["Shift"])
    expect(text(page, "4 chosen")).to_be_visible()
    field(page, "Find columns").fill("v9..v11")
    button(page, "Select all 3 found").click()
    expect(text(page, "7 chosen")).to_be_visible()


def test_types_go_along_to_a_copy_and_to_another_sheet_and_references_do_not_linger(page):
    frame = coded_frame()
    opened(page, "jobs.csv", frame.to_csv(index=False))
    ask(page, "dose", ["job"])
    button(page, "Data").click()
    after_work(page, lambda: field(page, "Type of job").select_option("category"))
    opened(page, "jobs.xlsx", workbook_of(Pilot=frame, Main=frame.drop(columns="group")))
    after_work(page, button(page, "Use earlier settings").click)
    field(page, "Treatment").select_option("group")
    field(page, "Reference level of group").select_option("west")
    field(page, "Treatment").select_option("dose")
    after_work(page, lambda: field(page, "Sheet").select_option("Main"))
    estimate(page)
    assert_shows(page, frame.astype({"job": "category"}), ["job"], "dose")
    unfold(page, "Settings in force (1)")
    after_work(page, button(page, "Remove: 'job' is read as a category.").click)
    expect(text(page, "Settings in force")).to_have_count(0)


def test_a_repair_is_in_view_and_stays_with_the_file_that_needed_it(page):
    whole = study_csv()
    assert opened(page, "cut.csv", whole[: whole.index("\n", len(whole) // 3) + 30]) == "error"
    after_work(page, button(page, "Leave out the last row").click)
    ask(page)
    estimate(page)
    expect(text(page, "Last row of data").first).to_be_visible()
    expect(page.locator(".answer .ledger")).to_contain_text("last row")
    opened(page, "cut.csv", whole)
    estimate(page)
    assert_shows(page, FRAME)


def test_a_filter_answers_at_once_and_a_gap_in_a_modifier_has_a_button(page):
    opened(page, "filter.csv", FRAME.assign(x3=FRAME.x3.mask(FRAME.index < 2) - 1369733.0802).to_csv(index=False))
    button(page, "Data").click()
    expect(page.locator(".card-preview")).to_contain_text("−1,369,733")
    unfold(page, "Filter rows")
    field(page, "Keep rows where").select_option("group")
    field(page, "Value").fill("nroth")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("one of its levels")
    field(page, "Value").fill("north; south; west".rpartition("; ")[0])
    page.keyboard.press("Enter")
    expect(text(page, f"{(FRAME.group != 'west').sum()} of 300 rows are kept")).to_be_visible()
    button(page, "Remove: Rows are kept where 'group' is north or south.").click()
    button(page, "Analysis").click()
    ask(page)
    estimate(page)
    button(page, "Who is affected most").click()
    field(page, "Subgroups by").select_option("x3")
    button(page, "Keep the rows that have 'x3'").click()
    estimate(page)
    expect(page.locator(".card-subgroups table")).to_be_visible()


def test_charts_answer_the_keyboard_and_the_pointer(fitted):
    theta = shown_estimates(fitted)[0]
    plot = fitted.get_by_role("application", name="Forest plot")
    plot.press("Home")
    expect(plot.locator(".tip")).to_contain_text(f"Estimate: {theta:.6g}")
    ring = plot.locator(".ring").bounding_box()
    plot.press("ArrowRight")
    expect(plot.locator(".tip")).to_contain_text("Unadjusted")
    fitted.mouse.move(ring["x"], ring["y"])
    expect(plot.locator(".tip")).to_contain_text(f"Estimate: {theta:.6g}")


def test_an_outlying_point_names_its_row_and_can_be_left_out(page):
    frame = FRAME.assign(y=FRAME.y + 9 * (FRAME.index == 40))
    opened(page, "outlier.csv", frame.to_csv(index=False))
    ask(page)
    estimate(page)
    plot = page.get_by_role("application", name="Residual scatterplot")
    plot.scroll_into_view_if_needed()
    boxes = [each.bounding_box() for each in plot.locator("g[fill=none] > circle").all()]
    legend_ends = plot.bounding_box()["y"] + 25
    top = min((box for box in boxes if box["y"] > legend_ends), key=lambda box: box["y"])
    page.mouse.move(top["x"] + 3, top["y"] + 3)
    offer = button(page, "Leave out row 42").bounding_box()
    page.mouse.move(offer["x"] + 20, offer["y"] + 10, steps=12)
    page.mouse.down()
    page.mouse.up()
    expect(text(page, "Stale result")).to_be_visible()
    estimate(page)
    assert_shows(page, frame.drop(40))
    expect(page.locator(".answer .ledger")).to_contain_text("Left out by choice")
    plot.press("Home")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Leave out row")).to_be_focused()


def test_names_and_values_stay_text_in_the_page_and_its_downloads(page):
    def intruders():
        return page.locator("#app").locator("img, script, marquee, mjx-container").count()

    content = study_csv(names=HOSTILE).replace("north", "<marquee>n").replace("south", "@SUM(A1)")
    after_work(page, lambda: upload(page, "<img src=x>.csv", content))
    choose_roles(page, *HOSTILE[:2], HOSTILE[2:])
    field(page, "Learner").select_option("Ridge")
    estimate(page)
    expect(page.locator(".headline").filter(visible=True)).to_contain_text(HOSTILE[0])
    shown_estimates(page)
    sheets, pages = [saved(page, "Download CSV")], [saved(page, "SVG"), saved(page, "Download Word")]
    assert saved(page, "PNG").startswith(b"\x89PNG")
    button(page, "Copy LaTeX").first.click()
    expect(page.locator(".toast")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == saved(page, "Download LaTeX").decode()
    assert intruders() == 0
    button(page, "Who is affected most").click()
    field(page, "Subgroups by").select_option(HOSTILE[5])
    expect(page.locator(".card-subgroups")).to_contain_text("<marquee>n")
    unfold(page, "Copy or download")
    sheets.append(saved(page, "Download CSV"))
    assert intruders() == 0
    button(page, "Keep for comparison").click()
    button(page, "Report and replay").click()
    sheets.append(saved(page, "Download the rows"))
    pages.append(zipfile.ZipFile(io.BytesIO(saved(page, "Download the report"))).read("report.html"))
    button(page, "Data").click()
    expect(page.locator(".card-preview")).to_contain_text(HOSTILE[2])
    page.get_by_role("button", name="Compare (").click()
    expect(page.locator(".comparison")).to_contain_text(HOSTILE[0])
    assert intruders() == 0
    assert not [tag for tag in (b"<img", b"<script", b"<marquee") for each in pages if tag in each]
    cells = [cell for sheet in sheets for row in csv.reader(io.StringIO(sheet.decode())) for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]


def test_a_link_or_another_file_can_be_undone_and_back_stays_in_the_app(fitted):
    before = shown_estimates(fitted)
    after_work(fitted, lambda: follow(fitted, "example=training"))
    expect(text(fitted, "Undo brings back what you had")).to_be_visible()
    assert after_work(fitted, button(fitted, "Undo").click) == "done"
    assert shown_estimates(fitted) == before
    field(fitted, "x2").uncheck()
    wait_for_state(fitted, "ready")
    fitted.keyboard.press("Control+z")
    expect(field(fitted, "x2")).to_be_checked()
    button(fitted, "Data").click()
    expect(fitted).to_have_url(re.compile("#view=data$"))
    fitted.go_back()
    expect(fitted.locator(".answer")).to_be_visible()
    fitted.go_forward()
    expect(button(fitted, "Go to the analysis")).to_be_visible()


@pytest.mark.parametrize(
    ("theme", "width", "audited"),
    [
        ("Dark", 360, ["Result", "Sensitivity", "Data"]),
        ("Light", 1366, ["Diagnostics", "Who", "Report", "Compare", "Ex"]),
    ],
)
def test_every_view_is_accessible_and_fits_the_screen(page, axe, theme, width, audited):
    def is_in_view(locator):
        box = locator.bounding_box()
        return 0 <= box["x"] <= box["x"] + box["width"] <= width

    page.set_viewport_size({"width": width, "height": 768})
    field(page, "Theme").select_option(theme)
    opened(page, f"{theme}.csv", FRAME.assign(z=np.where(FRAME.index % 9, FRAME.z, -99)).to_csv(index=False))
    ask(page)
    estimate(page)
    button(page, "Keep for comparison").click()
    chart = page.locator(".card-estimate").get_by_role("img")
    expect(chart).to_have_attribute("width", "720" if width > 600 else "340")
    assert is_in_view(page.locator(".card-estimate td").last) or text(page, "Scroll sideways").count()
    for name in ("Result", "Diagnostics", "Who", "Sensitivity", "Report", "Data", "Compare", "Ex"):
        page.get_by_role("button", name=re.compile(f"^{name}")).first.click()
        page.wait_for_timeout(300)
        page.wait_for_selector("html:not([data-state=busy])")
        if name in audited:
            for summary in page.locator("details:not([open], .formats) > summary:visible").element_handles():
                summary.click()
            page.wait_for_timeout(300)
            assert axe(page) == [], name
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        if name == "Data":
            assert is_in_view(text(page, "may mean no answer").last) and is_in_view(field(page, "Label of z"))
        if name == "Compare":
            assert field(page, "Name of run 1").bounding_box()["width"] > 250


def test_a_finding_opens_its_explanation_over_work_that_stays_as_it_was(page):
    opened(page, "forty rows.csv", FRAME.head(40).to_csv(index=False))
    ask(page)
    estimate(page)
    address, answer = page.url, page.locator(".answer .headline").inner_text()
    explain, entry = page.locator(".answer a", has_text="(few rows)"), page.locator("#manual h3", has_text="few_rows")
    explain.click()
    expect(entry).to_be_focused()
    page.keyboard.press("Control+z")
    page.locator("#manual nav a", has_text="A policy change").click()
    expect(page.locator("#manual h1")).to_have_text("A policy change")
    page.go_back()
    expect(entry).to_be_in_viewport()
    page.go_back()
    expect(explain).to_be_focused()
    page.keyboard.press("Enter")
    expect(entry).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect(page).to_have_url(address)
    assert page.get_attribute("html", "data-state") == "done"
    assert page.locator(".answer:not(.stale) .headline").inner_text() == answer


def test_a_staggered_policy_is_seen_and_estimated_as_one_without_a_click(page, axe):
    rows = panel(starts=(1, 3, 5, 7) * 10 + (NEVER,) * 2, periods=10)
    truth, card = rows.gain[rows.d == 1].mean(), page.locator(".seen").filter(visible=True)
    opened(page, "firms.csv", rows.to_csv(index=False))
    choose_roles(page, "y", "d")
    expect(card).to_contain_text("'d' began in 40 of them between 2001 and 2007")
    expect(card.get_by_role("img")).to_be_visible()
    assert axe(page) == []
    estimate(page)
    expected = orthofit.DoubleMLDID().fit(rows.y, rows.d, unit=rows.firm, time=rows.year)
    assert shown_estimates(page) == pytest.approx([expected.theta, expected.se], rel=1e-8)
    assert expected.theta == pytest.approx(truth, abs=0.4)
    expect(page.locator(".answer .adopted")).to_contain_text("began in 40 of them")
    expect(card).to_have_count(0)
    expect(page.locator("figure", has_text="Event study").get_by_role("img").first).to_be_visible()
    button(page, "That is right").click()
    expect(field(page, "Unit")).to_have_value("firm")
    expect(page.locator(".answer:not(.stale)")).to_be_visible()

    field(page, "Treatment").select_option("dose")
    card.get_by_role("button", name="These are the same units over time").click()
    expect(field(page, "What kind of data is this?")).to_have_value("The same units over time")
    expect(card).to_have_count(0)


def test_a_question_is_answered_with_one_click_and_the_tick_lists_the_checks(page):
    joined = FRAME.d * (FRAME.x2 > 0)
    opened(page, "asked.csv", FRAME.assign(joined=joined).to_csv(index=False))
    ask(page, controls=["x1", "joined"])
    expect(text(page, "Could 'd' have changed 'joined'?")).to_be_visible()
    page.get_by_role("button", name="Yes, it may have").click()
    expect(field(page, "joined")).not_to_be_checked()
    estimate(page)
    assert_shows(page, FRAME)
    expect(page.locator(".looked-for")).to_contain_text("a time series")
    expect(page.locator(".seen, .adopted")).to_have_count(0)


def test_kept_runs_show_what_differs_outlast_a_reload_and_reopen(page):
    opened(page, "kept.csv", study_csv())
    page.get_by_role("button", name=re.compile("^Compare")).click()
    expect(page.get_by_role("heading", name="Compare", exact=True)).to_be_visible()
    if button(page, "Remove all runs").count():
        button(page, "Remove all runs").click()
    button(page, "Analysis").click()
    ask(page)
    for seed in ("42", "7"):
        field(page, "Seed").fill(seed)
        estimate(page)
        button(page, "Keep for comparison").dblclick()
    button(page, "Compare (2)").click()
    expect(page.get_by_role("row", name="Seed 42 7")).to_be_visible()
    # Someone else's analysis, which is then given up.
    other = Analysis(Roles("pay", ("union",)))
    opened(page, "theirs.json", to_json(other))
    button(page, "Reset all settings").click()
    expect(button(page, "Use earlier settings")).to_be_visible()
    button(page, "Compare (2)").click()
    expect(page).to_have_url(re.compile("#view=compare$"))
    page.reload()
    expect(page.get_by_role("row", name="Seed 42 7")).to_be_visible()
    button(page, "Start").click()
    expect(text(page, "Or open an example")).to_be_visible()
    expect(text(page, "union on pay")).to_have_count(0)
    button(page, "Compare (2)").click()
    button(page, "Reopen run 1").click()
    expect(text(page, "Open its data file")).to_be_visible()
    opened(page, "kept.csv", study_csv())
    estimate(page)
    assert_shows(page, FRAME)


def test_subgroups_of_a_curve_narrow_to_one_point_and_widen_again(page):
    after_work(page, lambda: follow(page, "example=experience"))
    field(page, "Learner").select_option("Least squares")
    estimate(page)
    button(page, "Who is affected most").click()
    field(page, "Subgroups by").select_option("female")
    card = page.locator(".card-subgroups")
    expect(text(page, "Scroll the table for all 42 rows")).to_have_count(1)
    expect(field(page, "Quantile groups")).to_have_count(0)
    field(page, "Estimate in focus").select_option("exper = 20")
    expect(card.locator("tbody tr")).to_have_count(2)
    field(page, "Estimate in focus").select_option("The whole curve")
    expect(card.locator("tbody tr")).to_have_count(42)
