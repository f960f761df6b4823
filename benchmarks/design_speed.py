"""How long reading the design takes in the browser, beside opening the file. This module runs there."""

import time

from orthofit.analysis import Analysis, Roles
from orthofit.analysis.settling import read_design
from orthofit.data.reading import read_table

RUNS = 15


def measure(content, design):
    """The seconds of each run to open the file, and to read its design. Each has a new table, with nothing cached."""
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        table = read_table(content, "data.csv")
        opened = time.perf_counter()
        controls = tuple(name for name in table.names if name.startswith("x"))
        reading = read_design(Analysis(Roles("y", ("d",), controls)), table)
        times.append((opened - start, time.perf_counter() - opened))
        if reading.analysis.design != design or reading.question:
            raise ValueError(f"A table of the design '{design}' was misread, so its time would mean nothing.")
    return times
