"""Advice about a control that was given before the other roles were known, and that they make wrong."""

from collections.abc import Iterator

import numpy as np

from orthofit.checks.running_variables import running_variable
from orthofit.data.sample import Sample
from orthofit.errors import Finding


def reviewed_findings(sample: Sample) -> Iterator[Finding]:
    """Yield the findings of the sample's preparation, with no advice to remove a time, a unit or a running variable."""
    for finding in sample.findings:
        names = [name for fix in finding.fixes for name in fix.drop_controls]
        if finding.code == "id_like_control" and (role := _role(sample, names[0])):
            if names[0] not in sample.control_names:
                message = f"'{names[0]}' is the {role}, and is written as labels, so it is not also used as a control."
                yield Finding("option_without_effect", "note", message, "It need not be among the controls.")
        elif names and (running := running_variable(sample, names)):
            yield running.finding
        else:
            yield finding


def _role(sample: Sample, name: str) -> str:
    """Whether the control is the "unit", or is the "time" or rises or falls with it, as a trend does."""
    if sample.unit and name == sample.unit.name:
        return "unit"
    if sample.time is None:
        return ""
    if name == sample.time.name:
        return "time"
    for place in (at for at, each in enumerate(sample.controls) if each.source == name):
        steps = np.diff(sample.x[np.argsort(sample.time.index, kind="stable"), place])
        if np.diff(np.sort(sample.time.index)).all() and ((steps > 0).all() or (steps < 0).all()):
            return "time"
    return ""
