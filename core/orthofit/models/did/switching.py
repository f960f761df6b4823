"""When a treatment switches on and off in the units of a table whose design is still being read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orthofit.arrays import Ints, Mask
from orthofit.data.column import Column
from orthofit.data.steps import OVER_TIME
from orthofit.numerics.averages import is_nested
from orthofit.recognition.layout import Layout

MOST_LEFT_OUT = 30
"""The most units that an answer offers to leave out because their treatment switches off."""

_SCREENED_UNITS = 500


@dataclass(frozen=True, eq=False)
class Timing:
    """When a yes-or-no treatment is on in each unit of a layout."""

    layout: Layout
    on: Mask
    places: Ints | None = None
    """Each period's place in time, where the layout does not know it."""

    @cached_property
    def _periods(self) -> Ints:
        """In the narrowest type that holds them, since making large arrays is most of the cost."""
        periods = self.layout.periods if self.places is None else self.places[self.layout.periods]
        return periods.astype(np.min_scalar_type(-2 * self.layout.n_periods - 1))

    @cached_property
    def starts(self) -> Ints:
        """Each unit's first period with the treatment; the number of periods if it has none."""
        layout = self.layout
        firsts = np.full(layout.n_units, layout.n_periods, self._periods.dtype)
        # Arithmetic is quicker than `np.where` when the rows are shuffled.
        np.minimum.at(firsts, layout.units, self._periods + ~self.on * firsts.dtype.type(layout.n_periods))
        return firsts.astype(np.intp)

    @cached_property
    def _last_without(self) -> Ints:
        """Each unit's last period without the treatment; −1 if it has none."""
        layout = self.layout
        lasts = np.full(layout.n_units, -1, self._periods.dtype)
        np.maximum.at(lasts, layout.units, self._periods - self.on * lasts.dtype.type(layout.n_periods))
        return lasts

    @cached_property
    def stops(self) -> Mask:
        """The units in which it is off again after it began."""
        return self._last_without >= self.starts

    @cached_property
    def begins(self) -> Mask:
        """The units that are seen without it, and then with it for good."""
        return (self._last_without >= 0) & (self.starts < self.layout.n_periods) & ~self.stops

    @property
    def plainly_comes_and_goes(self) -> bool:
        """Whether the first units of a large table show already that it is no policy, whichever way it is coded."""
        layout = self.layout
        if layout.n_units < 4 * _SCREENED_UNITS:
            return False
        rows = np.flatnonzero(layout.units < _SCREENED_UNITS)
        rows = rows[np.lexsort((layout.periods[rows], layout.units[rows]))]
        units = layout.units[rows]
        steps = np.diff(self.on[rows].astype(np.int8)) * (np.diff(units) == 0)
        return bool((steps > 0).any()) and len(np.unique(units[1:][steps < 0])) > MOST_LEFT_OUT

    @property
    def is_staggered(self) -> bool:
        """Whether some units are treated already when others begin."""
        return bool(np.ptp(self.starts[self.starts < self.layout.n_periods]) > 0)

    def sentence(self, name: str) -> str:
        layout, starts = self.layout, self.starts[self.begins]
        steps = layout.scan.preparation.derived
        if not layout.scan.roles.time and any(each.name == name and each.operation in OVER_TIME for each in steps):
            return f"The table follows {layout.described}; '{name}' begins in some of them."  # Its dates need the time.
        first, last = (layout.period_label(int(each)) for each in (starts.min(), starts.max()))
        when = f"between {first} and {last}" if first != last else f"in {first}"
        if not (layout.time.periods and layout.time.periods.unit):
            when = f"when {layout.time.title} was {when.removeprefix('in ')}"
        return f"The table follows {layout.described}; '{name}' began in {len(starts):,} of them {when}."


def timing_controls(timing: Timing) -> tuple[str, ...]:
    """The controls that only say when each unit began, or how long ago. With them, no like unit would be left."""
    layout, scan = timing.layout, timing.layout.scan
    places = scan.some[scan.some < len(layout.units)][:1000]
    starts, periods = timing.starts[layout.units[places]], layout.periods[places]
    is_treated = starts < layout.n_periods

    def restates(column: Column) -> bool:
        values = np.nan_to_num(layout.values(column)[places], nan=np.inf)
        since = (periods - starts + layout.n_periods) * is_treated
        if is_nested(periods, values):
            return False
        return any(is_nested(key, values) and len(np.unique(values)) > 2 for key in (starts, since))

    few = layout.n_units < 2 * len(np.unique(timing.starts))
    return () if few else tuple(name for column, name in scan.controls.items() if restates(column))
