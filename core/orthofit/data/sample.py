"""The numeric sample that every estimator starts from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.column import Column
from orthofit.data.periods import Periods
from orthofit.data.roles import Roles
from orthofit.data.steps import NO_PREPARATION, Preparation
from orthofit.data.table import DataTable, LedgerEntry
from orthofit.errors import Finding, Fix
from orthofit.numerics.absorption import Absorber
from orthofit.numerics.averages import column_ranges
from orthofit.numerics.least_squares import Regression
from orthofit.sampling.design import INDEPENDENT_ROWS, Sampling
from orthofit.sampling.groups import Clustering

_ENOUGH_ROWS, _ENOUGH_UNITS = 50_000, 50
_ROUNDING = 1e-9

Role: TypeAlias = Literal["outcome", "treatment", "instrument"]

HEAVY_LOSS = 0.2
"""Losing a larger share of the rows to missing values is worth a warning."""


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
    step: float = 1.0
    """For a number with two values, the gap between them. Unless that is 1, its effect is per unit."""
    reference_is_guess: bool = False
    """Whether neither the user nor the levels' words say which level is the untreated one."""
    from_past: bool = False
    """Whether it is a trend, a season or a lag that Orthofit added to the user's controls."""
    lag_of: str = ""
    """For such a lag of the outcome, a treatment or an instrument, that column's role."""

    @property
    def is_indicator(self) -> bool:
        return self.level is not None and self.step == 1

    @property
    def change(self) -> str:
        """What its effect is the effect of."""
        if self.is_indicator:
            return f"Going from {self.reference} to {self.level} in {self.source}"
        return f"A one-unit rise in {self.name}"

    @property
    def title(self) -> str:
        """Its name, with both of its levels unless those are 1 and 0 or are in the name already."""
        plain = not self.is_indicator or (self.level, self.reference) == ("1", "0") or self.name != self.source
        return self.name if plain else f"{self.name}: {self.level} vs {self.reference}"


@dataclass(frozen=True, eq=False)
class FixedEffect:
    """A category whose levels' means are taken out of the residuals, so that no learner has to find them."""

    name: str
    codes: Ints
    sources: tuple[str, ...]
    """The user's columns: the category itself, or the indicators that stand for it."""
    grouping: bool = False
    """Whether its levels are units, such as firms, too small or too closely tied to the folds to have indicators."""
    labels: Any = None
    """What the user calls each level, if they asked for this effect. It is then no control, and has no sources."""
    additive: bool = False
    """Whether the learners are kept from knowing its levels, so that it cannot interact with anything."""


@dataclass(frozen=True)
class Past:
    """What a series or a panel is adjusted for, of its own past."""

    trend: bool = False
    patterns: tuple[str, ...] = ()
    """The seasons, cycles and curves in time, each in words such as "12 seasons"."""
    lags: int = 0
    lagged: tuple[int, ...] = ()
    """Which columns have lags, counting through the outcome, the treatments, the instruments and the controls."""
    in_levels: str = ""
    """Why lags were ruled out, if they were. Any persistence is then left in the noise."""
    corrected: bool = False
    """Whether the estimate is corrected for the bias of lags beside unit effects."""


