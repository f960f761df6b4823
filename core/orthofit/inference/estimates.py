"""A set of estimates as users meet it, and how sets are joined and pooled."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from orthofit.arrays import Floats
from orthofit.errors import SettingError
from orthofit.inference.displays import Entry, curve, curves, entries_of, forest, interval_table
from orthofit.inference.intervals import Interval, LogScale, Statistics, interval_for, spreads
from orthofit.inference.intervals import WaldTest as WaldTest
from orthofit.render.chart import Axis, Chart, Rule
from orthofit.render.mpl import chart_axes
from orthofit.render.notebook import Tabulated, column_name, notebook_html
from orthofit.render.numbers import count
from orthofit.render.table import Table, columns

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

STATISTICS = ("theta", "se", "t_stat", "p_value", "ci_lower", "ci_upper", "df")


@dataclass(frozen=True)
class Caption:
    """The words around a set of estimates in its table and its chart."""

    title: str = "Estimates"
    heading: str = "Name"
    """What the rows are, such as "Group"."""
    axis: str = "Estimate"
    """What the numbers are, such as "Effect on wage"."""
    notes: tuple[str, ...] = ()
    """Sentences for the foot of the table."""
    rules: tuple[Rule, ...] = ()
    """Further reference lines for the chart."""
    zero_at: float | None = None
    """A place on a curve where there is no effect by construction, such as an event study's base period."""
    across: str = ""
    """The label of a curve's horizontal axis, if it is not `heading`."""
    series: tuple[str, ...] = ()
    """If the estimates are several curves of equal length, one after another, the label of each."""


class _Plotted(Tabulated):
    """A table that also has a chart."""

    @property
    def table(self) -> Table:
        """The table, before it is put in any format."""
        return self._table()

    @property
    def chart(self) -> Chart:
        """The chart, before it is drawn."""
        raise NotImplementedError

    def plot(
        self, ax: "Axes | None" = None, *, figsize: tuple[float, float] | None = None, alpha: float | None = None
    ) -> "Axes":
        """Draw the estimates: as a curve if they lie along an axis, and otherwise as a forest. This needs Matplotlib.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw, if not in a new figure.
        figsize : (float, float), optional
            The width and height of a new figure, in inches.
        alpha : float, optional
            The opacity of the markers.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return chart_axes(self.chart, ax, figsize=figsize, alpha=alpha)


@dataclass(frozen=True, eq=False, repr=False)
class Estimates(Statistics, _Plotted):
    """Some estimates with their covariance, intervals and tests. Every array has one entry for each name.

    Attributes
    ----------
    names : tuple of str
        What each one estimates.
    theta, vcov : array
        The point estimates, and their covariance matrix.
    level : float
        The confidence level of the intervals, such as 0.95.
    freedom, widenings, interval : optional
        How the intervals are made: their degrees of freedom, any reasons to reach further, and their kind.
    caption, at : optional
        The words around the table and the chart and, for a curve, each estimate's place along it.

    Examples
    --------
    >>> found = Estimates(("a", "b"), np.array([1.0, 3.0]), np.eye(2), 0.95)
    >>> found.take([1]).ci_lower.round(2)
    array([1.04])
    """

    _: KW_ONLY
    caption: Caption = Caption()
    """The title, the headings and the notes of the table and the chart."""
    at: Floats | None = None
    """Each one's place along an axis, such as the periods since treatment, if they form a curve."""

    @property
    def parts(self) -> dict[str, Any]:
        """The keywords that make the same estimates as another class."""
        return {each.name: getattr(self, each.name) for each in fields(Estimates)}

    def with_interval(self, interval: Interval) -> Self:
        """The same estimates with another kind of interval."""
        return replace(self, interval=interval)

    def take(self, rows: Sequence[int]) -> "Estimates":
        """Some of them, with their covariance and their own intervals.

        Parameters
        ----------
        rows : sequence of int
            Their places, in the order wanted.
        """
        rows = [range(len(self.names))[row] for row in rows]
        return Estimates(
            tuple(self.names[row] for row in rows),
            self.theta[rows],
            self.vcov[np.ix_(rows, rows)],
            self.level,
            freedom=None if self.freedom is None else self.freedom[rows],
            widenings=[(place, each) for place, row in enumerate(rows) for own, each in self.widenings if own == row],
            interval=interval_for([(self, row) for row in rows]),
            caption=replace(self.caption, series=()),
            at=None if self.at is None else self.at[rows],
        )

    def to_frame(self) -> "pd.DataFrame":
        """Put the statistics in a data frame. This needs pandas.

        Returns
        -------
        pandas.DataFrame
            A row for each name, with `theta`, `se`, `t_stat`, `p_value`, `ci_lower`, `ci_upper` and `df`. Means have no
            `t_stat` or `p_value`. A curve also has `at`, and its simultaneous band in `band_lower` and `band_upper`.
        """
        import pandas as pd

        values = {} if self.at is None else {"at": self.at}
        values |= {name: getattr(self, name) for name in STATISTICS}
        if not self.interval.tests_each:
            del values["t_stat"], values["p_value"]
        if self._is_curve:
            values["band_lower"], values["band_upper"] = self.simultaneous()
        further = {column_name(title): list(each) for title, each in self._further_columns().items()}
        return pd.DataFrame(values | further, index=pd.Index(self.names, name="name"))

    def _further_columns(self) -> dict[str, Sequence[int]]:
        """Counts that a subclass adds to the table and the frame, by their heading."""
        return {}

    @property
    def _is_curve(self) -> bool:
        return self.at is not None and len(self.at) > 1 and bool((np.diff(self.at) > 0).all())

    def _table(self) -> Table:
        words, entries, tested = self.caption, entries_of(self), self.interval.tests_each
        further = {title: [*map(count, each)] for title, each in self._further_columns().items()}
        return interval_table(
            words.title, words.heading, entries, words.notes, further, tested=tested, simultaneous=self._is_curve
        )

    @property
    def chart(self) -> Chart:
        words, tested = self.caption, self.interval.tests_each
        if self.at is not None and words.series and len(self.at) > len(words.series):
            parts = np.arange(len(self.at)).reshape(len(words.series), -1).tolist()
            lines = {label: (self.at[rows], self.take(rows)) for label, rows in zip(words.series, parts, strict=True)}
            return curves(words.title, self._axes(), lines, self._rules())
        if self.at is None or not self._is_curve:
            rules = words.rules if self.at is None else ()
            return forest(words.title, words.axis, entries_of(self), rules, null=tested)
        return curve(words.title, self._axes(), self.at, self, self._rules(), words.zero_at)

    def _axes(self) -> tuple[Axis, Axis]:
        is_whole = self.at is not None and np.array_equal(self.at, np.round(self.at))
        up = Axis(self.caption.axis, log=isinstance(self.interval, LogScale))
        return Axis(self.caption.across or self.caption.heading, integer=is_whole), up

    def _rules(self) -> tuple[Rule, ...]:
        return (Rule("y", self.null), *self.caption.rules) if self.interval.tests_each else self.caption.rules

    def _repr_html_(self) -> str:
        return notebook_html([self.chart, self._table()] if self._is_curve else [self._table()])


