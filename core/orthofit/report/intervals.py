"""The table and the forest plot of any set of estimates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from orthofit.inference.effects import Parameter
from orthofit.inference.estimates import Estimates
from orthofit.render import numbers
from orthofit.render.chart import Axis, Band, Chart, Intervals, Line, Mark, Points, Role, Rule
from orthofit.render.table import Cell, Table, columns
from orthofit.report.phrases import level_text, set_text


class Entry(NamedTuple):
    """One estimate among several."""

    label: str
    estimates: Estimates
    row: int = 0
    role: Role = "primary"
    unit: float = 1.0
    """A forest plot draws the estimate as a multiple of this."""


def entries_of(estimates: Estimates) -> list[Entry]:
    return [Entry(name, estimates, row) for row, name in enumerate(estimates.names)]


def labelled_entries(fits: dict[str, Estimates], row: int = 0, role: Role = "primary") -> list[Entry]:
    return [Entry(label, estimates, row, role) for label, estimates in fits.items()]


def baseline_entries(parameter: Parameter, baselines: dict[str, Estimates]) -> list[Entry]:
    """What regressions say of the same treatment, if the parameter is an effect in the outcome's units."""
    return labelled_entries(baselines, parameter.treatment, "muted") if parameter.change else []


def interval_cell(estimates: Estimates, row: int, ends: Sequence[tuple[float, float]] | None = None) -> Cell:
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
    extra: dict[str, Sequence[Cell]] | None = None,
    *,
    tested: bool = True,
    simultaneous: bool = False,
) -> Table:
    """Means are not `tested` against zero. `simultaneous` adds the band, for entries that are one whole set."""
    extra = dict(extra or {})
    if simultaneous:
        found = entries[0].estimates
        bands = enumerate(zip(*found.simultaneous(), strict=True))
        extra["Simultaneous"] = [interval_cell(found, row, [ends]) for row, ends in bands]
    rows = tuple(
        (
            label,
            *numbers.aligned(estimates.theta[row], estimates.se[row]),
            *(
                numbers.fixed(estimates.t_stat[row] if estimates.interval.follows_from_se else np.nan),
                numbers.p_value(estimates.p_value[row]),
            )
            * tested,
            interval_cell(estimates, row),
            *(cells[place] for cells in extra.values()),
        )
        for place, (label, estimates, row, *_) in enumerate(entries)
    )
    interval = f"{level_text(entries[0].estimates.level)} interval"
    statistic = "z" if entries[0].estimates.freedom is None else "t"
    heads = columns(heading, "Estimate", "Std. error", *(statistic, "p") * tested, interval, *extra)
    return Table(caption, heads, rows, notes=(*notes, *_interval_notes(entries)))


def _interval_notes(entries: Sequence[Entry]) -> list[str]:
    """Each note once. One about an interval of another kind names its rows, unless it is about all of them."""
    notes = {found: found.interval.notes(found) for found in dict.fromkeys(entry.estimates for entry in entries)}
    written = []
    for note in dict.fromkeys(note for own in notes.values() for note in own):
        about = [entry for entry in entries if note in notes[entry.estimates]]
        is_named = len(about) < len(entries) and not about[0].estimates.interval.follows_from_se
        written.append(f"{', '.join(entry.label for entry in about)}: {note}" if is_named else note)
    return written


def forest(title: str, axis: str, entries: Sequence[Entry], rules: Sequence[Rule] = (), null: bool = True) -> Chart:
    """With `null`, a line marks no effect."""
    marks: list[Mark] = [*(Rule("x", at) for at in sorted({each.estimates.null for each in entries}) if null), *rules]
    readings = []
    for place, (label, estimates, row, role, unit) in enumerate(entries):
        theta = estimates.theta[row] / unit
        reading = f"{label}: {numbers.readable(theta)} ({set_text(estimates, row, 1 / unit)})"
        lower, upper = np.array(estimates.confidence_set(row) or [(estimates.theta[row],) * 2]).T / unit
        points = np.where(np.arange(len(lower)) == 0, theta, np.nan)
        marks.append(
            Intervals(np.full(len(lower), place), points, lower, upper, role=role, tooltips=(reading,) * len(lower))
        )
        readings.append(reading)
    levels = " or ".join(dict.fromkeys(level_text(entry.estimates.level) for entry in entries))
    description = f"Estimates with {levels} intervals. {'; '.join(readings[:12])}."
    return Chart(title, description, Axis(axis), Axis(categories=tuple(entry.label for entry in entries)), tuple(marks))


def curve(
    title: str,
    axes: tuple[Axis, Axis],
    at: Sequence[float],
    found: Estimates,
    others: Sequence[Mark] = (),
    zero_at: float | None = None,
) -> Chart:
    """Estimates along an axis, with their own intervals inside a band that covers all of them at once.

    `zero_at` is a place where the curve is zero by construction.
    """
    level = level_text(found.level)
    tips = tuple(
        f"{name}: {numbers.readable(found.theta[row])} ({set_text(found, row)})" for row, name in enumerate(found.names)
    )
    # An unbounded set runs off to well beyond the estimates.
    reach = np.abs(found.theta).max() + 10 * found.se.max()
    lines = np.array(
        [at, found.theta, *np.clip([*found.simultaneous(), found.ci_lower, found.ci_upper], -reach, reach)]
    )
    if zero_at is not None:
        lines = np.insert(lines, np.searchsorted(at, zero_at), [zero_at, 0, 0, 0, 0, 0], axis=1)
    marks = (
        Band(lines[0], lines[2], lines[3], label=f"{level} simultaneous band", role="quinary"),
        Band(lines[0], lines[4], lines[5], label=f"{level} intervals"),
        *others,
        Line(lines[0], lines[1], label="Estimate"),
        Points(at, found.theta, radius=3.5 if len(at) < 30 else 2, tooltips=tips),
    )
    return Chart(title, f"{title}, with {level} intervals. {'; '.join(tips[:: len(tips) // 12 + 1])}.", *axes, marks)
