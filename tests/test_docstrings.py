"""Every public class, function and method explains itself and its parameters, and the examples run."""

import doctest
import inspect
import re

import pytest
from reference_page import members, public_names

from orthofit.options import Declared

PUBLIC = {value.__name__: value for _, value in public_names()}


def lacks(name, value):
    """Declared options are explained by their declarations, which docs/options.md lists."""
    text = inspect.getdoc(value) or ""
    if not text or text.startswith(f"{name}("):
        yield name
    elif callable(value) and not (inspect.isclass(value) and issubclass(value, (Exception, Declared))):
        inherited = [each.__doc__ or "" for each in getattr(value, "__mro__", ())]
        described = " ".join(re.findall(r"^ *(\S.*? : |\*\*\w+)", "\n".join([text, *inherited]), re.M))
        for parameter in inspect.signature(value).parameters:
            if not re.match("self|_", parameter) and not re.search(rf"\b{parameter}\b", described):
                yield f"{name}: {parameter}"


@pytest.mark.parametrize(("name", "value"), PUBLIC.items(), ids=PUBLIC)
def test_it_is_documented(name, value):
    methods = members(value).items() if inspect.isclass(value) else []
    lacking = [lack for pair in [(name, value), *methods] for lack in lacks(*pair)]
    assert not lacking, ", ".join(lacking)


MODULES = {module.__name__: module for module in map(inspect.getmodule, PUBLIC.values())}
WITH_EXAMPLES = {name: module for name, module in MODULES.items() if ">>>" in inspect.getsource(module)}


@pytest.mark.parametrize("module", WITH_EXAMPLES.values(), ids=WITH_EXAMPLES)
def test_the_examples_run(module):
    assert not doctest.testmod(module).failed
