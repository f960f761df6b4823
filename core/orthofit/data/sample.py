"""The numeric sample that every estimator starts from."""

from dataclasses import dataclass

from orthofit.arrays import Floats, Ints
from orthofit.errors import Finding


@dataclass(frozen=True)
class Variable:
    """One numeric column of a sample, and where it came from."""

    name: str
    source: str
    """The user's column. The indicators of one category share it."""
    level: str | None = None
    """For an indicator, the value coded 1."""
    reference: str | None = None
    """For an indicator, the value it is compared with."""


@dataclass(frozen=True)
class LedgerEntry:
    reason: str
    rows_dropped: int


@dataclass(frozen=True, eq=False)
class Sample:
    """Finite float64 arrays with one row per observation, in the input's order."""

    y: Floats
    d: Floats
    """Rows × treatments."""
    x: Floats
    """Rows × controls, in either memory order. May be the caller's own array: never write to it."""
    z: Floats
    """Rows × instruments; no columns when there are none."""
    outcome: Variable
    treatments: tuple[Variable, ...]
    controls: tuple[Variable, ...]
    instruments: tuple[Variable, ...] = ()
    weights: Floats | None = None
    """Non-negative, with mean 1."""
    weights_name: str | None = None
    clusters: Ints | None = None
    """Codes 0 … G − 1, in order of first appearance."""
    cluster_name: str | None = None
    rows: Ints | None = None
    """Each observation's position in the table it was prepared from."""
    index: object = None
    """The pandas index that the inputs were aligned on."""
    ledger: tuple[LedgerEntry, ...] = ()
    findings: tuple[Finding, ...] = ()

    @property
    def n(self) -> int:
        return len(self.y)

    @property
    def n_controls(self) -> int:
        """As the user counts them: a category is one, however many indicators it has."""
        return len({variable.source for variable in self.controls})
