"""One topic of the results, as the page and the report both show it."""

from dataclasses import dataclass, replace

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

    def without_rows(self) -> "Exhibit":
        charts = (
            replace(chart, marks=tuple(mark for mark in chart.marks if not mark.row_level)) for chart in self.charts
        )
        return replace(self, charts=tuple(charts), row_tables=())
