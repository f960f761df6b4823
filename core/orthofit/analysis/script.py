"""An analysis as a Python script that gives the same numbers."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

from orthofit.analysis.specification import OPTIONS, Analysis

_ALWAYS_SHOWN = ("model", "learner", "n_folds", "seed", "n_repeats", "level")
_WIDTH = 88

_TEMPLATE = '''"""Replays an Orthofit analysis. The data file's path may be given as the argument."""

import sys

from orthofit.analysis import {imports}

analysis = {analysis}

path = sys.argv[1] if len(sys.argv) > 1 else {name}
result = run(analysis, read_path(path, analysis.read))
print(result.summary())
'''


def to_script(analysis: Analysis, data_name: str) -> str:
    """Users' text appears only inside string literals."""
    how = analysis.effective()
    follow_ups = [
        name for name, option in OPTIONS.items() if not option.refit and name not in ("vcov", "lags", "level")
    ]
    classes: set[str] = set()
    source = _source(replace(how, data=None, **{name: getattr(Analysis, name) for name in follow_ups}), classes, 0)
    return _TEMPLATE.format(
        imports=", ".join([*sorted(classes), "read_path", "run"]), analysis=source, name=repr(data_name)
    )


def _source(value: Any, classes: set[str], depth: int) -> str:
    if is_dataclass(value):
        classes.add(type(value).__name__)
        opening = f"{type(value).__name__}("
        shown = [
            each.name
            for each in fields(value)
            if getattr(value, each.name) != each.default or (depth == 0 and each.name in _ALWAYS_SHOWN)
        ]
        items = [f"{name}={_source(getattr(value, name), classes, depth + 1)}" for name in shown]
    elif isinstance(value, tuple):
        opening, items = "(", [_source(item, classes, depth + 1) for item in value]
    else:
        return repr(value)
    line = f"{opening}{', '.join(items)}{',' * (isinstance(value, tuple) and len(items) == 1)})"
    if len(line) + 4 * depth <= _WIDTH - 16 and "\n" not in line:
        return line
    indent = "    " * depth
    return "".join([opening, "\n", *(f"{indent}    {item},\n" for item in items), indent, ")"])
