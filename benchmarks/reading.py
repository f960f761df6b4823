"""Time the reader on large files, beside np.loadtxt on the plain one.

Run as `python benchmarks/reading.py [ROWS]`. It needs only NumPy and charset-normalizer, so it
also runs under Pyodide.
"""

import io
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from orthofit.data.preparing import prepare
from orthofit.data.reading import read_table
from orthofit.data.steps import Roles
from orthofit.data.summary import summarise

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


def seconds(action: Callable[[], object]) -> tuple[float, object]:
    start = time.process_time()
    result = action()
    return time.process_time() - start, result


def main(rows: int) -> None:
    roles = Roles("y", ("d",), tuple(NAMES[2:]))
    plain = io.BytesIO(make_file("plain", rows))
    baseline = seconds(partial(np.loadtxt, plain, delimiter=",", skiprows=1))[0]
    del plain
    print(f"np.loadtxt on the plain file: {baseline:.2f} s")
    print(f"{'form':16}{'MB':>5}{'read':>7}{'× loadtxt':>11}{'× a tenth':>11}{'summary':>9}{'prepare':>9}")
    for form in FORMS:
        tenth = seconds(partial(read_table, make_file(form, rows // 10), "data.csv"))[0]
        content = make_file(form, rows)
        read, table = seconds(partial(read_table, content, "data.csv"))
        summary = seconds(partial(summarise, table))[0]
        prepared = seconds(partial(prepare, table, roles))[0]
        print(
            f"{form:16}{len(content) / 1e6:5.0f}{read:7.2f}{read / baseline:11.1f}{read / tenth:11.1f}"
            f"{summary:9.2f}{prepared:9.2f}"
        )
        del content, table


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