class Observed(NamedTuple):
    """The outcome, a treatment or an instrument, with its values."""

    role: Role
    place: int
    variable: Variable
    values: Floats

    def __str__(self) -> str:
        return f"{self.role} '{self.variable.name}'"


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
    fixed_effects: tuple[FixedEffect, ...] = ()
    sampling: Sampling = INDEPENDENT_ROWS
    """How the rows came to be. Its most used parts can also be read as properties of the sample."""
    past: Past | None = None
    """None unless the past is adjusted for wherever that is needed."""
    leads: Floats | None = None
    """Rows × horizons of the outcome's later values, NaN where unknown, for a model that has made them."""
    by_role: Mapping[str, tuple[Column, ...]] = field(default_factory=dict)
    """The columns in the roles that models declare, by the role's name. A gap is NaN, where the role allows one."""
    present: Mask | None = None
    """For each row of the input, whether it is still here; None if all are."""
    rows: Ints | None = None
    """Each observation's position in the table it was prepared from."""
    table: DataTable | None = None
    """The table that it was prepared from, with its derived columns."""
    steps: tuple[str, ...] = ()
    """How it was prepared, in sentences."""
    preparation: Preparation = NO_PREPARATION
    """The steps that prepared it, as values."""
    roles: Roles | None = None
    file_table: DataTable | None = None
    """The table as it was read, before any code became a gap or any levels were merged."""
    columns: tuple[Column, ...] = ()
    """Columns by which rows might turn out to be dependent. With `rows`, they have all of the table's rows."""
    index: Any = None
    """The pandas index that the inputs were aligned on."""
    ledger: tuple[LedgerEntry, ...] = ()
    findings: tuple[Finding, ...] = ()
    adopted: tuple[Fix, ...] = ()
    """The changes to the user's analysis that were adopted from the table."""

    @property
    def n(self) -> int:
        return len(self.y)

    @cached_property
    def row_numbers(self) -> Ints | None:
        """Each observation's number in the file."""
        return None if self.table is None else self.table.row_numbers[self.rows]

    def observed(self, *roles: Role) -> list[Observed]:
        """The columns in these roles. With no role named, the outcome, the treatments and the instruments."""
        parts: dict[Role, tuple[tuple[Variable, ...], Floats]] = {
            "outcome": ((self.outcome,), self.y[None]),
            "treatment": (self.treatments, self.d.T),
            "instrument": (self.instruments, self.z.T),
        }
        return [
            Observed(role, place, variable, parts[role][1][place])
            for role in roles or parts
            for place, variable in enumerate(parts[role][0])
        ]

    def listed(self, role: Role) -> str:
        """The user's columns in a role, for a sentence."""
        return ", ".join(dict.fromkeys(each.variable.source for each in self.observed(role)))

    @property
    def design(self) -> str:
        return self.sampling.design

    @property
    def weights(self) -> Floats | None:
        """None if the rows count alike, so that heavy arithmetic can skip them. Otherwise use `row_weights`."""
        return self.sampling.weights

    @cached_property
    def row_weights(self) -> Floats:
        """Each row's weight, which is 1 if none were given. Never write to it."""
        return np.ones(self.n) if self.weights is None else self.weights

    @property
    def clustering(self) -> Clustering | None:
        """The first way in which rows are clustered."""
        return next(iter(self.sampling.clusterings), None)

    @property
    def clusters(self) -> Ints | None:
        return None if self.clustering is None else self.clustering.codes

    @property
    def unit(self) -> Clustering | None:
        return self.sampling.unit

    @property
    def time(self) -> Periods | None:
        return self.sampling.time

    @property
    def blocks(self) -> Clustering | None:
        return self.sampling.blocks

    def with_sampling(self, **changes: Any) -> "Sample":
        """Make a copy with other values for fields of its `Sampling`."""
        return replace(self, sampling=replace(self.sampling, **changes))

    def clustered_by(self, *ways: Clustering | None) -> "Sample":
        """Make a copy whose only clusters are these. Any None is passed over."""
        return self.with_sampling(clusterings=tuple(filter(None, ways)))

    def noting(self, *findings: Finding) -> "Sample":
        """Make a copy with further findings."""
        return replace(self, findings=(*self.findings, *findings))

    @property
    def declared_effects(self) -> tuple[FixedEffect, ...]:
        """The fixed effects that the user asked for, as against controls that are absorbed."""
        return tuple(effect for effect in self.fixed_effects if not effect.sources)

    @cached_property
    def cache(self) -> dict[Any, Any]:
        """Where a model keeps what it derives from the sample alone."""
        return {}

    @property
    def control_names(self) -> set[str]:
        """The controls as the user counts them: a category is one control, however it is adjusted for."""
        absorbed = (name for effect in self.fixed_effects for name in effect.sources)
        return {*(variable.source for variable in self.controls if not variable.from_past), *absorbed}

    @property
    def n_controls(self) -> int:
        return len(self.control_names)

    @cached_property
    def control_ranges(self) -> Floats:
        """Each control's least value, and under it its greatest."""
        return column_ranges(self.x)

    def within(self, values: Floats) -> Floats:
        """The values, or each column of them, with the fixed effects taken out."""
        return self._absorber(values) if self.fixed_effects else values

    def centred(self, columns: Floats) -> Floats:
        """Take out the fixed effects or, if there are none, the means. A column that they explain becomes exactly 0."""
        shifted, weights = columns - columns[0], self.row_weights
        left = self.within(shifted) if self.fixed_effects else shifted - weights @ shifted / weights.sum()
        before, after = (np.einsum("ij,ij->j", each, each) for each in (shifted, left))
        left[:, after <= _ROUNDING**2 * before] = 0.0
        return left

    def unforeseen(self, values: Floats) -> Floats:
        """What is left of the values, or of each column of them, after the fixed effects, the trend and the lags."""
        added = [place for place, each in enumerate(self.controls) if each.from_past]
        if not added:
            return self.within(values)
        lines = Regression(self.centred(self.x[:, added]), self.weights)
        return lines.residuals(self.centred(values.reshape(self.n, -1))).reshape(values.shape)

    @cached_property
    def _absorber(self) -> Absorber:
        return Absorber([effect.codes for effect in self.fixed_effects], self.weights)

    @cached_property
    def some_units(self) -> Mask:
        """Mark a subset of whole units that is large enough for a quick check. Only a huge sample is thinned."""
        codes = max((effect.codes for effect in self.fixed_effects), key=np.max)
        return codes % max(min(self.n // _ENOUGH_ROWS, int(codes.max()) // _ENOUGH_UNITS), 1) == 0

    def row_name(self, position: int) -> str:
        if self.table is not None and self.rows is not None:
            return self.table.row_name(self.rows[position])
        return row_name(position if self.present is None else int(np.flatnonzero(self.present)[position]), self.index)

    def labelled(self, labels: Mapping[str, str]) -> "Sample":
        """Make a copy with other names for some columns."""

        def rename(variable: Variable) -> Variable:
            text = labels.get(variable.source, variable.source)
            return replace(variable, name=variable.name.replace(variable.source, text, 1), source=text)

        return replace(
            self,
            outcome=rename(self.outcome),
            treatments=tuple(map(rename, self.treatments)),
            instruments=tuple(map(rename, self.instruments)),
            # Controls keep their source, by which benchmarks and fixes find them.
            controls=tuple(replace(rename(variable), source=variable.source) for variable in self.controls),
        )

    def with_controls(self, places: Sequence[int] | Ints) -> "Sample":
        """Keep only the controls at these positions."""
        if len(places) == len(self.controls):
            return self
        return replace(self, x=self.x[:, places], controls=tuple(self.controls[place] for place in places))

    def without_past(self) -> "Sample":
        """Drop the trend, seasons and lags that were added to the user's controls."""
        return self.with_controls([place for place, each in enumerate(self.controls) if not each.from_past])

    def without_controls(self, names: Collection[str] | None = None) -> "Sample":
        """Drop the named controls or, with None, every control and fixed effect."""
        gone = {each.name for each in self.controls} if names is None else set(names)
        kept = [place for place, each in enumerate(self.controls) if not {each.name, each.source} & gone]
        return replace(
            self.with_controls(kept),
            past=self.past and (Past() if names is None else self._past_among(self.past, kept)),
            fixed_effects=tuple(
                effect for effect in self.fixed_effects if names is not None and gone.isdisjoint(effect.sources)
            ),
        )

    def _past_among(self, past: Past, kept: list[int]) -> Past:
        """Renumber the lagged columns, for a sample that keeps only the controls at these positions."""
        first, own = len(self.observed()), [at for at, each in enumerate(self.controls) if not each.from_past]
        left = [*range(first), *(first + place for place, at in enumerate(own) if at in kept)]
        return replace(past, lagged=tuple(left.index(place) for place in past.lagged if place in left))

    def dropping(self, dropped: Mask, reason: str = "") -> "Sample":
        """Drop the marked rows, and count them in the ledger under the reason."""
        if not dropped.any():
            return self
        rows, present = np.flatnonzero(~dropped), np.ones(self.n, bool) if self.present is None else self.present.copy()
        present[present] = ~dropped
        arrays = {name: getattr(self, name) for name in ("y", "d", "x", "z", "leads", "rows")}
        return replace(
            self,
            **{name: values[rows] for name, values in arrays.items() if values is not None},
            fixed_effects=tuple(replace(effect, codes=effect.codes[rows]) for effect in self.fixed_effects),
            sampling=self.sampling.take(rows),
            columns=tuple(column.take(rows) for column in self.columns) if self.rows is None else self.columns,
            by_role={role: tuple(column.take(rows) for column in own) for role, own in self.by_role.items()},
            present=present,
            ledger=(*self.ledger, LedgerEntry(reason, self.n - len(rows))),
        )

    def as_input(self, values: NDArray[Any], filler: float = np.nan) -> NDArray[Any]:
        """Row-level values, with the filler where a row of the caller's data was dropped."""
        if self.table is None and self.present is not None:
            count, kept = len(self.present), np.flatnonzero(self.present)
        elif self.table is not None and self.table.index is not None and self.rows is not None:
            count, kept = self.table.n_rows, self.rows
        else:
            return values
        whole = np.full((count, *values.shape[1:]), filler, values.dtype)
        whole[kept] = values
        return whole


def row_name(position: int, index: Any) -> str:
    """A row of an array, counted from 0, with its pandas label if that differs."""
    label = position if index is None else index[position]
    return f"row {position}" + ("" if str(label) == str(position) else f" (index label {label})")
