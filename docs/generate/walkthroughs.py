"""The numbers and pictures of the walk-throughs, from the very code that each page shows.

Two kinds of comment in a page hold Python, which sees the names that the page's code defines:

    <!-- = result.theta -->8.57<!-- end -->     the text between them is rewritten
    <!-- holds: result.ci_lower > 0 -->         the text above it is true only while this is

The first kind must not begin a line, or Markdown would take the whole paragraph for HTML.
"""

import contextlib
import io
import math
import re
from dataclasses import dataclass
from pathlib import Path

from page_code import DOCS, run_examples

from orthofit.render.numbers import readable
from orthofit.render.palette import COLOURS, themed_colour
from orthofit.render.svg import chart_svg
from orthofit.result import fit_of
from orthofit.sections import exhibit
from orthofit.work import complete
from orthofit_app.examples import EXAMPLES

PICTURES = {"observational": "gap", "panel": "estimate", "policy-change": "event_study", "experiment": "precision"}
"""Each walk-through, and the section of its result whose chart it shows."""

QUOTED = re.compile(r"(<!-- = (.+?) -->)(.*?)(?=<!-- end -->)")
_WIDTH = 440
"""Narrow enough that its text can still be read on a phone."""


@dataclass(frozen=True)
class Followed:
    page: Path
    names: dict
    printed: str

    @property
    def source(self):
        return self.page.read_text(encoding="utf-8")

    @property
    def example(self):
        """The one-click example that the page's steps open."""
        return EXAMPLES[re.search(r"#example=([\w-]+)", self.source)[1]]

    def value(self, expression):
        baselines = self.names["result"].baselines()
        return eval(expression, {"baseline": baselines.__getitem__, "percent": _percent, **self.names})

    def text(self):
        return QUOTED.sub(lambda found: found[1] + readable(self.value(found[2])), self.source)

    def false_claims(self):
        return [claim for claim in re.findall(r"<!-- holds: (.+?) -->", self.source) if not self.value(claim)]

    def picture(self):
        """Its colours follow the site's theme, and elsewhere fall back on those for white paper."""
        result = self.names["result"].labelled({each.column: each.text for each in self.example.analysis.labels})
        svg = chart_svg(complete(exhibit(fit_of(result), PICTURES[self.page.stem])).charts[0], _WIDTH)
        for name, colour in COLOURS.items():
            svg = svg.replace(f'"{colour}"', f'"{themed_colour(name)}"')
        return svg + "\n"


def _percent(coefficient):
    """The change in an outcome whose logarithm was analysed."""
    return 100 * math.expm1(coefficient)


def follow(name):
    """Run a walk-through's code, which writes its data into the current folder."""
    page = DOCS / "walkthroughs" / f"{name}.md"
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        names = run_examples(page)
    return Followed(page, names, printed.getvalue())
