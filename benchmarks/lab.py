"""Lessons in Chromium: seconds from pressing Run to the first picture and, in lesson 2, to all 200 replications.

Each round is a first visit by the lesson's link, with a pause for reading the question. The longest gap between
frames during the run shows whether the page stayed responsive.
"""

import json
import statistics
import tempfile
from pathlib import Path

from chromium import button, chromium

from orthofit_app.site.build import build
from orthofit_app.site.server import serving

READING_MS = 5000
DESIGN_LESSONS = ("clusters", "fixed-effects", "staggered", "experiment")

TIMED_RUN = """(stage, [button, toTheEnd]) => new Promise((resolve) => {
  const inside = (selector) => [...stage.shadowRoot.children].flatMap(function within(part) {
    const scope = part.shadowRoot;
    return scope ? [...scope.querySelectorAll(selector), ...[...scope.children].flatMap(within)] : [];
  })[0];
  const start = performance.now();
  let first = null, last = start, gap = 0;
  const watch = () => {
    const now = performance.now();
    [gap, last] = [Math.max(gap, now - last), now];
    if (inside("svg")) first ??= now;
    const status = inside(".status")?.textContent;
    if (toTheEnd ? !status?.startsWith("Finished") : !first) return requestAnimationFrame(watch);
    resolve({ first_picture: (first - start) / 1000, finished: (now - start) / 1000, longest_frame: gap / 1000 });
  };
  button.click();
  watch();
})"""


def one_run(browser, url, lesson):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{url}#lesson={lesson}")
        run = button(page, "Run the simulation")
        run.wait_for(timeout=120_000)
        page.wait_for_timeout(READING_MS)
        return page.locator(".stage").evaluate(TIMED_RUN, [run.element_handle(), lesson not in DESIGN_LESSONS])


def medians(browser, url, lesson, rounds):
    runs = [one_run(browser, url, lesson) for _ in range(rounds)]
    return {key: statistics.median(run[key] for run in runs) for key in runs[0]}


def measure(rounds=3):
    """Lesson 2's median seconds for "first_picture", "finished" and "longest_frame"; "designs" has the rest."""
    with tempfile.TemporaryDirectory() as scratch, serving(Path(scratch)) as url, chromium() as browser:
        build(Path(scratch, "site"))
        found = {key: medians(browser, f"{url}site/", key, rounds) for key in ("regularisation", *DESIGN_LESSONS)}
    return found.pop("regularisation") | {"designs": found}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
