"""The propensities of a treatment with more than two levels."""

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import Fitted, Key
from orthofit.data.sample import Sample
from orthofit.inference.propensity import near_certain
from orthofit.models.arms.model import outcomes
from orthofit.numerics.averages import mean


def propensity_key(arm: int) -> Key:
    """Of an arm's propensity. The reference has no column among the treatments."""
    return Key("treatment", arm - 1) if arm else Key("treatment", 0, "reference")


def propensities(fitted: Fitted) -> Floats:
    """Arms × rows, unclipped. Each is learned against all the others, so they need not add up to 1."""
    return np.array([fitted[propensity_key(arm)] for arm in range(len(outcomes(fitted)))])


def stranded_by_arm(sample: Sample, fitted: Fitted) -> Floats:
    """For each arm, the share of all rows with hardly any counterparts in it."""
    unlikely = (near_certain(1 - each, 1 - mean(each, sample.weights)) for each in propensities(fitted))
    return np.array([mean(each.astype(float), sample.weights) for each in unlikely])
