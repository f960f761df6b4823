import numpy as np
import pytest
from in_browser import browser_python


def test_snippets_run_in_the_browser_with_modules_and_variables(tmp_path):
    module = tmp_path / "doubling.py"
    module.write_text("def double(values, tick):\n    return 2 * values\n")
    snippet = """
        import functools, sys, doubling
        from orthofit.work import Batch

        def work():
            return (yield Batch("Doubling", [functools.partial(doubling.double, values)]))

        sys.platform, await drive(work())
    """
    with browser_python(module) as run:
        assert run(snippet, values=np.arange(3)) == ["emscripten", [[0, 2, 4]]]
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            run("1 / 0")
