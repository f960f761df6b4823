"""A site whose app is replaced by tests/browser/probe, to test the bridge apart from the views."""

import itertools
import json
from pathlib import Path

import openpyxl

from orthofit_app.site.build import build

PROBE = Path(__file__).parent / "browser" / "probe"
PROMPT = "textarea[maxlength='100000']"
_numbers = itertools.count()

DECODE_WHILE_INSTALLING = """
calls = []
while not calls or not calls[0].done():
    calls.append(asyncio.ensure_future(call("decoded", "año".encode("utf-16"))))
    await asyncio.sleep(0.002)
list(set(await asyncio.gather(*calls)))
"""


def build_probe(folder):
    overlay = {
        "orthofit_app/app.py": (PROBE / "app.py").read_bytes(),
        "orthofit_app/engine/__init__.py": (PROBE / "engine.py").read_bytes(),
    }
    return build(folder, overlay=overlay)


def run(browser, snippet):
    """Run Python in the interface's worker of a Playwright page or a Firefox, and give its last value."""
    number = next(_numbers)
    browser.fill(PROMPT, json.dumps([number, snippet]))
    if hasattr(browser, "locator"):
        browser.locator(PROMPT).blur()
        outcome = json.loads(browser.text_content(f"#answer-{number}"))
    else:
        outcome = json.loads(browser.text(f"#answer-{number}"))
    assert "error" not in outcome, outcome["error"]
    return outcome["value"]


def workbook(folder):
    book = openpyxl.Workbook()
    book.active["A1"] = "corner"
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def check_every_worker_and_asset(browser):
    """With `workbook` just opened: the engine, the pool, the on-demand wheels and an example all work."""
    assert run(browser, "await call('first_cell', await next_heard())") == "corner"
    assert run(browser, DECODE_WHILE_INSTALLING) == ["año"]
    example = "await call('keep', data=messages.Asset('examples/jtrain2.csv'))\n"
    assert run(browser, example + "(await call('recall', 'data')).count(b'\\n')") == 446
    assert run(browser, "await call('on_pool', 'spin', 0)").startswith("pool-")
