"""From a specification and the library's inputs to a result, as `analysis.running` is from a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from orthofit.arrays import Ints, Matrix
from orthofit.data.inputs import aligned_folds, samples_from
from orthofit.data.roles import ROLES, design_for
from orthofit.data.sample import Sample
from orthofit.errors import SettingError, counted, quoted
from orthofit.fit import fit_outcomes
from orthofit.postestimation.study_fit import StudyFit
from orthofit.spec.specification import Specification
from orthofit.work import Work


def result_from(
    spec: Specification, inputs: Mapping[str, Any], structure: Mapping[str, Any], folds: Matrix | None
) -> Work[StudyFit]:
    """Fit the arrays that an estimator was given.

    `inputs` holds Y, D, X, Z, the clusters, the weights and a model's own roles. `structure` holds the unit, the time,
    the fixed effects and the blocks, which imply a kind of data.
    """
    whole, samples = samples_from(**inputs, **structure)
    return fit_outcomes(_with_design(spec, structure), samples, given_folds(folds, whole, spec))


def given_folds(folds: Matrix | None, sample: Sample, spec: Specification) -> Ints | None:
    """The user's own folds as rows × repeats. A setting that they would override is refused."""
    given, settings = aligned_folds(folds, sample), spec.crossfit
    if given is None:
        return None
    if not spec.model.cross_fitted:
        raise SettingError(f"The {spec.model.title} does not split the rows, so folds would have no effect.")
    if spec.is_set("split"):
        raise SettingError("split says how to draw folds, so it would have no effect on the folds that are given.")
    if spec.is_set("n_folds") and np.any(given.max(axis=0) + 1 != settings.n_folds):
        raise SettingError(f"n_folds is {settings.n_folds}, but the given folds are not that many. Leave n_folds out.")
    if settings.n_repeats not in (None, given.shape[1]):
        columns = counted(given.shape[1], "column")
        raise SettingError(
            f"folds has {columns} for {counted(settings.n_repeats, 'repeat')}. Give one for each repeat."
        )
    return given


def _with_design(spec: Specification, structure: Mapping[str, Any]) -> Specification:
    given = [name for name, values in structure.items() if values is not None]
    could_be_panel = ("unit" in given or "fixed_effects" in given) and "panel" in spec.model.requires.designs
    if given and not spec.is_set("design"):
        spec = spec.changed(design=design_for(given), model=spec.model)
    elif could_be_panel and spec.design.design == "series":
        spec = spec.changed(design="panel")
    if idle := [name for name in given if not ROLES[name].applies(spec)]:
        raise SettingError(f"{quoted(idle)} would have no effect in the {spec.model.title}. Leave it out.")
    return spec
