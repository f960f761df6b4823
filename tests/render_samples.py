"""Tables, charts and a document that between them use every feature of the renderers."""

import numpy as np
from hypothesis import strategies as st

from orthofit.render import numbers as n
from orthofit.render.chart import Axis, Band, Bars, Cells, Chart, Intervals, Line, Points, Rule, Text
from orthofit.render.document import Bullets, Document, Heading, Paragraph, References
from orthofit.render.table import Table, columns
from orthofit.render.text import clean

AWKWARD = [
    "a_b & 50% #1 $x$ <b>",
    r"back\slash \| \\ \input{x} {a}}",
    "a|b `code` \"double\" 'single'",
    "[1] first",
    "*star* _under_ ~~gone~~ ^up",
    "a--b---c // d /* e */ @x",
    "https://example.org/a_b www.example.org",
    "[link](x) ![image](y) &amp; </td>",
    "=cmd()",
    "1. one",
    "- dash",
]


_PIECES = [*AWKWARD, *"\\{}[]()<>|&#$%^_~*`'\"!:;,.=+-@/ \n\t\0", *"éą̂θß中🙂\u202e\ud800", "1", "a", "www."]
names = st.lists(st.sampled_from(_PIECES) | st.characters(), min_size=1, max_size=6).map("".join).filter(clean)


def squeezed(text):
    """Without the spaces and line breaks, which a PDF does not keep."""
    return "".join(text.split())


def estimate_row(name, estimate, se, p):
    value, error, lower, upper = n.aligned(estimate, se, estimate - 1.96 * se, estimate + 1.96 * se)
    return name, n.starred(value, p), error, n.fixed(estimate / se, 2), n.p_value(p), n.interval(lower, upper)


def estimates(treatments=("Eligible for a 401(k)", "Income (θ̂, €)", "Années d’études")):
    values = [(9142.1234, 1320.5, 1e-9), (-0.00001234, 0.0000061, 0.043), (0.25, 0.31, 0.42)]
    return Table(
        "Effects on net financial assets",
        columns("Treatment", "Estimate", "Std. error", "z", "p", "95% interval"),
        tuple(estimate_row(name, *values[i % 3]) for i, name in enumerate(treatments)),
        rules=(2,),
        notes=("Partially linear model, lasso, 5 folds. Standard errors are robust (HC1).", n.STARS_NOTE),
    )


def grid(rows, across):
    return Table(
        f"A grid of {rows} by {across}",
        columns("Control", *(f"Run {j}x with a random forest" for j in range(across))),
        tuple((f"row{i}x", *(n.fixed(1000 + i + j / 100) for j in range(across))) for i in range(rows)),
        notes=("The last word.",),
    )


def forest(
    rows=("Unadjusted", "Least squares with every control and all their interactions", "DML", "Weak IV"),
):
    rest = np.arange(3, len(rows))
    marks = (
        Rule("x", 0, "No effect"),
        Intervals([0, 1], [19559, 5896], [16790, 2900], [22328, 8890], role="muted", label="For comparison"),
        Intervals([2], [9142], [6550], [11730], label="Double machine learning", tooltips=(rows[2],)),
        Intervals(rest, rest * 0 + 12000, rest * 0 + 3000, rest * np.inf, role="secondary"),
    )
    x, y = Axis("Effect on net financial assets ($)"), Axis(categories=tuple(rows))
    return Chart("Estimates with 95% intervals", "The DML estimate is 9,142.", x, y, marks)


