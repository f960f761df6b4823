"""Which cohorts and event times an event study shows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from orthofit.errors import Fix, NotEstimableError, counted
from orthofit.models.did.adoption import Adoption, Cell


class Window(NamedTuple):
    """How many periods before and after the first treated one are shown. None sets no limit."""

    before: int | None = None
    after: int | None = None
    composition: str = "all"
    """With "balanced", every event time has the same cohorts. With "balanced_after", those from 0 on do."""

    @property
    def balanced(self) -> bool:
        return self.composition != "all"

    @property
    def is_whole(self) -> bool:
        return self == Window()

    @property
    def text(self) -> str:
        """The limits, as in "from −3 to +2"; empty if there are none."""
        start = "" if self.before is None else f"from {event_time_text(-self.before)}"
        end = "" if self.after is None else f"{'to' if start else 'up to'} {event_time_text(self.after)}"
        return f"{start} {end}".strip()

    def cells_by_time(self, adoption: Adoption, cells: Sequence[Cell]) -> dict[int, list[Cell]]:
        """The cells behind each event time, in rising order. It is empty if no treated period is left."""
        first, last = -math.inf if self.before is None else -self.before, math.inf if self.after is None else self.after
        shown = [cell for cell in cells if first <= adoption.since(cell) <= last]
        if self.balanced:
            shown = self._balanced(adoption, cells, shown)
        by_time: dict[int, list[Cell]] = {}
        for cell in sorted(shown, key=adoption.since):
            by_time.setdefault(adoption.since(cell), []).append(cell)
        return by_time if any(cell.is_treated for cell in shown) else {}

    def _balanced(self, adoption: Adoption, cells: Sequence[Cell], inside: list[Cell]) -> list[Cell]:
        """The cohorts that reach each end that is given, at the event times that all of them have."""
        throughout = self.composition == "balanced"
        before = self.before if throughout else None
        times: dict[int, set[int]] = {cell.cohort: set() for cell in inside if cell.is_treated}
        for cell in (cell for cell in inside if cell.cohort in times and (throughout or cell.is_treated)):
            times[cell.cohort].add(adoption.since(cell))
        earliest, latest = _span(adoption, cells)
        if not times or (before or 0) > -earliest or (self.after or 0) > latest:
            return []
        # Where periods have gaps, an end moves in to the nearest event time that occurs.
        every = set().union(*times.values())
        ends = {end for end, limit in ((min(every), before), (max(every), self.after)) if limit is not None}
        kept = {cohort: own for cohort, own in times.items() if ends <= own}
        shared = every.intersection(*kept.values())
        own = (cell for cell in inside if cell.cohort in kept)
        return [cell for cell in own if adoption.since(cell) in shared or not (throughout or cell.is_treated)]

    def refusal(self, adoption: Adoption, cells: Sequence[Cell]) -> NotEstimableError:
        """Why the window is empty."""
        earliest, latest = _span(adoption, cells)
        limits = {"periods_before": self.before, "periods_after": self.after}
        named = [f"{name} = {limit}" for name, limit in limits.items() if limit is not None]
        if self.balanced:
            cause = "no cohort is seen through all of it" if named else "the cohorts share no treated event time"
        else:
            cause = "it holds no treated period that has units to compare with"
        fixes = [Fix("Show every period", settings=tuple((name, None) for name in limits))] if named else []
        if self.balanced:
            named.append(f"composition = {self.composition}")
            fixes.append(Fix("Let the cohorts differ between periods", settings=(("composition", "all"),)))
        return NotEstimableError(
            f"The event study's window ({', '.join(named)}) is empty, since {cause}. No cohort is seen more than "
            f"{counted(-earliest, 'period')} before its treatment began, or more than {counted(latest, 'period')} "
            "after. Choose another window.",
            fixes,
        )


def _span(adoption: Adoption, cells: Sequence[Cell]) -> tuple[int, int]:
    """The first and the last event time at which any cohort is seen, counting its base."""
    first = min(adoption.between(cell.cohort, min(cell.period, cell.base)) for cell in cells)
    return first, max(map(adoption.since, cells))


def span_text(times: Sequence[int]) -> str:
    """Rising event times, as in "periods 0 to +2"."""
    first, last = event_time_text(times[0]), event_time_text(times[-1])
    return f"period {first}" if first == last else f"periods {first} to {last}"


def event_time_text(since: int) -> str:
    """An event time with its sign, for a sentence."""
    return f"{since:+d}".replace("-", "−") if since else "0"
