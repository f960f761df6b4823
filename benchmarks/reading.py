"""The reader on large files, beside np.loadtxt on the plain one. It runs natively and in the browser."""

import io
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from orthofit.data.reading import read_table

BLOCK_ROWS = 10_000
NAMES = ["y", "d", *(f"x{at}" for at in range(1, 11))]
FORMS = ("plain", "text column", "all quoted", "missing marks", "decimal commas", "money and dates")


def make_file(form: str, rows: int) -> bytes:
    random = np.random.default_rng(0)
    cells = np.char.mod("%.5f", random.normal(size=(BLOCK_ROWS, len(NAMES)))).astype(object)
    if form == "text column":
        cells[:, -1] = random.choice(["North", '"South, coast"', "Zürich"], BLOCK_ROWS)
    elif form == "all quoted":
        cells = '"' + cells + '"'
    elif form == "missing marks":
        cells[random.random(cells.shape) < 0.01] = "NA"
    elif form == "money and dates":
        cells[:, -1] = [f'"${amount:,.2f}"' for amount in random.lognormal(8, 1, BLOCK_ROWS)]
        cells[:, -2] = (np.datetime64("2020-01-01") + random.integers(0, 999, BLOCK_ROWS).astype("m8[D]")).astype(str)
    header, block = ",".join(NAMES) + "\n", "".join(",".join(row) + "\n" for row in cells)
    if form == "decimal commas":
        header, block = (part.replace(",", ";").replace(".", ",") for part in (header, block))
    return header.encode() + block.encode() * (rows // BLOCK_ROWS)


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure(rows: int = 1_000_000) -> dict[str, float]:
    read_table(make_file("plain", BLOCK_ROWS), "warm-up.csv")
    figures = {"loadtxt": seconds(partial(np.loadtxt, io.BytesIO(make_file("plain", rows)), delimiter=",", skiprows=1))}
    return figures | {form: seconds(partial(read_table, make_file(form, rows), "data.csv")) for form in FORMS}
