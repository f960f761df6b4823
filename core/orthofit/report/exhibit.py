"""One topic of the results, as the page and the report both show it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from orthofit.render.chart import Chart
from orthofit.render.table import Table


@dataclass(frozen=True)
class Exhibit:
    title: str
    reading: str
    """How to read this particular result."""
    charts: tuple[Chart, ...] = ()
    tables: tuple[Table, ...] = ()
    row_tables: tuple[Table, ...] = ()
    """Tables that show individual rows of the data."""
    values: Mapping[str, object] = field(default_factory=dict, compare=False)
    """Its numbers for a program: lists of equal length, and single values. They count as row-level data."""

    def without_rows(self) -> "Exhibit":
        """The exhibit without its row-level data. A chart that holds nothing else is left out."""
        charts = (
            replace(chart, marks=tuple(mark for mark in chart.marks if not mark.row_level)) for chart in self.charts
        )
        return replace(self, charts=tuple(chart for chart in charts if chart.marks), row_tables=(), values={})
