"""Every comparison, timed natively and in Chromium, on one thread."""

import sys
import warnings
from importlib import import_module
from pathlib import Path

from comparison import timed
from in_browser import browser_python

MODULES = ("linear", "pension", "trees")
IN_BROWSER = "import comparison, {0}; comparison.timed({0}.COMPARISONS[place].ours, data)"


def measure(containing=""):
    """The comparisons whose names contain that text."""
    warnings.simplefilter("ignore")
    rows = []
    with browser_python(*(Path(__file__).with_name(f"{name}.py") for name in ("comparison", *MODULES))) as run:
        for name in MODULES:
            for place, comparison in enumerate(import_module(name).COMPARISONS):
                if containing not in comparison.name:
                    continue
                print(comparison.name, file=sys.stderr)
                data = comparison.data()
                row = {
                    "name": comparison.name,
                    "goals": [comparison.native_goal, comparison.browser_goal],
                    "peers": {peer: timed(job, data) for peer, job in comparison.peers.items()},
                    "native": timed(comparison.ours, data),
                    "browser": run(IN_BROWSER.format(name), place=place, data=data),
                }
                rows.append(row)
    return rows