def charts():
    rng = np.random.default_rng(0)
    d = rng.normal(size=1500)
    t = np.linspace(0, 1, 41)
    counts, across, up = np.histogram2d(*rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 50_000).T, (60, 40))
    penalties = np.geomspace(1e-7, 3, 50)
    r = np.linspace(0.001, 0.3, 80)

    def chart(title, x, y, *marks):
        return Chart(title, f"A sample: {title.lower()}.", x, y, marks)

    return [
        forest(),
        chart(
            "Residuals",
            Axis("Treatment residual"),
            Axis("Outcome residual"),
            Points(d, 2e7 * (d + rng.normal(size=1500)), radius=2, alpha=0.25, label="Rows", row_level=True),
            Line([-3, 3], [-6e7, 6e7], role="secondary", label="Slope"),
            Points([-2, -1, 0, 1, 2], [-4e7, -2e7, 0, 2.1e7, 3.7e7], role="ink", label="Binned means"),
        ),
        chart(
            "Density",
            Axis("Time"),
            Axis("Tiny"),
            Cells(1.7e9 + across, 1e-8 * up, np.sqrt(counts.T / counts.max())),
        ),
        chart(
            "Overlap",
            Axis("Propensity", limits=(0, 1)),
            Axis("Rows"),
            Bars(t, np.histogram(rng.beta(5, 3, 3000), t)[0], label="Treated"),
            Bars(
                t,
                np.histogram(rng.beta(2, 5, 5000), t)[0],
                mirrored=True,
                role="secondary",
                label="Untreated",
            ),
            Rule("x", 0.01, "Clipped below"),
            Rule("x", 0.99, "Clipped above"),
        ),
        chart(
            "Effect along age",
            Axis("Age"),
            Axis("Effect", limits=(None, 1.2)),
            Band(25 + 40 * t, np.sin(3 * t) - 0.2 - t**2, np.sin(3 * t) + 0.2 + t**2, label="95% band"),
            Line(25 + 40 * t, np.sin(3 * t), label="Effect"),
            Rule("y", 0.6, "Average effect"),
        ),
        chart(
            "Penalty",
            Axis("Penalty λ", log=True),
            Axis("Held-out error"),
            Line(penalties, 1 + 0.001 * np.log(penalties / 0.01) ** 2),
            Rule("x", 0.01, "Chosen", role="secondary"),
            Rule("x", 0.02, "One standard error"),
        ),
        chart(
            "Hidden confounding",
            Axis("Partial R² with the treatment", limits=(0, 0.3)),
            Axis("Partial R² with the outcome", limits=(0, 0.3)),
            *(Line(r, c**2 / r, role="muted", width=1, inline=f"{9 - 60 * c:.1f}") for c in (0.05, 0.1, 0.2, 0.25)),
            Line(r, 0.15**2 / r, role="danger", dashed=True, inline="0"),
            Points([0.02, 0.025, 0.1], [0.03, 0.035, 0.28], role="secondary", hollow=True),
            Text(0.02, 0.03, "income"),
            Text(0.025, 0.035, "age"),
            Text(0.1, 0.28, "education"),
        ),
        chart(
            "Folds",
            Axis(categories=tuple(f"Rows of fold {k}" for k in range(1, 6))),
            Axis(categories=tuple(f"Fit {k}" for k in range(1, 6))),
            Cells(np.arange(6) - 0.5, np.arange(6) - 0.5, 0.25 * (1 - np.eye(5)), label="Training"),
            Cells(np.arange(6) - 0.5, np.arange(6) - 0.5, np.eye(5), role="secondary", label="Held out"),
        ),
    ]


def document():
    return Document(
        "The effect of eligibility on net financial assets",
        (
            Paragraph("Eligibility raises net financial assets by $9,142 (95% interval 6,550 to 11,730).", lead=True),
            Heading("Estimates"),
            Paragraph("Each nuisance was learnt on four folds and predicted on the fifth. " * 4),
            estimates(),
            *charts(),
            Heading("Awkward names", 2),
            Bullets(tuple(AWKWARD)),
            estimates(AWKWARD),
            forest(AWKWARD),
            grid(60, 3),
            grid(3, 12),
            Heading("References"),
            References(("Author, A. and Writer, B. (2000). " + "A title that runs on. " * 7, "Other, C. (2001).")),
        ),
        subtitle="Double machine learning · 9,275 rows",
    )
