"""Recognising a control that the treatment may have changed, because only the treated ever have it."""

from collections.abc import Iterator

import numpy as np

from orthofit.arrays import Mask
from orthofit.data.column import Column
from orthofit.errors import Fix, quoted
from orthofit.recognition.proposal import Proposal, Stage, rule
from orthofit.recognition.scan import Scan

_LEAST_SHARE = 0.05
"""Of the treated. Adjusting for something rarer takes away little of the effect."""

_BY_CHANCE = 1e-6
_SCREENED = 60


def _applies(scan: Scan) -> bool:
    """A policy change asks for itself, since it can tell how much the answer matters."""
    return (
        scan.spec.design.design not in ("policy", "series") and bool(scan.controls) and len(scan.roles.treatments) == 1
    )


@rule(Stage.CONTROLS, "controls that only the treated have", _applies)
def affected_controls(scan: Scan) -> Iterator[Proposal]:
    """A control that has one value in all untreated rows, as taking part has where nobody was eligible."""
    untreated = scan.untreated
    few = scan.rows[scan.some[untreated[scan.some]][:_SCREENED]]
    if len(few) < 10:
        return
    settled = {scan.table.find(name) for name in scan.spec.design.unaffected}
    columns = [each for each in scan.controls if each not in settled]
    values = np.array([each.values[few] for each in columns]).reshape(len(columns), len(few))
    steady = np.flatnonzero(np.fmin.reduce(values, axis=1) == np.fmax.reduce(values, axis=1))
    found = [scan.controls[columns[at]] for at in steady if _only_among_treated(scan, columns[at], untreated)]
    if not found:
        return
    # Each is asked about alone, since the answers may differ.
    name, treatment = found[0], scan.treatment.name
    usual = (column := scan.table.column(name)).label(np.nanmax(scan.values(column)[untreated]))
    remove = Fix(
        "Yes, it may have",
        drop_controls=(name,),
        follows=f"'{name}' is no longer a control, so the estimate includes any effect that runs through it.",
    )
    keep = Fix(
        "No, it was settled beforehand",
        additions=(("unaffected", name),),
        follows=f"'{name}' stays a control, and the comparison rests on the rows where it is {usual}.",
    )
    seen = (
        f"The control {quoted([name])} is {usual} in every row without '{treatment}', and differs only in rows with it."
    )
    yield Proposal("affected_control", seen, (remove, keep), f"Could '{treatment}' have changed '{name}'?")


def _only_among_treated(scan: Scan, column: Column, untreated: Mask) -> bool:
    sampled = scan.sampled(column)[untreated[scan.some]]
    if (usual := np.fmin.reduce(sampled)) != np.fmax.reduce(sampled):
        return False
    # Where an amount is 0, other amounts often are too: a player with no hits has no home runs.
    if scan.treatment.kind == "number" and not (scan.two_treatments or column.two_values()):
        return False
    differs = np.abs(scan.values(column) - usual) > 0
    count, treated = int(differs.sum()), scan.n - int(untreated.sum())
    # One that differs in every treated row restates the treatment, which has a refusal of its own.
    if differs[untreated].any() or not _LEAST_SHARE * treated <= count < treated:
        return False
    if groups := scan.named(scan.roles.cluster or scan.roles.unit):
        count = len(np.unique(scan.values(groups)[differs]))
    return bool((treated / scan.n) ** count < _BY_CHANCE)
