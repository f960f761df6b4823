"""A person's sample, reduced to the one treatment that the stepper and the planted test work with."""

from dataclasses import replace

import numpy as np

from orthofit.data.sample import Sample
from orthofit.errors import SettingError


def focused(sample: Sample, treatment: int, purpose: str) -> Sample:
    """Any other treatments become controls."""
    if sample.instruments:
        raise SettingError(
            f"{purpose} is for models in which the controls account for the confounding, and this one relies on an "
            "instrument. Use an analysis without instruments."
        )
    if len(sample.treatments) > 1:
        sample = replace(
            sample,
            d=sample.d[:, [treatment]],
            x=np.column_stack([sample.x, np.delete(sample.d, treatment, axis=1)]),
            treatments=(sample.treatments[treatment],),
            controls=(*sample.controls, *sample.treatments[:treatment], *sample.treatments[treatment + 1 :]),
        )
    if not sample.controls:
        raise SettingError(f"{purpose} needs at least one control. Add some to the analysis.")
    return replace(sample, columns=(), table=None)  # Simulations copy the sample to every worker, and never read those.
