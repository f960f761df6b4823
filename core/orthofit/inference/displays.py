"""The table, the forest plot and the curve of any set of estimates."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from orthofit.arrays import Floats
from orthofit.inference.intervals import Statistics
from orthofit.render import numbers
from orthofit.render.chart import SERIES, Axis, Band, Chart, Intervals, Line, Mark, Points, Role, Rule
from orthofit.render.numbers import level_text, range_text, readable
from orthofit.render.table import Cell, Table, columns


class Entry(NamedTuple):
    """One estimate among several."""

    label: str
    estimates: Statistics
    row: int = 0
    role: Role = "primary"
    unit: float = 1.0
    """A forest plot draws the estimate as a multiple of this."""


def entries_of(estimates: Statistics) -> list[Entry]:
    return [Entry(name, estimates, row) for row, name in enumerate(estimates.names)]


def labelled_entries(fits: Mapping[str, Statistics], row: int = 0, role: Role = "primary") -> list[Entry]:
    return [Entry(label, estimates, row, role) for label, estimates in fits.items()]


def set_text(estimates: Statistics, row: int = 0, scale: float = 1.0) -> str:
    """An interval, or an Anderson–Rubin set of any shape, in words."""

    def piece(low: float, high: float) -> str:
        if math.isinf(low):
            return "any value" if math.isinf(high) else f"below {readable(high * scale)}"
        if math.isinf(high):
            return f"above {readable(low * scale)}"
        return range_text(low * scale, high * scale)

    return ", or ".join(piece(*ends) for ends in estimates.confidence_set(row)) or "empty"


def interval_cell(estimates: Statistics, row: int, ends: Sequence[tuple[float, float]] | None = None) -> Cell:
    decimals = numbers.decimals_for([estimates.theta[row], estimates.se[row]])
    pieces = [
        numbers.interval(numbers.fixed(low, decimals), numbers.fixed(high, decimals))
        for low, high in (estimates.confidence_set(row) if ends is None else ends)
    ]
    return pieces[0] if len(pieces) == 1 else " or ".join(piece.typeset[0] for piece in pieces) or "empty"


def interval_table(
    caption: str,
    heading: str,
    entries: Sequence[Entry],
    notes: Sequence[str] = (),
    extra: Mapping[str, Sequence[Cell]] | None = None,
    *,
    tested: bool = True,
    simultaneous: bool = False,
) -> Table:
    """A table of estimates. Means are not `tested`. `simultaneous` adds the band, if the entries are one whole set."""
    extra = dict(extra or {})
    if simultaneous:
        found = entries[0].estimates
        bands = enumerate(zip(*found.simultaneous(), strict=True))
        extra["Simultaneous"] = [interval_cell(found, row, [ends]) for row, ends in bands]
    rows = tuple(
        (
            label,
            *numbers.aligned(estimates.theta[row], estimates.se[row]),
            *(_test_cells(estimates, row) if tested else ()),
            interval_cell(estimates, row),
            *(cells[place] for cells in extra.values()),
        )
        for place, (label, estimates, row, *_) in enumerate(entries)
    )
    interval = f"{level_text(entries[0].estimates.level)} interval"
    statistic = "z" if entries[0].estimates.freedom is None else "t"
    heads = columns(heading, "Estimate", "Std. error", *((statistic, "p") if tested else ()), interval, *extra)
    return Table(caption, heads, rows, notes=(*notes, *_interval_notes(entries)))


def _test_cells(found: Statistics, row: int) -> tuple[Cell, Cell]:
    """The statistic is left out if the p-value does not come from it."""
    statistic = found.t_stat[row] if found.interval.follows_from_se else np.nan
    return numbers.fixed(statistic), numbers.p_value(found.p_value[row])


def _interval_notes(entries: Sequence[Entry]) -> list[str]:
    """The intervals' notes, each once. A note about an unusual interval names its rows, unless it is about all."""
    notes = {found: found.interval.notes(found) for found in dict.fromkeys(entry.estimates for entry in entries)}
    written = []
    for note in dict.fromkeys(note for own in notes.values() for note in own):
        about = [entry for entry in entries if note in notes[entry.estimates]]
        is_named = len(about) < len(entries) and not about[0].estimates.interval.follows_from_se
        written.append(f"{', '.join(entry.label for entry in about)}: {note}" if is_named else note)
    return written


