"""Helpers for tests that drive the app in Chromium."""

import contextlib
from urllib.parse import urlsplit

from chromium import pretend_cores

PATIENCE_MS = 90_000
"""Generous, for a busy machine: speed is the business of the benchmarks."""


def open_app(page, url):
    """Go to the address and wait until the app has started."""
    page.goto(url)
    page.wait_for_selector("html:not([data-state=loading])")
    assert page.locator("#failure").is_hidden(), page.inner_text("#failure-detail")
    return page


def wait_for_state(page, state):
    page.wait_for_selector(f"html[data-state={state}]")


def downloaded(page, act):
    """The name and bytes of the file that `act()` saves."""
    with page.expect_download() as download:
        act()
    return download.value.suggested_filename, download.value.path().read_bytes()


@contextlib.contextmanager
def watched_page(browser, cores=1, **context_options):
    """A page in a new profile, which fails on leaving if it logged an error or asked another origin.

    A test that expects errors checks the list `page.problems`, then clears it. Every pool worker is one
    more Python to start, so tests ask for more `cores` only where they share work out.
    """
    problems, origins = [], []

    def note_request(request):
        address = urlsplit(request.url)
        if address.scheme not in ("blob", "data"):
            origins.append((address.scheme, address.netloc))
            if origins[-1] != origins[0]:
                problems.append(f"Outside request: {request.url}")

    def note_message(message):
        if message.type == "error":
            problems.append(f"{message.text} ({message.location['url'][:200]})")

    with browser.new_context(**context_options) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", note_request)
        context.on("console", note_message)
        context.on("weberror", lambda event: problems.append(str(event.error)))
        page = context.new_page()
        pretend_cores(page, cores)
        page.problems = problems
        try:
            yield page
        finally:
            print(*problems, sep="\n")
    assert not problems, problems
