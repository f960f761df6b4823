"""How quick the page is, and how much memory it takes, as a person would use it in Chromium.

A time runs from an action until the page has drawn everything that follows from it. Memory is the resident
size of the tab's process, which holds its workers too.
"""

import contextlib
import json
import statistics
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from chromium import button, chromium, field, pretend_cores

from orthofit_app.site.build import build
from orthofit_app.site.server import serving

# The clock starts in the page, at the last click or change, so that Playwright's own delays are left out.
STOPWATCH = """
const start = () => (window.began = performance.now());
for (const type of ["click", "input", "focusout"]) addEventListener(type, start, true);
addEventListener("DOMContentLoaded", () => {
  const root = document.documentElement;
  let before;
  window.laps = [];
  new MutationObserver(() => {
    if (before === "busy" && root.dataset.state !== "busy") laps.push(performance.now() - began);
    before = root.dataset.state;
  }).observe(root, { attributeFilter: ["data-state"] });
});
"""


@contextlib.contextmanager
def visit(url, cores=None):
    with chromium("--js-flags=--expose-gc") as browser:
        page = browser.new_page()
        page.set_default_timeout(300_000)
        page.add_init_script(STOPWATCH)
        if cores:
            pretend_cores(page, cores)
        page.goto(url)
        page.wait_for_selector("html[data-state=ready]")
        yield page


def seconds_for(page, act):
    done = page.evaluate("laps.length")
    act()
    page.wait_for_function("(done) => laps.length > done", arg=done, polling=100)
    if page.get_attribute("html", "data-state") == "error":
        raise RuntimeError(page.get_by_role("alert").inner_text())
    return page.evaluate("laps.at(-1)") / 1000


def estimate(page):
    return seconds_for(page, button(page, "Estimate").click)


def download(page, name):
    """Seconds until the file is offered, and its bytes."""
    with page.expect_download() as offered:
        button(page, name).first.click()
    return page.evaluate("performance.now() - began") / 1000, offered.value.path().read_bytes()


def tab_megabytes():
    sizes = [0]
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "--type=renderer" in " ".join(process.cmdline()):
                sizes.append(process.memory_info().rss)
    return max(sizes) / 1e6


@contextlib.contextmanager
def sampled_memory():
    samples, stop = [], threading.Event()

    def sample():
        while not stop.wait(0.1):
            samples.append(tab_megabytes())

    (sampler := threading.Thread(target=sample)).start()
    try:
        yield samples
    finally:
        stop.set()
        sampler.join()


def responsiveness(url):
    """The default fit on the 401(k) example, then the median of five of each change, and the exports."""

    def median(act, values):
        return statistics.median(seconds_for(page, lambda value=value: act(value)) for value in values)

    def set_level(text):
        field(page, "Confidence level").fill(text)
        field(page, "Confidence level").blur()

    with visit(f"{url}#example=401k") as page:
        page.wait_for_timeout(5000)  # A person reads the question while the pool starts.
        figures = {"default_fit": estimate(page)}
        page.get_by_text("Level and standard errors").click()
        figures["level"] = median(set_level, ["0.9", "0.99", "0.8", "0.9", "0.95"])
        figures["covariance"] = median(
            field(page, "Standard errors").select_option, [f"Robust (HC{at % 2})" for at in range(1, 6)]
        )
        figures["latex_table"], figures["png_chart"] = (download(page, name)[0] for name in ("Download LaTeX", "PNG"))
        figures["draw_diagnostics"] = seconds_for(page, button(page, "Diagnostics").click)
        button(page, "Who is affected most").click()
        figures["subgroups"] = median(field(page, "Subgroups by").select_option, ["inc", "marr", "age", "male", "pira"])
        button(page, "Report and replay").click()
        figures["report"] = download(page, "Download the report")[0]
        figures["rows"] = download(page, "Download the rows")[0]
    return figures