class EstimatesByLabel(_Plotted, dict[str, Estimates]):
    """A dict of estimates from several fits, which also has one table, one frame and one chart for them all."""

    def __init__(self, fits: Mapping[str, Estimates], caption: Caption) -> None:
        super().__init__(fits)
        self.caption = caption

    def to_frame(self) -> "pd.DataFrame":
        """Put the statistics in a data frame. This needs pandas.

        Returns
        -------
        pandas.DataFrame
            A row for each label. If a fit has several estimates, the index is (label, name).
        """
        import pandas as pd

        if not self:
            return pd.DataFrame(columns=STATISTICS, index=pd.Index([], name="label"), dtype=float)
        frame = pd.concat({label: found.to_frame() for label, found in self.items()}, names=["label"])
        return frame.droplevel("name") if len(frame) == len(self) else frame

    def _entries(self) -> list[Entry]:
        return [
            Entry(label if len(found.names) == 1 else f"{label}: {name}", found, row)
            for label, found in self.items()
            for row, name in enumerate(found.names)
        ]

    @property
    def _is_tested(self) -> bool:
        return all(found.interval.tests_each for found in self.values())

    def _table(self) -> Table:
        words = self.caption
        if not self:
            return Table(words.title, columns(words.heading), (), notes=("There are none for this analysis.",))
        return interval_table(words.title, words.heading, self._entries(), words.notes, tested=self._is_tested)

    @property
    def chart(self) -> Chart:
        words = self.caption
        if not self:
            raise SettingError(f"There is nothing to draw, since '{words.title}' is empty for this analysis.")
        if not all(found._is_curve for found in self.values()):
            return forest(words.title, words.axis, self._entries(), words.rules, null=self._is_tested)
        first = next(iter(self.values()))
        lines = {label: (np.asarray(found.at), found) for label, found in self.items()}
        return curves(words.title, first._axes(), lines, first._rules())


def as_ratios(logs: Estimates) -> Estimates:
    """Ratios, from the estimates of their logarithms."""
    theta = np.exp(logs.theta)
    return replace(logs, theta=theta, vcov=logs.vcov * np.outer(theta, theta), interval=LogScale())


def side_by_side(parts: Sequence[Estimates]) -> Estimates:
    """The estimates of separate fits as one set, each with its own interval. How they covary is not known."""
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *(len(each.theta) for each in parts)])
    return Estimates(
        tuple(name for each in parts for name in each.names),
        np.concatenate([each.theta for each in parts]),
        np.diag(np.concatenate([each.se for each in parts]) ** 2),
        parts[0].level,
        freedom=None if all(each.freedom is None for each in parts) else np.concatenate([each.df for each in parts]),
        widenings=[(at + row, own) for at, each in zip(starts, parts, strict=False) for row, own in each.widenings],
        interval=interval_for([(each, row) for each in parts for row in range(len(each.theta))]),
    )


def pool_repeats(splits: Sequence[Estimates]) -> Estimates:
    """The median of the splits, with the spread across them added to each variance."""
    if len(splits) == 1:
        return splits[0]
    theta = np.median([each.theta for each in splits], axis=0)
    widened = np.array([each.vcov + np.outer(each.theta - theta, each.theta - theta) for each in splits])
    se = np.sqrt(np.median(widened.diagonal(axis1=1, axis2=2), axis=0))
    # An entry-by-entry median need not be a covariance, so the correlations come from the mean.
    average = widened.mean(axis=0)
    stretch = se / spreads(average)
    return replace(
        splits[0],
        theta=theta,
        vcov=average * np.outer(stretch, stretch),
        freedom=None if splits[0].freedom is None else np.median([each.df for each in splits], axis=0),
        widenings=[widening for each in splits for widening in each.widenings],
    )
