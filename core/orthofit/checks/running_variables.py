"""Controls at a value of which the treatment jumps. Nobody may be advised to remove one.

Such a control decides who is treated and, as a rule, bears on the outcome too. Removing it lifts any refusal, and
gives a confident wrong number.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.column import Column
from orthofit.data.cutoffs import Cutoff, cutoff_in
from orthofit.data.sample import Observed, Sample
from orthofit.errors import Finding

_MOST_TRIED = 30
"""Among more controls, only those that go most closely with the treatment are sorted and searched."""

_SCREENED_ROWS = 5000


@dataclass(frozen=True, eq=False)
class RunningVariable:
    name: str
    decided: Observed
    """The treatment or instrument."""
    cutoff: Cutoff

    @property
    def seen(self) -> str:
        """It quotes no value of the column, since those on either side of the cutoff may each be one person's."""
        how = "switches" if self.cutoff.is_sharp else "jumps"
        return f"This looks like a cutoff: the {self.decided} {how} at one value of '{self.name}'."

    @property
    def advice(self) -> str:
        return (
            f"Leaving '{self.name}' out would give a biased estimate, since only rows just either side of a cutoff are "
            "alike. Comparing those is a regression discontinuity design, which Orthofit does not estimate yet."
        )

    def __str__(self) -> str:
        return f"{self.seen} {self.advice}"

    @property
    def finding(self) -> Finding:
        return Finding("looks_like_cutoff", "warning", self.seen, self.advice)


def running_variable(
    sample: Sample, names: Collection[str] | None = None, decided: Observed | None = None
) -> RunningVariable | None:
    """The column in which an instrument or a treatment jumps furthest, if any does.

    `names` are the columns to try, by default the controls. `decided` narrows the search to that column's jumps.
    """
    found = [
        RunningVariable(running.name, column, cutoff)
        for column in ([decided] if decided else sample.observed("instrument", "treatment"))
        if column.role != "outcome"
        for running in _columns(sample, _likeliest(sample, column.values) if names is None else names)
        if (cutoff := cutoff_in(running, column.values))
    ]
    return max(found, key=lambda each: abs(each.cutoff.jump) / np.ptp(each.decided.values), default=None)


def _likeliest(sample: Sample, values: Floats) -> list[str]:
    few = slice(None, None, max(sample.n // _SCREENED_ROWS, 1))
    x = sample.x[few] - sample.x[few].mean(axis=0)
    x /= np.abs(x).max(axis=0).clip(1e-300)
    closeness = np.abs((values[few] - values[few].mean()) @ x) / np.linalg.norm(x, axis=0).clip(1e-300)
    own = (sample.controls[at] for at in np.argsort(-closeness, kind="stable"))
    names = list(dict.fromkeys(each.source for each in own if not each.from_past))[:_MOST_TRIED]
    return list(dict.fromkeys([*names, *(name for effect in sample.fixed_effects for name in effect.sources)]))


def _columns(sample: Sample, names: Collection[str]) -> Iterator[Column]:
    """Those columns in the sample's rows, apart from the unit and the time."""
    plain = {each.source: at for at, each in reversed(list(enumerate(sample.controls))) if each.level is None}
    declared = {each.name for each in (sample.unit, sample.time) if each}
    for name in (name for name in names if name not in declared):
        if name in plain:
            yield Column(name, "number", sample.x[:, plain[name]])
        elif column := next((each for each in sample.columns if each.name == name), None):
            yield column if sample.rows is None else column.take(sample.rows)
