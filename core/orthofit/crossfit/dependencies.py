"""The order in which to learn nuisances that are made from the predictions of others."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from orthofit.crossfit.nuisances import Key, Nuisance, Predictions, predicted


def generations(nuisances: dict[Key, Nuisance]) -> list[dict[Key, Nuisance]]:
    """Those that depend on none, then those that depend only on these, and so on. Each keeps the order given."""
    for each in nuisances.values():
        if missing := [key for key in each.depends_on if key not in nuisances]:
            raise ValueError(f"The nuisance '{each.label}' depends on {missing[0]}, which the model does not learn.")
    sorter, found = TopologicalSorter({key: each.depends_on for key, each in nuisances.items()}), []
    try:
        sorter.prepare()
    except CycleError as error:
        circle = ", which depends on ".join(f"'{nuisances[key].label}'" for key in reversed(error.args[1]))
        raise ValueError(f"These nuisances depend on each other in a circle: {circle}.") from None
    while ready := sorter.get_ready():
        found.append({key: each for key, each in nuisances.items() if key in ready})
        sorter.done(*ready)
    return found


def ancestors(children: Iterable[Nuisance], nuisances: dict[Key, Nuisance]) -> dict[Key, Nuisance]:
    """The children's parents, the parents of those, and so on."""
    needed = {key for each in children for key in each.depends_on}
    for generation in reversed(generations(nuisances)):
        needed.update(*(each.depends_on for key, each in generation.items() if key in needed))
    return {key: each for key, each in nuisances.items() if key in needed}


def resolved(nuisances: dict[Key, Nuisance], predictions: Predictions) -> dict[Key, Nuisance]:
    """With the targets and weights that follow from one split's held-out predictions."""
    fitted = predicted(predictions)
    return {key: each.given(fitted) if each.depends_on else each for key, each in nuisances.items()}
