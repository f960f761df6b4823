"""What is true of a simulated study, and the parts that its design is built from."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class World:
    """A tidy table and the truth about it. The outcome is `y`, the treatment `d`, and an instrument `z`.

    Units and groups are numbered from 0, and so are the periods, which are in the column `time`.
    """

    frame: pd.DataFrame
    effect: float | np.ndarray
    """One number, or in a policy change one for each row."""
    design: str = "rows"
    unit: str = ""
    cluster: str = ""
    blocks: str = ""
    controls: tuple[str, ...] = ()
    """Those without which the effect cannot be had. They are always given."""
    affected: tuple[str, ...] = ()
    """Controls that the treatment changes. They are given unless the user declares everything."""
    calendar: str = ""
    """How the time must be written, if that is not left to chance."""
    as_first_date: bool = False
    """Whether the file gives each unit's first treated date in place of the treatment."""
    flags: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Further flags of the command that a user who declares everything would give."""


def persistent(rng, shape, rho):
    """Stationary autoregressive noise of variance 1 along the last axis, or a random walk if `rho` is 1."""
    values = rng.normal(size=shape)
    scale = np.sqrt(1 - rho**2) if rho < 1 else 0.4
    for at in range(1, values.shape[-1]):
        values[..., at] = rho * values[..., at - 1] + scale * values[..., at]
    return values


def grid(units, periods):
    """The unit and the period of each row of a balanced panel."""
    return np.divmod(np.arange(units * periods), periods)


def groups(rng, least=20, most=60):
    """Each row's group, where the groups differ in size, and how many groups there are."""
    count, size = rng.integers(least, most), rng.integers(5, 25)
    return np.repeat(np.arange(count), rng.integers(size // 2 + 1, size * 3 // 2 + 2, count)), count


def covariates(rng, rows):
    """Three columns, the index by which they confound, and the controls to give. Half of the time there are none."""
    columns = {
        "income": rng.normal(40, 10, rows).round(2),
        "age": rng.integers(20, 65, rows),
        "female": rng.integers(0, 2, rows),
    }
    if rng.random() < 0.5:
        return columns, np.zeros(rows), ()
    index = 0.06 * (columns["income"] - 40) + 0.03 * (columns["age"] - 42) + 0.5 * (columns["female"] - 0.5)
    return columns, index, tuple(columns)


def assigned(rng, index):
    """A treatment that rises with the index: yes or no half of the time, and otherwise an amount."""
    latent = 0.6 * index + rng.normal(size=len(index))
    return (latent > 0).astype(int) if rng.random() < 0.5 else (5 + latent).round(3)


def effect_size(rng):
    return float(rng.choice([0, 0.5, 1, -1, 2]))


def starts(rng, units, periods, cohorts):
    """Each unit's first treated period, which is `periods` for those that are never treated."""
    dates = rng.choice(np.arange(min(2, periods - 1), periods), cohorts, replace=False)
    treated = rng.permutation(units) < units * rng.uniform(0.3, 0.7)
    return np.where(treated, rng.choice(dates, units), periods)


def growing(rng, since):
    """The effect at each distance from the start. It is 0 before that."""
    return (since >= 0) * rng.choice([-1, 1]) * (rng.uniform(0.3, 1) + rng.uniform(0.1, 0.6) * since)
