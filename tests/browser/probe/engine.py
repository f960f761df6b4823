"""Stands in for the app's engine, with work that is slow, large, or goes wrong."""

import os
import time
from functools import partial

import js
import numpy as np
import pyodide_js
from pyodide.ffi import JsException
from pyodide.http import pyxhr

from orthofit.errors import DataError, Fix, OrthofitError
from orthofit.work import Batch
from orthofit_app.runtime.reporting import emit

kept = {}


def keep(**values):
    kept.update(values)


def recall(name):
    return kept.get(name)


def spin(seconds, tick):
    started = time.monotonic()
    while (spent := time.monotonic() - started) < seconds:
        tick(spent / seconds)
    return js.name


def refuse(tick):
    raise DataError("No good.", [Fix("Drop it", drop_controls=("x",))])


def slip(tick):
    return {}["missing"]


def exhaust(tick):
    return [np.empty(2**30, np.uint8) for _ in range(8)]


def crash(tick):
    os.abort()


def hang(tick):
    while True:
        pass


def heap_bytes(tick):
    return pyodide_js._module.HEAPU8.length


def rest_after(seconds):
    from orthofit_app.runtime import engine_worker

    engine_worker.REST_SECONDS = seconds


def reaches(url, tick):
    try:
        return pyxhr.get(url).ok
    except (JsException, OSError):
        return False


def total(table, column, tick):
    return float(table[:, column].sum()), js.name


def here(task, *arguments):
    """Run one of the tasks above in the engine itself."""
    return globals()[task](*arguments, lambda _: None)


def leave_the_engine(tick):
    """A task that is slow in the engine moves its batch to the pool, even a cold one."""
    spin(0.9 if js.name == "engine" else 0, tick)


def on_pool(task, *arguments):
    results = yield Batch("Working", [leave_the_engine, partial(globals()[task], *arguments)])
    return results[1]


def recovering(task):
    seen = []
    try:
        yield Batch("Failing", [partial(spin, 1.5), globals()[task], slip], lambda position, _: seen.append(position))
    except OrthofitError as refusal:
        seen.append(str(refusal))
    return seen, len((yield Batch("Going on", [partial(spin, 0)])))


def spinning(*seconds):
    tasks = [partial(spin, each) for each in seconds]
    return (yield Batch("Spinning", tasks, on_result=lambda position, _: emit(position)))


def column_totals(rows):
    table = np.arange(rows * 4.0).reshape(rows, 4)
    return (yield Batch("Adding", [partial(total, table, column) for column in range(4)]))


def totals_around_a_change():
    table = np.zeros((10_000, 1))
    batch = Batch("Adding", [partial(total, table, 0)] * 4)
    before = yield batch
    table += 1
    return before + (yield batch)


def first_cell(workbook):
    import io

    import python_calamine

    return python_calamine.load_workbook(io.BytesIO(workbook)).get_sheet_by_index(0).to_python()[0][0]


def decoded(content):
    import charset_normalizer

    return str(charset_normalizer.from_bytes(content).best())