def _reading(entry: Entry) -> str:
    label, estimates, row, _, unit = entry
    return f"{label}: {readable(estimates.theta[row] / unit)} ({set_text(estimates, row, 1 / unit)})"


def forest(title: str, axis: str, entries: Sequence[Entry], rules: Sequence[Rule] = (), null: bool = True) -> Chart:
    """A forest plot, with a row for each entry. With `null`, a line marks no effect."""
    marks: list[Mark] = [*(Rule("x", at) for at in sorted({each.estimates.null for each in entries}) if null), *rules]
    readings = [*map(_reading, entries)]
    for place, (_, estimates, row, role, unit) in enumerate(entries):
        lower, upper = np.array(estimates.confidence_set(row) or [(estimates.theta[row],) * 2]).T / unit
        points = np.where(np.arange(len(lower)) == 0, estimates.theta[row] / unit, np.nan)
        places, tips = np.full(len(lower), place), (readings[place],) * len(lower)
        marks.append(Intervals(places, points, lower, upper, role=role, tooltips=tips))
    levels = " or ".join(dict.fromkeys(level_text(entry.estimates.level) for entry in entries))
    description = f"Estimates with {levels} intervals. {'; '.join(readings[:12])}."
    return Chart(title, description, Axis(axis), Axis(categories=tuple(entry.label for entry in entries)), tuple(marks))


def curve(
    title: str,
    axes: tuple[Axis, Axis],
    at: Sequence[float] | Floats,
    found: Statistics,
    others: Sequence[Mark] = (),
    zero_at: float | None = None,
) -> Chart:
    """Estimates along an axis, with their own intervals inside a band that covers all of them at once.

    `zero_at` is a place where the curve shows no effect by construction.
    """
    level = level_text(found.level)
    tips = tuple(map(_reading, entries_of(found)))
    # An unbounded set runs off to well beyond the estimates.
    reach = np.abs(found.theta).max() + 10 * found.se.max()
    ends = np.clip([*found.simultaneous(), found.ci_lower, found.ci_upper], -reach, reach)
    lines = np.array([at, found.theta, *ends])
    if zero_at is not None:
        lines = np.insert(lines, np.searchsorted(at, zero_at), [zero_at, *[found.null] * 5], axis=1)
    marks = (
        Band(lines[0], lines[2], lines[3], label=f"{level} simultaneous band", role="quinary"),
        Band(lines[0], lines[4], lines[5], label=f"{level} intervals"),
        *others,
        Line(lines[0], lines[1], label="Estimate"),
        Points(at, found.theta, radius=3.5 if len(at) < 30 else 2, tooltips=tips),
    )
    return Chart(title, f"{title}, with {level} intervals. {'; '.join(tips[:: len(tips) // 12 + 1])}.", *axes, marks)


def curves(
    title: str, axes: tuple[Axis, Axis], lines: Mapping[str, tuple[Floats, Statistics]], rules: Sequence[Rule] = ()
) -> Chart:
    """Several curves by their labels, each given as its places along the axis and its estimates there."""
    marks: list[Mark] = [*rules]
    has_bands = len(lines) <= len(SERIES)  # Any more would hide one another.
    for place, (label, (at, found)) in enumerate(lines.items()):
        role = SERIES[place % len(SERIES)]
        if has_bands:
            marks.append(Band(at, found.ci_lower, found.ci_upper, role=role))
        marks.append(Line(at, found.theta, role=role, dashed=place >= len(SERIES), label=label))
    description = f"{title}, with a line for each of these: {'; '.join(lines)}."
    return Chart(title, description, *axes, tuple(marks))
