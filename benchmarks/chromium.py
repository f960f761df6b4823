"""The system's Chromium under Playwright, for benchmarks and browser tests."""

import contextlib
import os
import shutil

from playwright.sync_api import sync_playwright

NAMES = ["chromium", "chromium-browser", "google-chrome"]


@contextlib.contextmanager
def chromium(*flags):
    """ORTHOFIT_CHROMIUM names another program. With none on the PATH, an installed Chrome is tried."""
    path = os.environ.get("ORTHOFIT_CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, channel=None if path else "chrome", args=list(flags))
        with contextlib.closing(browser):
            yield browser


def pretend_cores(page, cores):
    """The app starts a pool worker for each."""
    page.add_init_script(f"Object.defineProperty(navigator, 'hardwareConcurrency', {{value: {cores}}})")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def field(page, label):
    return page.get_by_label(label, exact=True).filter(visible=True)
