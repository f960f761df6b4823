"""An analysis as a Python script that gives the same numbers."""

from dataclasses import fields, is_dataclass
from typing import Any

from orthofit.analysis.plan import STATED, Analysis
from orthofit.analysis.spelling import method_options
from orthofit.data.roles import ROLES, Roles
from orthofit.spec.specification import DEFAULT
from orthofit.version import __version__

_ALWAYS_SHOWN = ("learner", "n_folds", "seed", "n_repeats", "level")
_WIDTH = 88

_TEMPLATE = '''"""Replays an analysis made with Orthofit {version}. The data file's path may be given as the argument.

To install Orthofit, run `pip install .` in a copy of its source, or `pip install git+URL` with its address.
"""

import sys

from orthofit.analysis import {imports}

analysis = {analysis}

path = sys.argv[1] if len(sys.argv) > 1 else {name}
result = run(analysis, read_path(path, analysis.read))
print(describe(result))
'''


def to_script(analysis: Analysis, data_name: str) -> str:
    """Write the script. Users' text appears only inside string literals, so it can never run as code."""
    classes: set[str] = set()
    source = _source(analysis, classes, 0)
    imports = ", ".join([*sorted(classes), "describe", "read_path", "run"])
    return _TEMPLATE.format(version=__version__, imports=imports, analysis=source, name=repr(data_name))


def _source(value: Any, classes: set[str], depth: int) -> str:
    if is_dataclass(value):
        classes.add(type(value).__name__)
        opening = f"{type(value).__name__}("
        shown = [each.name for each in fields(value) if getattr(value, each.name) != each.default]
        if isinstance(value, Roles):
            shown = [name for name, role in ROLES.items() if getattr(value, name) != role.default]
        if isinstance(value, Analysis):
            options = (name for name, own in value.spec.values.items() if own != DEFAULT.value(name))
            stated = (name for name in STATED if name in method_options(value))
            named = dict.fromkeys((*shown, *stated, *_ALWAYS_SHOWN, *(each for each in options if each not in STATED)))
            shown = [name for name in named if name not in ("spec", "stated")]
        items = [f"{name}={_source(getattr(value, name), classes, depth + 1)}" for name in shown]
    elif isinstance(value, tuple):
        opening, items = "(", [_source(item, classes, depth + 1) for item in value]
    else:
        return repr(value)
    closing = ",)" if isinstance(value, tuple) and len(items) == 1 else ")"
    line = opening + ", ".join(items) + closing
    if len(line) + 4 * depth <= _WIDTH - 16 and "\n" not in line:
        return line
    indent = "    " * depth
    return "".join([opening, "\n", *(f"{indent}    {item},\n" for item in items), indent, ")"])
