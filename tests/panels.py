"""Small panels and series with a known effect."""

import numpy as np
import pandas as pd

import orthofit

NEVER = 99


def panel(starts=(3,) * 10 + (5,) * 10 + (NEVER,) * 20, periods=7, seed=0, noise=0.3):
    """Each unit is treated from its start; the effect is 1 in the first period and grows by 1 a period."""
    rng, units = np.random.default_rng(seed), len(starts)
    unit, time = np.repeat(np.arange(units), periods), np.tile(np.arange(periods), units)
    gain = np.maximum(time - np.array(starts)[unit] + 1, 0)
    x, level = rng.normal(size=(2, units))[:, unit]
    y = 3 * level + 0.5 * time + gain + noise * rng.normal(size=len(unit))
    dose = level + rng.normal(size=len(unit))
    return pd.DataFrame(
        {"firm": unit, "year": 2000 + time, "y": y, "d": (gain > 0) * 1, "x": x, "dose": dose, "gain": gain}
    )


def policy_fit(rows, outcome="y", **options):
    """A difference in differences of a `panel`."""
    return orthofit.estimate(rows, outcome, "d", unit="firm", time="year", model="did", **options)


def series(periods=200, seed=0):
    """The response to d is 0.8 × 0.6^h. The instrument z is part of d."""
    x, z, shock, noise = np.random.default_rng(seed).normal(size=(4, periods))
    y, d = np.zeros(periods), 0.5 * x + z + shock
    for at in range(1, periods):
        y[at] = 0.6 * y[at - 1] + 0.8 * d[at] + x[at] + noise[at]
    return pd.DataFrame({"year": 1800 + np.arange(periods), "y": y, "d": d, "x": x, "z": z})
