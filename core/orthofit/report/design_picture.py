"""A small picture of how the rows came about, to show before anything is fitted. Its size never depends on the data."""

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data.periods import Periods
from orthofit.data.sample import Sample
from orthofit.render.chart import Axis, Bars, Cells, Chart, Line, Mark, Points
from orthofit.report.phrases import counted
from orthofit.sampling.groups import Clustering, ranks

_MOST_BANDS, _MOST_PERIODS, _MOST_POINTS, _MOST_GROUPS = 50, 60, 240, 60
_MOST_SPACED = 16
"""More bands than this are too thin for gaps between them."""
_MOST_TIME_LABELS = 12
_ASPECT = 0.22
_FILLED = 0.8
"""Of the room that a band or a bar has. The rest is the gap to its neighbour."""
_PALE = 0.25


def design_picture(sample: Sample) -> Chart | None:
    """Draw who is treated when, a series over time, or the sizes of the clusters. Separate rows have no picture."""
    if sample.time and sample.unit:
        return _treatment_map(sample, sample.unit, sample.time)
    if sample.time:
        return _outcome_over_time(sample, sample.time)
    groups = sample.clustering or sample.unit
    return _groups(sample, groups) if groups else None


def _assigned(sample: Sample) -> tuple[str, Floats, bool]:
    """The treatment's name, its values from 0 to 1, and whether it has only those two. Arms count as one treatment."""
    first = sample.treatments[0]
    own = [place for place, each in enumerate(sample.treatments) if each.source == first.source]
    values = sample.d[:, own].sum(axis=1) if first.is_indicator else sample.d[:, 0]
    low, high = values.min(), values.max()
    if ((values == low) | (values == high)).all():
        return first.source, (values > low).astype(float), True
    order = ranks(values)
    return first.source, order / order.max(), False


def _means(codes: Ints, values: Floats, size: int) -> tuple[Floats, Ints]:
    """The mean and the number of rows for each code. A code without rows has the mean NaN."""
    counts = np.bincount(codes, minlength=size)
    return np.bincount(codes, values, size) / np.where(counts, counts, np.nan), counts


def _time_axis(time: Periods, n_periods: int) -> Axis:
    """Period i stands at i, under its name as the data write it."""
    observed = np.flatnonzero(np.bincount(time.index))
    named = observed[:: -(-len(observed) // _MOST_TIME_LABELS)].tolist()
    return Axis(time.name, limits=(-0.5, n_periods - 0.5), named=tuple((each, time.label(each)) for each in named))


def _with_gaps(values: Floats, filled: float = _FILLED) -> tuple[Floats, Floats]:
    """Edges from 0 to 1, and the values with a zero after each, so that neighbours do not touch."""
    starts = np.arange(len(values))[:, None] + np.array([0, filled]) + (1 - filled) / 2
    spaced = np.zeros((2 * len(values) - 1, *values.shape[1:]))
    spaced[::2] = values
    return starts.ravel() / len(values), spaced


def _treatment_map(sample: Sample, unit: Clustering, time: Periods) -> Chart:
    """A band for each unit, or for several, with those that are treated first or most at the top."""
    name, amount, is_yes_or_no = _assigned(sample)
    n_units, n_periods = len(unit.labels), int(time.index.max()) + 1
    entry, start = np.full((2, n_units), n_periods)
    np.minimum.at(entry, unit.codes, time.index)
    np.minimum.at(start, unit.codes, np.where(amount == 1, time.index, n_periods) if is_yes_or_no else 0)
    place = np.argsort(np.lexsort((entry, -_means(unit.codes, amount, n_units)[0], start)))
    bands, spans = min(n_units, _MOST_BANDS), min(n_periods, _MOST_PERIODS)
    band, span = place * bands // n_units, np.arange(n_periods) * spans // n_periods
    mean, rows = _means(band[unit.codes] * spans + span[time.index], amount, bands * spans)
    room = np.outer(np.bincount(band), np.bincount(span))
    observed, mean = np.minimum(rows.reshape(room.shape) / room, 1), np.nan_to_num(mean).reshape(room.shape)
    across = np.searchsorted(span, np.arange(spans + 1)) - 0.5
    filled = _FILLED if bands <= _MOST_SPACED else 1
    down, ground = _with_gaps(_PALE * observed * (mean < 1), filled)
    labels = ("Untreated", "Treated") if is_yes_or_no else (f"Less {name}", f"More {name}")
    marks = (
        Cells(across, down * n_units, ground, role="muted", label=labels[0]),
        Cells(across, down * n_units, _with_gaps(observed * mean)[1], label=labels[1]),
    )
    title = "Who is treated when" if is_yes_or_no else f"How {name} varies across the units and over time"
    description = (
        f"A map of '{name}' for {counted(n_units, 'unit')} of '{unit.name}' over {counted(n_periods, 'period')} of "
        f"'{time.name}'. It is blank where there are no rows."
    )
    up = Axis(f"Units of {unit.name}", limits=(n_units, 0), integer=True)
    return Chart(title, description, _time_axis(time, n_periods), up, marks, aspect=_ASPECT)


def _outcome_over_time(sample: Sample, time: Periods) -> Chart:
    n_periods, name = int(time.index.max()) + 1, sample.outcome.name
    spans = min(n_periods, _MOST_POINTS)
    span = time.index.astype(np.int64) * spans // n_periods
    mean, rows = _means(span, sample.y, spans)
    middle = _means(span, time.index.astype(float), spans)[0]
    line = Line(middle[rows > 0], mean[rows > 0], width=1.6, row_level=True)
    description = f"'{name}' over {counted(n_periods, 'period')} of '{time.name}'."
    return Chart("The outcome over time", description, _time_axis(time, n_periods), Axis(name), (line,), aspect=_ASPECT)


def _groups(sample: Sample, groups: Clustering) -> Chart:
    """Where there are many groups, they are taken at even steps, in order of treatment and size."""
    name, amount, is_yes_or_no = _assigned(sample)
    count = len(groups.labels)
    mean, sizes = _means(groups.codes, amount if is_yes_or_no else sample.d[:, 0], count)
    shown = np.lexsort((-sizes, -mean))[np.linspace(0, count - 1, min(count, _MOST_GROUPS)).round().astype(int)]
    marks: tuple[Mark, ...]
    if is_yes_or_no:
        (edges, treated), all_rows = _with_gaps((sizes * mean)[shown]), _with_gaps(sizes[shown])[1]
        marks = (
            Bars(edges * count, np.where(treated < all_rows, all_rows, 0), role="muted", label="Untreated"),
            Bars(edges * count, treated, label="Treated"),
        )
        across = Axis(f"Groups of {groups.name}", limits=(0, count), integer=True)
    else:
        marks, across = (Points(mean[shown], sizes[shown], alpha=0.6),), Axis(f"Mean {name} in each {groups.name}")
    description = f"The sizes of {counted(count, 'group')} of '{groups.name}', by '{name}'."
    up = Axis("Rows", limits=(0, None), integer=True)
    return Chart("The groups by size and treatment", description, across, up, marks, aspect=_ASPECT)
