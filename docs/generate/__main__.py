"""Rewrites every generated part of the manual: python docs/generate

That is options.md, reference.md, the tables of follow-ups.md, and the numbers and pictures of the walk-throughs.
"""

import contextlib
import tempfile

import matrix_page
import options_page
import reference_page
import walkthroughs
from page_code import DOCS

files = {DOCS / "options.md": options_page.page(), DOCS / "reference.md": reference_page.page()}
files[matrix_page.PAGE] = matrix_page.page()
outdated = []
for name in walkthroughs.PICTURES:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        done = walkthroughs.follow(name)
    files |= {done.page: done.text(), done.page.with_suffix(".svg"): done.picture()}
    outdated += [f"{done.page.name}: {claim}" for claim in done.false_claims()]
for path, text in files.items():
    path.write_text(text, encoding="utf-8")
if outdated:
    raise SystemExit("\n".join(["Reword the text above each of these, which no longer holds:", *outdated]))
