"""The CPU time of reading the design, against that of opening the CSV file.

python -m benchmarks.design_reading.timing [--shapes 1000000x12 5000x2000]
"""

import argparse
import io
import time
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.csv

from orthofit.analysis import Analysis, Roles
from orthofit.analysis.settling import read_design
from orthofit.data.reading import read_table

from .world import grid, starts

PERIODS, RUNS = 10, 5


def make_file(design, whole, rows, width):
    """Shuffled rows. The columns of the design come last, and whole numbers have from 2 to 100,000 levels."""
    rng = np.random.default_rng(0)
    unit, period = grid(rows // PERIODS, PERIODS)
    roles = {"y": rng.normal(size=rows).round(5), "d": rng.integers(0, 2, rows)}
    if design == "policy":
        roles["d"] = (period >= starts(rng, rows // PERIODS, PERIODS, 3)[unit]).astype(int)
    if design != "rows":
        roles |= {"firm": unit + 1, "year": period + 2005}
    order, levels = rng.permutation(rows), (2, 5, 12, 50, 100, 1000, 100_000)
    others = {
        f"x{at}": rng.integers(0, levels[at % len(levels)], rows) if whole else rng.normal(size=rows).round(5)
        for at in range(width - len(roles))
    }
    pyarrow.csv.write_csv(pa.table(others | {name: each[order] for name, each in roles.items()}), file := io.BytesIO())
    return file.getvalue()


def measured(content):
    """Each run opens the file anew, so that the reading finds nothing cached. Every `x` is a control."""
    start = time.process_time()
    table = read_table(content, "data.csv")
    opening = time.process_time() - start
    analysis = Analysis(Roles("y", ("d",), tuple(name for name in table.names if name.startswith("x"))))
    start = time.process_time()
    reading = read_design(analysis, table)
    return opening, time.process_time() - start, reading.analysis.design


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shapes", nargs="+", default=["1000000x12", "5000x2000"], metavar="ROWSxCOLUMNS")
    print("| Table | Design | Other columns | Read as | Opening (ms) | Reading the design (ms) | Ratio |")
    print("|---" * 7 + "|")
    for shape, design, whole in product(parser.parse_args().shapes, ("rows", "panel", "policy"), (False, True)):
        rows, width = map(int, shape.split("x"))
        content = make_file(design, whole, rows, width)
        openings, readings, found = zip(*(measured(content) for _ in range(RUNS)), strict=True)
        opening, reading = min(openings), min(readings)
        cells = [f"{rows:,} × {width:,}", design, "whole" if whole else "real", found[0]]
        cells += [f"{1000 * opening:,.0f}", f"{1000 * reading:,.0f}", f"{reading / opening:.2f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
