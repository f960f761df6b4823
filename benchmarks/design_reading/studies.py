"""A whole study from a seed: a design, crossed with mess, crossed with how much the user declares."""

from dataclasses import dataclass

import numpy as np

from .designs import DESIGNS
from .mess import FORMATS, Messy, messy
from .world import World

DECLARED = ("everything", "parts", "roles")
LEARNERS = {"auto": 0.2, "lasso": 0.3, "ridge": 0.2, "ols": 0.3}
"""Each learner's share of the studies that have controls. The rest name no learner."""


@dataclass(frozen=True)
class Study:
    seed: int
    name: str
    world: World
    table: Messy
    file: str
    declared: str
    flags: dict[str, tuple[str, ...]]
    """What the user types, in the file's names."""

    def columns(self, *names):
        """The file's names for these columns of the world."""
        return tuple(column for name in names for column in self.table.names.get(name, ()))

    def command(self, folder):
        """Write the file into the folder, and give the arguments that analyse it."""
        FORMATS[self.file](self.table.frame, path := folder / self.file)
        words = [word for flag, values in self.flags.items() for word in (flag, *values)]
        return ["fit", str(path), *words, "--format", "json"]


def study(seed, name=None, declared=None):
    """The seed chooses the design and how much is declared, unless they are given."""
    choices, of_world, of_mess, of_user = np.random.default_rng([24, seed]).spawn(4)
    drawn = choices.choice(list(DESIGNS)), choices.choice(DECLARED, p=[0.2, 0.3, 0.5]), choices.choice(list(FORMATS))
    name, declared = name or str(drawn[0]), declared or str(drawn[1])
    world = DESIGNS[name](of_world)
    table = messy(of_mess, world)
    flags = {
        flag: tuple(column for value in values for column in table.names.get(value, (value,)))
        for flag, values in _typed(of_user, world, declared).items()
    }
    return Study(seed, name, world, table, str(drawn[2]), declared, flags)


def _typed(rng, world, declared):
    controls = world.controls if declared == "everything" else world.controls + world.affected
    flags = {"--outcome": ("y",), "--treatment": ("d",)} | ({"--instrument": ("z",)} if "z" in world.frame else {})
    if declared == "everything":
        flags |= _whole_design(world)
    elif declared == "parts":
        flags |= _some_of(rng, world)
        if world.design == "panel" and "--unit" not in flags and rng.random() < 0.3:
            controls += (world.unit,)  # A common try at fixed effects.
    learner = str(rng.choice(list(LEARNERS), p=list(LEARNERS.values())))
    if controls:
        flags |= {"--controls": controls} | ({} if learner == "auto" else {"--learner": (learner,)})
    return flags


def _whole_design(world):
    over_time = world.design in ("panel", "policy", "series") and "time" in world.frame
    roles = {
        "--unit": world.unit if over_time else "",
        "--time": "time" if over_time else "",
        "--cluster": world.cluster,
        "--blocks": world.blocks,
    }
    stated = {} if world.design == "experiment" else {"--design": (world.design,)}
    return {flag: (name,) for flag, name in roles.items() if name} | stated | world.flags


def _some_of(rng, world):
    """Some true statements, but not all. A user may name a panel's unit and time though the treatment never changes."""
    whole = _whole_design(world)
    if world.design == "rows":
        del whole["--design"]  # Alone, it would deny that there are clusters.
        whole |= {"--unit": (world.unit,), "--time": ("time",)} if world.unit else {}
    count = rng.integers(1, len(whole)) if len(whole) > 1 else 0
    return {str(flag): whole[flag] for flag in rng.permutation(list(whole))[:count]}
