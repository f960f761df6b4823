"""The same 100 MB table in each format, from the drop to a lasso estimate in Chromium, and through the reader alone."""

import gzip
import tempfile
from functools import partial
from pathlib import Path

import page
import pyreadstat
import reading

from orthofit.data.reading import read_path
from orthofit_app.site.build import build
from orthofit_app.site.server import serving

WRITERS = {
    "CSV": page.write_csv,
    "CSV in gzip": lambda frame, path: path.write_bytes(gzip.compress(path.with_name("CSV").read_bytes(), 1)),
    "Stata": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "SPSS": lambda frame, path: pyreadstat.write_sav(frame, path, row_compress=True),
    "SPSS zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "Parquet": lambda frame, path: frame.to_parquet(path),
}


def measure(rows=1_040_000):
    frame, figures = page.large_table(rows), {}
    with tempfile.TemporaryDirectory() as scratch, serving(build(Path(scratch, "site"))) as url:
        for form, write in WRITERS.items():
            write(frame, path := Path(scratch, form))
            figures[form] = page.drop_to_estimate(url, path) | {"native": reading.seconds(partial(read_path, path))}
    return figures
