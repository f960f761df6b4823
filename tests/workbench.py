"""Steps that a person takes on the workbench, for tests in Chromium."""

import csv
import io

from chromium import button, field
from playwright.sync_api import expect

from browsing import PATIENCE_MS, downloaded

expect.set_options(timeout=PATIENCE_MS)

# Each state is noted as it appears, since a quick fit can be over before anyone looks.
_WATCH_STATES = """() => {
  const root = document.documentElement;
  window.states = [];
  window.watcher ??= new MutationObserver(() => states.push(root.dataset.state));
  watcher.observe(root, { attributeFilter: ["data-state"] });
}"""


def upload(page, name, content):
    content = content.encode() if isinstance(content, str) else content
    page.set_input_files("input[type=file]", {"name": name, "mimeType": "application/octet-stream", "buffer": content})


def choose_roles(page, outcome, treatment, controls=()):
    field(page, "Outcome").select_option(outcome)
    field(page, "Treatment").select_option(treatment)
    for name in controls:
        field(page, name).check()


def after_work(page, act):
    """The state that the page comes to once the work that `act()` starts is over."""
    page.evaluate(_WATCH_STATES)
    act()
    page.wait_for_function("() => states.includes('busy') && states.at(-1) !== 'busy'")
    return page.get_attribute("html", "data-state")


def estimate(page):
    button(page, "Estimate").click()
    page.wait_for_selector("html:not([data-state=busy])")
    assert page.get_attribute("html", "data-state") == "done", page.get_by_role("alert").all_inner_texts()


def saved(page, name):
    return downloaded(page, button(page, name).first.click)[1]


def shown_estimates(page):
    """Each treatment's estimate and standard error, at the full precision of the CSV download."""
    card = page.locator("#card-estimate")
    if card.locator("details").get_attribute("open") is None:
        card.get_by_text("Copy, and other formats").click()
    rows = csv.DictReader(io.StringIO(saved(page, "Download CSV").decode("utf-8-sig")))
    return [float(row[column]) for row in rows if row["Estimate"] for column in ("Estimate", "Std. error")]
