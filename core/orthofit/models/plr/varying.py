"""Partially linear effects that vary with some columns, beside fixed effects.

Taking out a unit's level leaves each row's treatment less that level. But the effect acts on the level too, and where
the effect differs between a unit's rows, that part stays in the outcome. It would bias the groups' effects wherever
the treatment varies more in one group, or an instrument moves it further.
"""

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.sample import Sample
from orthofit.inference.solver import Score
from orthofit.numerics.averages import mean
from orthofit.numerics.least_squares import Regression, inverse_of
from orthofit.numerics.products import dots, gram

_PENALTY = 0.01
"""For each row. It keeps the chance part of the levels within about a twentieth of the score's slope."""


def varying_score(sample: Sample, score: Score, basis: Floats) -> Score:
    """The score of an effect that is linear in the basis, from one whose columns are residuals."""
    each = score.interacted(basis)
    if not sample.fixed_effects:
        return Score(each.instrument, each.regressor, each.response)
    levels = sample.d - sample.within(sample.d)
    levels -= [mean(level, sample.weights) for level in levels.T]
    # Fixed effects were taken out of the outcome, so they come out of each product too.
    instrument, regressor = sample.within(each.instrument), sample.within(each.regressor)
    of_levels = sample.within(Score(levels, levels, score.response).interacted(basis).regressor)
    left = np.column_stack([each.response, regressor + of_levels])
    left -= _chance_part(sample, left, of_levels, Score(instrument, regressor, each.response))
    return Score(instrument, left[:, 1:], left[:, 0])


def _chance_part(sample: Sample, targets: Floats, of_levels: Floats, within: Score) -> Floats:
    """The targets' ridge regression on the levels' products, whose penalty follows the variation within levels.

    Levels that dwarf that variation could swamp the score's slope by chance. The penalty grows with the rows, so this
    step fades as that chance does, and leaves no bias in a large sample.
    """
    root = np.sqrt(sample.row_weights)[:, None]
    instrument, levels = within.instrument * root, of_levels * root
    first_stage = Regression(instrument).slopes(within.regressor * root)
    penalty = _PENALTY * np.count_nonzero(root) * first_stage.T @ gram(instrument) @ first_stage
    return dots(of_levels, (inverse_of(gram(levels) + penalty) @ dots(levels.T, (targets * root).T)).T)