def pool_speed_up(url, repeats=4):
    """Repeated default fits with one worker, and with as many as the machine has cores."""
    seconds, results = {}, {}
    for name, cores in {"one_worker": 1, "pool": None}.items():
        with visit(f"{url}#example=401k", cores) as page:
            estimate(page)
            field(page, "Repeats").fill(str(repeats))
            seconds[name] = estimate(page)
            page.get_by_text("Copy, and other formats").first.click()
            table = download(page, "Download CSV")[1]
            button(page, "Report and replay").click()
            results[name] = table, download(page, "Download the rows")[1]
    speed_up = seconds["one_worker"] / seconds["pool"]
    return seconds | {"speed_up": speed_up, "identical": results["one_worker"] == results["pool"]}


def memory_over_runs(url, runs=50, rounds=3):
    """Megabytes, once garbage is collected, around the last round of lasso runs. The browser grows as it warms up."""
    with visit(f"{url}#example=401k") as page:
        field(page, "Learner").select_option("Lasso")
        sizes = []
        for first in range(0, runs * rounds, runs):
            for seed in range(first, first + runs):
                field(page, "Seed").fill(str(seed))
                estimate(page)
            for thread in (page, *page.workers):
                thread.evaluate("gc()")
            page.wait_for_timeout(2000)
            sizes.append(tab_megabytes())
    return {"before": sizes[-2], "after": sizes[-1], "after_each_round": sizes}


def idle_memory(url):
    """Megabytes at each stage of a visit, and seconds for a first fit and for one soon after a long pause."""
    with visit(url) as page:
        figures = {"landing": tab_megabytes()}
        page.mouse.move(5, 5)
        page.wait_for_timeout(10_000)
        figures["engine_started"] = tab_megabytes()
        page.get_by_role("link", name="Do 401(k) plans raise savings?").click()
        page.wait_for_timeout(10_000)
        figures["first_fit_seconds"] = estimate(page)
        page.wait_for_timeout(10_000)
        figures["fitted"] = tab_megabytes()
        page.wait_for_timeout(60_000)
        figures["left_alone"] = tab_megabytes()
        field(page, "Seed").click()
        field(page, "Seed").fill("1")
        page.wait_for_timeout(2000)
        return figures | {"fit_on_return_seconds": estimate(page)}


def large_table(rows):
    values = np.random.default_rng(0).standard_normal((rows, 12))
    values[:, 1] += values[:, 2]
    values[:, 0] += 0.5 * values[:, 1] + values[:, 2]
    return pd.DataFrame(values, columns=["y", "d", *(f"x{at}" for at in range(10))])


def write_csv(frame, path):
    np.savetxt(path, frame.to_numpy(), "%.5f", ",", header=",".join(frame), comments="")


def large_file(url, folder, rows):
    write_csv(large_table(rows), path := Path(folder, f"rows-{rows}.csv"))
    return drop_to_estimate(url, path)


def drop_to_estimate(url, path):
    """From the drop of a file to a lasso estimate, with the roles chosen as fast as a script can."""
    with visit(url) as page, sampled_memory() as samples:
        idle = tab_megabytes()
        page.mouse.move(5, 5)
        page.wait_for_timeout(5000)  # A person finds the file while the engine starts.
        began = time.perf_counter()
        page.set_input_files("input[type=file]", path)
        field(page, "Outcome").select_option("y")
        reading = time.perf_counter() - began
        field(page, "Treatment").select_option("d")
        button(page, "Select all").click()
        field(page, "Learner").select_option("Lasso")
        estimate(page)
        figures = {"seconds": time.perf_counter() - began, "reading_seconds": reading}
    return figures | {"file_mb": path.stat().st_size / 1e6, "idle_mb": idle, "peak_mb": max(samples)}


def measure():
    """Times are in seconds, and sizes in megabytes."""
    with tempfile.TemporaryDirectory() as scratch, serving(build(Path(scratch, "site"))) as url:
        return {
            "responsiveness": responsiveness(url),
            "pool": pool_speed_up(url),
            "idle": idle_memory(url),
            "fifty_runs_mb": memory_over_runs(url),
            "small_file": large_file(url, scratch, 100_000),
            "large_file": large_file(url, scratch, 1_000_000),
        }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
