"""Partially linear regression with instruments."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from orthofit.crossfit.nuisances import Fitted
from orthofit.data.sample import Sample
from orthofit.inference.effects import Effects
from orthofit.inference.solver import Score, regression_residuals
from orthofit.models.base import Menu, residualise
from orthofit.models.plr.model import PartiallyLinear, partialled_effects
from orthofit.models.requirements import INSTRUMENTS, Requirements
from orthofit.reasons import Reason

WITH_INSTRUMENT = {"row_effects": Reason.COMPLIERS, "policy": Reason.COMPLIERS, "sensitivity": Reason.INSTRUMENT}
"""The follow-ups that no model with an instrument has."""


class PartiallyLinearIV(PartiallyLinear):
    """The slope along the part of the treatment's residual that the instruments' residuals predict."""

    key, title, effect_name = "pliv", "partially linear IV model", "instrumental-variable coefficient"
    menu = Menu(
        "Partially linear with instruments",
        "The effect per unit, by instrument",
        "Partially linear, using only the part that the instrument moves.",
        rank=2,
    )
    requires = Requirements(roles=(INSTRUMENTS,), reduced_form="plr")
    refusals: ClassVar = WITH_INSTRUMENT

    def effects(self, sample: Sample, fitted: Fitted) -> Effects:
        (u, v), z = self.residuals(sample, fitted), residualise(sample, fitted, "instrument")
        predicted = z
        if z.shape[1] > 1:
            design = np.column_stack([np.ones(sample.n), z])
            predicted = v - regression_residuals(v[:, 0], design, sample.weights)[:, None]
        found = partialled_effects(sample, Score(predicted, v, u))
        return replace(found, moments=[Score(z, v, u)], confounding=None)
