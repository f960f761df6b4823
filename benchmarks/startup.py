"""Time from a first visit until the app is ready: the build as shipped, beside plain source wheels.

The baseline is the same app and loader, with every wheel's files whole and uncompiled and Pyodide's own
standard library. Each visit has an empty browser cache, and the two builds take turns.
"""

import statistics
import tempfile
from pathlib import Path

from chromium import chromium

from orthofit_app.site.build import build
from orthofit_app.site.server import serving

WHEN_LOADED = """() => new Promise((resolve) => {
  const root = document.documentElement;
  const check = () => root.dataset.state === "loading" || resolve({
    state: root.dataset.state,
    seconds: performance.now() / 1000,
    megabytes: performance.getEntries().reduce((sum, entry) => sum + (entry.encodedBodySize ?? 0), 0) / 1e6,
  });
  new MutationObserver(check).observe(root, { attributes: true });
  check();
})"""


def first_visit(browser, url):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(url, wait_until="domcontentloaded")
        visit = page.evaluate(WHEN_LOADED)
        if visit["state"] != "ready":
            raise RuntimeError(page.inner_text("#failure-detail"))
        return visit


def measure(rounds=5):
    """Median seconds and megabytes before ready for "shipped" and "plain", and the "ratio" of seconds."""
    visits = {"shipped": [], "plain": []}
    with tempfile.TemporaryDirectory() as scratch, serving(Path(scratch)) as url, chromium() as browser:
        for name in visits:
            build(Path(scratch, name), tuned=name == "shipped")
        for name in [*visits] * rounds:
            visits[name].append(first_visit(browser, f"{url}{name}/"))
    figures = {
        name: {key: statistics.median(visit[key] for visit in made) for key in ["seconds", "megabytes"]}
        for name, made in visits.items()
    }
    return figures | {"ratio": figures["shipped"]["seconds"] / figures["plain"]["seconds"]}
