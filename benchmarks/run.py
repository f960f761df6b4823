"""Measure every speed figure, and rewrite the tables of docs/benchmarks.md.

An argument names a section, or else picks the rows of the peers' table that contain it, such as "× 500".
"""

import os
import sys
from itertools import product
from pathlib import Path

# Before NumPy loads: one thread for everyone, and the processor's own BLAS kernel.
os.environ |= dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import beyond_the_tab
import default
import design_speed
import formats
import page
import peers
import reading
import startup
import tables
from design_reading.timing import make_file
from in_browser import browser_python

import lab

MANUAL = Path(__file__).parent.parent / "docs" / "benchmarks.md"


def reading_table():
    with browser_python(Path(reading.__file__)) as run:
        return tables.reading(reading.measure(), run("import reading; reading.measure()"))


def design_table():
    figures = {}
    with browser_python(Path(design_speed.__file__)) as run:
        for design, whole in product(("rows", "panel", "policy"), (False, True)):
            case = make_file(design, whole, 10_000, 50), design
            figures[design, whole] = run("import design_speed; design_speed.measure(*case)", case=case)
    return tables.design(figures)


SECTIONS = {
    "peers": lambda: tables.peers(peers.measure()),
    "page": lambda: tables.page(startup.measure(), page.measure(), lab.measure()),
    "default": lambda: tables.default(default.measure()),
    "reading": reading_table,
    "design": design_table,
    "formats": lambda: tables.formats(formats.measure()),
    "beyond": lambda: tables.beyond(beyond_the_tab.measure()),
}


def rewrite_section(name):
    table = SECTIONS[name]()
    print(table, end="\n\n", flush=True)
    before, mark, rest = MANUAL.read_text(encoding="utf-8").partition(f"<!-- {name} -->")
    MANUAL.write_text(f"{before}{mark}\n\n{table}\n\n{rest[rest.index('<!-- end -->') :]}", encoding="utf-8")


def rewrite_rows(containing):
    if not (rows := peers.measure(containing)):
        sys.exit(f"{containing!r} is neither a section ({', '.join(SECTIONS)}) nor part of a row's name.")
    table = tables.peers(rows)
    print(table, end="\n\n", flush=True)
    new = {line.split(" | ")[0]: line for line in table.splitlines()[2 : 2 + len(rows)]}
    lines = MANUAL.read_text(encoding="utf-8").split("\n")
    MANUAL.write_text("\n".join(new.get(line.split(" | ")[0], line) for line in lines), encoding="utf-8")


if __name__ == "__main__":
    for name in sys.argv[1:] or SECTIONS:
        (rewrite_section if name in SECTIONS else rewrite_rows)(name)
