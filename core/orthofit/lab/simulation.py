"""What a simulation returns."""

import math
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from orthofit.lab.distributions import distributions_chart
from orthofit.lab.performance import Performance
from orthofit.render import numbers
from orthofit.render.chart import Chart
from orthofit.render.mpl import chart_axes
from orthofit.render.plain import table_text
from orthofit.render.table import Cell, Table, columns
from orthofit.report.phrases import counted, level_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FIGURES = ("target", "bias", "bias_error", "spread", "mean_se", "coverage", "coverage_error", "refused")


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Mapping[str, Performance]):
    """Each estimator's performance, by its key.

    Attributes
    ----------
    performances : dict of str to Performance
        What indexing reads.
    effect : float
        The true average effect.
    notes : tuple of str
        Shown under the table.
    reading : str
        For the planted test: what was tested, and what follows.
    """

    performances: dict[str, Performance]
    effect: float
    notes: tuple[str, ...] = ()
    reading: str = ""

    def __getitem__(self, key: str) -> Performance:
        return self.performances[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.performances)

    def __len__(self) -> int:
        return len(self.performances)

    @property
    def replications(self) -> int:
        """The number of data sets."""
        return len(self._first.estimates)

    @property
    def _first(self) -> Performance:
        return next(iter(self.values()))

    def chart(self) -> Chart:
        """The distribution of each estimator's estimates, against the truth."""
        return distributions_chart(list(self.values()), self.effect)

    def table(self) -> Table:
        """Bias, coverage and spread, with their Monte Carlo errors."""
        each = list(self.values())
        decimals = _decimals(max((one.mean_se for one in each if one.answered.any()), default=0.0) or 1.0)

        def figure(value: float) -> numbers.Number:
            return numbers.fixed(value, decimals)

        cells: dict[str, list[Cell]] = {
            "Bias": [_with_error(figure(one.bias), figure(one.bias_error)) for one in each],
            "Coverage": [
                _with_error(numbers.percent(one.coverage, 0), numbers.percent(one.coverage_error, 0)) for one in each
            ],
            "Spread": [figure(one.spread) for one in each],
            "Mean s.e.": [figure(one.mean_se) for one in each],
        }
        notes = [
            f"Coverage is the share of {level_text(self._first.level)} intervals that hold the target. Spread is the "
            "standard deviation of the estimates, which the mean standard error should match. After ± comes one Monte "
            "Carlo standard error."
        ]
        if any(one.target != self.effect for one in each):
            cells = {"Target": [figure(one.target) for one in each], **cells}
            cells["Covers ATE"] = [numbers.percent(one.coverage_of(self.effect), 0) for one in each]
        if refused := [one for one in each if one.refused]:
            cells["Refused"] = [numbers.count(one.refused) for one in each]
            notes.append("Refused data sets are left out of the other columns.")
            # A refusal's first sentence is its cause. The remedies that follow are for a single analysis.
            notes += [f"{one.label}, first refusal: {one.refusal.split('. ')[0].rstrip('.')}." for one in refused]
        rows = tuple(zip((one.label for one in each), *cells.values(), strict=True))
        caption = f"Bias and coverage in {counted(self.replications, 'data set')}"
        return Table(caption, columns("Estimator", *cells), rows, notes=(*notes, *self.notes))

    def summary(self) -> str:
        """The table as text, after any reading."""
        return "\n\n".join(filter(None, (textwrap.fill(self.reading, 100), table_text(self.table()).rstrip("\n"))))

    __repr__ = summary

    def plot(self, ax: "Axes | None" = None, **kwargs: Any) -> "Axes":
        """Draw the chart with Matplotlib.

        Parameters
        ----------
        ax : Axes, optional
            By default, a new figure.
        **kwargs : dict
            `figsize`, and `alpha` for the markers.

        Returns
        -------
        Axes
        """
        return chart_axes(self.chart(), ax, **kwargs)

    def to_frame(self) -> Any:
        """The figures as a pandas data frame, with a row for each estimator."""
        import pandas as pd

        values = {name: [getattr(one, name) for one in self.values()] for name in _FIGURES}
        return pd.DataFrame(values, index=pd.Index(list(self), name="estimator"))


def _decimals(se: float) -> int | None:
    """Enough to show a Monte Carlo error, which is a fraction of a standard error. None is scientific notation."""
    return numbers.decimals_for([se]) and max(0, 1 - math.floor(math.log10(se / 5)))


def _with_error(value: numbers.Number, error: numbers.Number) -> numbers.Number:
    known = any(character.isdigit() for character in error.text)
    return numbers.Number(value.value, f"{value.text} ± {error.text}") if known else value
