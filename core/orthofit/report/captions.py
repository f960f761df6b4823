"""The words around the sets of estimates that the library hands to users."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.engine.estimation import Estimation
from orthofit.inference.effects import Parameter
from orthofit.inference.estimates import Caption, Estimates, EstimatesByLabel
from orthofit.report.estimate import effect_axis
from orthofit.report.phrases import capitalised, wald_text
from orthofit.report.presentation import presentation


def captioned_family(fit: Estimation, key: str) -> Estimates:
    """One of the model's further sets of estimates, with the model's own caption if it has one."""
    found = fit.family(key)
    usual = Caption(capitalised(key.replace("_", " ")), axis=_axis(fit, found))
    return replace(found, caption=presentation(fit).caption(key, usual), at=_places(fit.families[key].parameters))


def by_label(fit: Estimation, fits: Mapping[str, Estimates], title: str, heading: str) -> EstimatesByLabel:
    """Caption other fits of the same question. One with a value at each point of this fit's curve is a curve too."""
    captioned, axis, notes = {}, effect_axis(fit), []
    for label, found in fits.items():
        at = _places(fit.parameters) if len(found.names) == len(fit.names) else None
        axis = _axis(fit, found)
        caption = Caption(label, "Treatment" if at is None else presentation(fit).axis, axis)
        if not found.interval.tests_each and len(found.names) > 1:
            notes.append(
                f"{label} gives means, not effects. Test that its curve is flat: {wald_text(found.joint_test())}."
            )
        captioned[label] = replace(found, caption=caption, at=at)
    return EstimatesByLabel(captioned, Caption(f"{title}: {fit.sample.outcome.title}", heading, axis, tuple(notes)))


def _axis(fit: Estimation, found: Estimates) -> str:
    """The label of the main estimates' axis, unless these estimates are another kind of number."""
    own, outcome = fit.estimates, fit.sample.outcome.name
    if not found.interval.tests_each:
        return f"Mean of {outcome}"
    return effect_axis(fit) if own.interval.tests_each and own.null == found.null else f"Effect on {outcome}"


def _places(parameters: tuple[Parameter, ...]) -> Floats | None:
    return None if parameters[0].at is None else np.array([each.at for each in parameters], float)
