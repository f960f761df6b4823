"""A set of estimates as users meet it, and how sets are joined and pooled."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, Self

import numpy as np

from orthofit.arrays import Floats
from orthofit.inference.intervals import Interval, LogScale, Statistics, interval_for, spreads
from orthofit.inference.intervals import WaldTest as WaldTest


@dataclass(frozen=True)
class Caption:
    """The words around a set of estimates in its table and its chart."""

    title: str = "Estimates"
    heading: str = "Name"
    """What the rows are, such as "Group". For a curve it also labels the horizontal axis."""
    axis: str = "Estimate"
    """What the numbers are, such as "Effect on wage"."""
    notes: tuple[str, ...] = ()
    """Sentences for the foot of the table."""


@dataclass(frozen=True, eq=False, repr=False)
class Estimates(Statistics):
    """Some estimates with their covariance, intervals and tests. Every array has one entry for each name.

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
            caption=self.caption,
            at=None if self.at is None else self.at[rows],
        )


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
