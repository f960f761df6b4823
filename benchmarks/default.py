"""How long the default learner takes on real questions, through the library, the command and the page."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from chromium import button
from page import estimate, seconds_for, visit
from questions import questions

from orthofit.analysis import read_path, run, to_json
from orthofit_app.site.build import build
from orthofit_app.site.server import serving

# The first result is a provisional one, if further splits are to follow.
FIRST_RESULT = """() => {
  const shown = (root) => [...root.querySelectorAll("*")].some(
    (each) => each.matches(".so-far") && each.offsetHeight || each.shadowRoot && shown(each.shadowRoot));
  const watch = setInterval(() => {
    if (shown(document)) {
      window.firstResult = (performance.now() - began) / 1000;
      clearInterval(watch);
    }
  }, 100);
}"""


@contextlib.contextmanager
def saved(question):
    with tempfile.TemporaryDirectory() as scratch:
        data, analysis = Path(scratch, "data.csv"), Path(scratch, "analysis.json")
        question.rows.to_csv(data, index=False)
        analysis.write_text(to_json(question.analysis), encoding="utf-8")
        yield data, analysis


def natively(question):
    """CPU seconds, from the file to the result."""
    with saved(question) as (data, analysis):
        began = time.process_time()
        result = run(question.analysis, read_path(data))
        library, began = time.process_time() - began, sum(os.times()[2:4])
        subprocess.run([sys.executable, "-m", "orthofit", "run", analysis, data], check=True, capture_output=True)
        command = sum(os.times()[2:4]) - began
    return {"rows": result.sample.n, "splits": result.n_repeats, "library": library, "command": command}


def in_page(url, question):
    """Seconds from the click on Estimate until the first result, and the final one, are drawn."""
    with saved(question) as files, visit(url) as page:
        for file in files:
            seconds_for(page, lambda file=file: page.set_input_files("input[type=file]", file))
        button(page, "Estimate").wait_for()
        page.wait_for_timeout(5000)  # A person reads the question while the pool starts.
        page.evaluate(FIRST_RESULT)
        final = estimate(page)
        return {"first": page.evaluate("window.firstResult") or final, "final": final}


def measure():
    with tempfile.TemporaryDirectory() as scratch, serving(build(Path(scratch, "site"))) as url:

        def timed(question):
            return natively(question) | in_page(url, question)

        # Ten times a series takes minutes in each of the three ways.
        return {
            each.name: [timed(each), {} if each.analysis.model == "lp" else timed(each.enlarged())]
            for each in questions()
        }
