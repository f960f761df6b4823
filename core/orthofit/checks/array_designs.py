"""Warnings where arrays show a design that their estimator class does not have.

A class is a choice of model, so it stays. The rules that read a table are run on the columns that it was given.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from orthofit.checks.groupings import groupings_of
from orthofit.data.column import Column
from orthofit.data.roles import Roles
from orthofit.data.sample import Sample
from orthofit.data.steps import NO_PREPARATION
from orthofit.data.table import DataTable
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding
from orthofit.models.did.recognition import policy
from orthofit.recognition.panel import panel
from orthofit.recognition.scan import Scan

_ADVICE = {
    "staggered_adoption": "Use `DoubleMLDID`, with the unit and the time.",
    "looks_like_panel": "Give the unit and the time to `fit`, as `unit` and `time`.",
}


def designs_in_arrays(estimation: Estimation) -> Iterator[Finding]:
    sample = estimation.sample
    if sample.table is not None or sample.design in ("policy", "experiment") or sample.leads is not None:
        return
    named = {each.name: each.codes for each in sample.sampling.clusterings}
    named |= {each.name: each.codes for each in sample.declared_effects}
    if not (named or any(groupings_of(sample))):
        return
    columns = {name: Column(name, "number", codes.astype(float)) for name, codes in named.items()}
    columns |= {each.name: each for each in _given(sample)}
    outcome, treatment = sample.outcome.name, sample.treatments[0].name
    unit, time = (each.name if each else None for each in (sample.unit, sample.time))
    roles = Roles(outcome, (treatment,), unit=unit, time=time)
    table = DataTable("arrays", tuple(columns.values()), np.arange(sample.n) + 1)
    scan = Scan(table, roles, estimation.spec, NO_PREPARATION, np.ones(sample.n, bool))
    rules = [policy] if sample.design == "panel" else [policy, panel]
    warnings = (each for rule in rules for proposal in rule.proposals(scan) for each in proposal.warnings)
    if found := next((each for each in warnings if each.code in _ADVICE), None):
        yield replace(found, remedy=f"{found.remedy} {_ADVICE[found.code]}", fixes=())


def _given(sample: Sample) -> Iterator[Column]:
    yield from (
        Column(each.name, "number", sample.x[:, at]) for at, each in enumerate(sample.controls) if not each.level
    )
    yield from sample.columns
    if sample.unit:
        yield Column(sample.unit.name, "number", sample.unit.codes.astype(float))
    if sample.time:
        yield replace(sample.time.column, name=sample.time.name)
    yield Column(sample.outcome.name, "number", sample.y)
    yield Column(sample.treatments[0].name, "number", sample.d[:, 0])
