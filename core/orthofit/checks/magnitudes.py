"""The refusal of numbers too large or too small to compute with."""

import numpy as np

from orthofit.data.sample import Sample
from orthofit.errors import DataError

_LARGEST = 1e50
"""Variances of variances take fourth powers, and a float ends near 1e308."""


def check_magnitudes(sample: Sample) -> None:
    asked = [each[2:] for each in sample.observed()]
    variables = [*(variable for variable, _ in asked), *sample.controls]
    sizes = np.append([max(values.max(), -values.min()) for _, values in asked], np.abs(sample.control_ranges).max(0))
    for place in np.flatnonzero((sizes > _LARGEST) | ((sizes > 0) & (sizes < 1 / _LARGEST))):
        variable, size = variables[place], sizes[place]
        if size < 1:
            raise DataError(
                f"'{variable.name}' is nowhere larger than {size:.3g}, and values below {1 / _LARGEST:g} are too "
                "small to compute with. Give it in smaller units."
            )
        values = asked[place][1] if place < len(asked) else sample.x[:, place - len(asked)]
        row = int(np.abs(values).argmax())
        raise DataError(
            f"'{variable.name}' is {values[row]:.3g} in {sample.row_name(row)}, and values beyond {_LARGEST:g} are "
            "too large to compute with. If that is an error or a code, correct it; otherwise use larger units."
        )
