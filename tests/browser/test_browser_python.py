"""The readers in the browser's own Python, which is 32-bit."""

import base64
import pickle
import zlib

from in_browser import browser_python

from statistical_files import CAUSALDATA, assert_same, stata_values


def test_published_stata_files_are_read_in_the_browser_with_pandas_values():
    snippet = """
import base64, pickle, zlib
from orthofit.data.reading import read_table
base64.b64encode(zlib.compress(pickle.dumps(read_table(content, "file")), 1)).decode()
"""
    with browser_python() as run:
        for path in CAUSALDATA:
            table = pickle.loads(zlib.decompress(base64.b64decode(run(snippet, content=path.read_bytes()))))
            assert_same(table, stata_values(path))
