"""Files of every format, opened and prepared in the page."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from chromium import button, field
from playwright.sync_api import expect

import orthofit
from app_driver import study_csv
from browsing import open_app
from statistical_files import written
from workbench import after_work, choose_roles, estimate, shown_estimates, upload

FRAME = pd.read_csv(io.StringIO(study_csv()))
PASTE = """(text) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}"""


@pytest.fixture(scope="module")
def app(new_page, site_url):
    with new_page() as page:
        yield open_app(page, site_url)


def opened(page, name, content):
    assert after_work(page, lambda: upload(page, name, content)) == "ready", page.get_by_role("alert").all_inner_texts()


def ask(page):
    choose_roles(page, "y", "d", ["x1"])
    field(page, "Learner").select_option("ols")


def assert_estimate_of(page, frame):
    estimate(page)
    expected = orthofit.dml_plr(frame.y, frame.d, frame[["x1"]], learner="ols")
    assert shown_estimates(page)[:2] == pytest.approx([expected.theta, expected.se])


@pytest.mark.parametrize("edition", ["site_url", "one_file_url"])
def test_every_format_gives_the_librarys_estimate(page, request, edition):
    open_app(page, request.getfixturevalue(edition))
    for shift, form in enumerate(["dta 118", "zsav", "parquet"]):
        frame = FRAME.assign(y=FRAME.y + shift * FRAME.d)
        opened(page, f"{form}.gz", gzip.compress(written(frame, form)))
        ask(page)
        assert_estimate_of(page, frame)


def test_pasted_cells_open(app):
    assert after_work(app, lambda: app.evaluate(PASTE, FRAME.to_csv(sep="\t", index=False))) == "ready"
    ask(app)
    assert_estimate_of(app, FRAME)


def test_one_click_settles_a_code_and_prose_loses_nothing(app):
    answered = FRAME.index % 20 > 0
    opened(app, "codes.csv", FRAME.assign(d=np.where(answered, FRAME.d, 9)).to_csv(index=False))
    ask(app)
    button(app, "Treat 9 as missing").first.click()
    expect(button(app, "Treat 9 as missing")).to_have_count(0)
    assert_estimate_of(app, FRAME[answered])
    upload(app, "read me.txt", "Wage survey 2024\nCollected by the labour office\nDo not share these files\n")
    expect(app.get_by_role("alert")).to_contain_text("does not look like a table")
    expect(app.locator("#answer")).to_be_visible()
