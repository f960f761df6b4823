"""From a specification and the library's inputs to a result, as `analysis.running` is from a table."""

from collections.abc import Mapping
from typing import Any

from orthofit.data.inputs import aligned_folds, samples_from
from orthofit.data.roles import ROLES, design_for
from orthofit.errors import SettingError, quoted
from orthofit.fit import fit_outcomes
from orthofit.postestimation.study_fit import StudyFit
from orthofit.spec.specification import Specification
from orthofit.work import Work


def result_from(
    spec: Specification, inputs: Mapping[str, Any], structure: Mapping[str, Any], folds: Any
) -> Work[StudyFit]:
    """`inputs` holds Y, D, X, Z, clusters, weights and a model's roles; `structure`, what implies a kind of data."""
    whole, samples = samples_from(**inputs, **structure)
    return fit_outcomes(_with_design(spec, structure), samples, aligned_folds(folds, whole))


def _with_design(spec: Specification, structure: Mapping[str, Any]) -> Specification:
    given = [name for name, values in structure.items() if values is not None]
    if given and not spec.is_set("design"):
        spec = spec.changed(design=design_for(given), model=spec.model)
    elif (
        {"unit", "fixed_effects"} & set(given)
        and "panel" in spec.model.requires.designs
        and spec.design.design == "series"
    ):
        spec = spec.changed(design="panel")
    if idle := [name for name in given if not ROLES[name].applies(spec)]:
        raise SettingError(f"{quoted(idle)} would have no effect in the {spec.model.title}. Leave it out.")
    return spec
