"""Coverage on series and projections. It resumes from series_totals.json, and prints docs/time-series.md's table.

python benchmarks/simulations/series_study.py [--designs NAME ...] [--draws N]
"""

from pathlib import Path

import numpy as np
from panel_study import controls_of, study, tally
from series_designs import DESIGNS

import orthofit
from orthofit.result import fit_of

RESULTS = Path(__file__).with_name("series_totals.json")


def default(draw):
    """The default's coverage at each horizon, and that of least squares with no adjustment for the past."""
    rows, names, totals = draw.rows, controls_of(draw.rows), {}
    given = {"time": rows.time, "unit": rows.get("unit"), "Z": rows.get("z")}
    design, vcov = ("panel", "cluster") if "unit" in rows else ("series", "newey_west")
    plain = {"learner": "ols", "design": design, "past": "ignore", "vcov": vcov}
    for prefix, options in (("", {}), ("plain ", plain)):
        estimator = orthofit.DoubleML(draw.model, **draw.options, **options)
        found = fit_of(estimator.fit(rows.y, rows.d, rows[names] if names else None, **given)).estimates
        totals |= tally(prefix, found.theta, found.ci_lower, found.ci_upper, draw.theta)
        covered = (found.ci_lower <= draw.theta) & (draw.theta <= found.ci_upper)
        totals |= {f"{prefix}covered at {at}": each for at, each in enumerate(covered) if len(covered) > 1}
    return totals


def table(totals):
    def cell(own, prefix):
        each = [count for key, count in own.items() if key.startswith(f"{prefix}covered")]
        return f"{np.min(each) / own['answered']:.3f} ({own[f'{prefix}error'] / own['answered']:+.2f})"

    print("| Design | Periods | Answered | Default | Unadjusted |\n|---|---|---|---|---|")
    for name in DESIGNS:
        if (own := totals.get(f"{name}: default", {})).get("answered"):
            design, _, periods = name.partition("/")
            answered = f"{own['answered']:.0f} of {own['draws']:.0f}"
            print(f"| `{design}` | {periods or 300} | {answered} | {cell(own, '')} | {cell(own, 'plain ')} |")


if __name__ == "__main__":
    table(study(__doc__, DESIGNS, {"default": default}, RESULTS))
