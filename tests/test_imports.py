"""The shape of the code: no import circle, and a layer check that covers everything and excuses nothing."""

import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

SETTINGS = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
LINTER = SETTINGS["tool"]["importlinter"]


@pytest.fixture(scope="module")
def graph():
    """It has every import, including those inside functions and under TYPE_CHECKING."""
    return grimp.build_graph("orthofit", "orthofit_app", exclude_type_checking_imports=False, cache_dir=None)


def test_no_modules_import_each_other_in_a_circle(graph):
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "orthofit_app.learn.navigation" in imports["orthofit_app.session"]  # An import inside a function.
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)  # A CycleError names the circle.


def test_the_layer_check_has_no_exemption():
    assert set(LINTER) == {"root_packages", "contracts"}
    exemptions = {"ignore_imports", "exhaustive_ignores", "allow_indirect_imports"}
    assert [contract["name"] for contract in LINTER["contracts"] if exemptions & set(contract)] == []


def test_every_part_of_the_core_has_a_layer(graph):
    (layers,) = (each["layers"] for each in LINTER["contracts"] if each.get("containers") == ["orthofit"])
    placed = {f"orthofit.{name}" for layer in layers for name in layer.split() if name not in ("|", ":")}
    # A model's folder spans two layers, and has contracts of its own.
    assert placed == graph.find_children("orthofit") - {"orthofit.models"} | {"orthofit.models.base"}
