"""What a sample's numbers are measured in: logarithms, and treatments that are powers of another."""

import re
from typing import NamedTuple

import numpy as np

from orthofit.data.sample import Observed, Sample

_LOG_NAME = re.compile(r"(?:log|ln)(?:\((?P<inside>[^()+]+)\)|[_. ](?:of[_ ])?(?P<after>[^()+]+))", re.IGNORECASE)
_OTHER_SENSE = re.compile(r"\d|(?:in|out|on|off|id|one|base)(?:[_. ]|s?$)|.*(?:plus|100|sq|1p|p1$)", re.IGNORECASE)
"""As in log_in, log_10_income and log_wage_sq."""
_LARGEST_LOG = 50
_POWERS = (2, 3, 4)


class Logarithm(NamedTuple):
    """A column that is the natural logarithm of something."""

    of: str
    by_name: bool
    """Whether only its name says so."""


def logarithm(sample: Sample, column: Observed) -> Logarithm | None:
    """What the column is the logarithm of, if the step that made it or else its name says that it is one."""
    if column.variable.is_indicator or np.abs(column.values).max() > _LARGEST_LOG:
        return None
    # Found by its values, since a label may have replaced its name.
    for each in sample.table.columns if sample.table else ():
        if each.origins and np.array_equal(each.values[sample.rows], column.values):
            return Logarithm(each.log_of, False) if each.log_of else None
    match = _LOG_NAME.fullmatch(column.variable.name.strip())
    of = (match["inside"] or match["after"]).strip() if match else ""
    return Logarithm(of, True) if of and not _OTHER_SENSE.match(of) else None


class Power(NamedTuple):
    """A treatment that equals `factor` times the treatment at `base`, raised to `degree`."""

    base: int
    degree: int
    factor: float


def powers(sample: Sample) -> dict[int, Power]:
    """By place, the treatments that cannot move on their own because they are powers of another."""
    found: dict[int, Power] = {}
    numeric = [place for place, each in enumerate(sample.treatments) if each.level is None]
    for degree in _POWERS[::-1]:
        for base, place in ((base, place) for base in numeric for place in numeric if place != base):
            own, root = sample.d[:, place], sample.d[:, base]
            peak = np.abs(root).argmax()
            shape = (root / root[peak]) ** degree
            if place not in found and np.allclose(own / (own[peak] or 1.0), shape, rtol=0, atol=1e-6):
                found[place] = Power(base, degree, float(own[peak] / root[peak] ** degree))
    return found
