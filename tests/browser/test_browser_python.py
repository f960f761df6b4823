"""The core in the browser's own Python, which is 32-bit, through the harness of the benchmarks."""

import base64
import pickle
import zlib

import numpy as np
import pytest
from in_browser import browser_python

from statistical_files import CAUSALDATA, assert_same, stata_values


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    module = tmp_path_factory.mktemp("modules") / "doubling.py"
    module.write_text("def double(values, tick):\n    return 2 * values\n")
    with browser_python(module) as run:
        yield run


def test_snippets_run_in_the_browser_with_modules_and_variables(run):
    snippet = """
        import functools, sys, doubling
        from orthofit.work import Batch

        def work():
            return (yield Batch("Doubling", [functools.partial(doubling.double, values)]))

        sys.platform, await drive(work())
    """
    assert run(snippet, values=np.arange(3)) == ["emscripten", [[0, 2, 4]]]
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        run("1 / 0")


def test_published_stata_files_are_read_in_the_browser_with_pandas_values(run):
    snippet = """
        import base64, pickle, zlib
        from orthofit.data.reading import read_table
        base64.b64encode(zlib.compress(pickle.dumps(read_table(content, "file")), 1)).decode()
    """
    for path in CAUSALDATA:
        table = pickle.loads(zlib.decompress(base64.b64decode(run(snippet, content=path.read_bytes()))))
        assert_same(table, stata_values(path))
