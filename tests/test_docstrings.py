"""Every public class, function and method explains itself and its parameters, and the examples run."""

import doctest
import inspect
import re

import pytest

import orthofit
import orthofit.analysis
import orthofit.lab
from orthofit.options import Declared

PUBLIC = {
    name: value
    for package in (orthofit, orthofit.analysis, orthofit.lab)
    for name in package.__all__
    if callable(value := getattr(package, name))
}


def ours(value):
    return getattr(getattr(value, "fget", getattr(value, "func", value)), "__module__", "") or ""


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
    """What a result inherits from the engine is not for users."""
    members = inspect.getmembers(value) if inspect.isclass(value) else []
    own = [(key, each) for key, each in members if key[0] != "_" and re.match(r"orthofit\.(?!engine)", ours(each))]
    methods = [(key, each) for key, each in own if inspect.isroutine(each) or inspect.isdatadescriptor(each)]
    lacking = [lack for pair in [(name, value), *methods] for lack in lacks(*pair)]
    assert not lacking, ", ".join(lacking)


MODULES = {module.__name__: module for module in map(inspect.getmodule, PUBLIC.values())}
WITH_EXAMPLES = {name: module for name, module in MODULES.items() if ">>>" in inspect.getsource(module)}


@pytest.mark.parametrize("module", WITH_EXAMPLES.values(), ids=WITH_EXAMPLES)
def test_the_examples_run(module):
    assert not doctest.testmod(module).failed
