"""One section of a result, for a program or a notebook."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from orthofit.errors import SettingError, quoted
from orthofit.options import options_of
from orthofit.render.document import Heading, Paragraph
from orthofit.render.mpl import chart_axes
from orthofit.render.notebook import Tabulated, notebook_html
from orthofit.render.plain import table_text
from orthofit.render.table import Table
from orthofit.report.exhibit import Exhibit
from orthofit.result import DMLResult, fit_of
from orthofit.sections import exhibit, suited_sections
from orthofit.work import complete

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Topic(Tabulated):
    """A section of a result, as `section` gives it. The exports, such as `to_latex`, write its first table.

    Attributes
    ----------
    reading : str
        What it says, in sentences.
    values : dict
        Its numbers by name, for the sections that have such a list.
    """

    _exhibit: Exhibit

    @property
    def reading(self) -> str:
        """What the section says, in sentences."""
        return self._exhibit.reading

    @property
    def values(self) -> dict[str, Any]:
        """Its numbers by name, as the command's JSON has them. It is empty where the tables hold them all."""
        return dict(self._exhibit.values)

    @property
    def _tables(self) -> tuple[Table, ...]:
        return *self._exhibit.tables, *self._exhibit.row_tables

    def _table(self) -> Table:
        if not self._tables:
            raise SettingError(f"'{self._exhibit.title}' has no table. Its text is in `reading`.")
        return self._tables[0]

    def summary(self) -> str:
        """Write the reading and every table as plain text.

        Returns
        -------
        str
        """
        tables = (table_text(table).rstrip("\n") for table in self._tables)
        return "\n\n".join([f"{self._exhibit.title}. {self.reading}", *tables])

    def to_frame(self) -> "pd.DataFrame":
        """Put the numbers in a data frame. This needs pandas.

        Returns
        -------
        pandas.DataFrame
            A column for each of `values` or, if there are none, the first table.
        """
        import pandas as pd

        return pd.DataFrame(self.values) if self.values else super().to_frame()

    def plot(self, ax: "Axes | None" = None, *, figsize: tuple[float, float] | None = None) -> "Axes":
        """Draw the section's first chart. This needs Matplotlib.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw, if not in a new figure.
        figsize : (float, float), optional
            The width and height of a new figure, in inches.

        Returns
        -------
        matplotlib.axes.Axes
        """
        if not self._exhibit.charts:
            raise SettingError(f"'{self._exhibit.title}' has no chart. {self.reading}")
        return chart_axes(self._exhibit.charts[0], ax, figsize=figsize)

    def _repr_html_(self) -> str:
        own = self._exhibit
        return notebook_html([Heading(own.title, 2), Paragraph(own.reading), *own.charts, *self._tables])


def section(result: DMLResult, key: str, **options: Any) -> Topic:
    """Take one section of a result, as the page shows it and `--show` prints it.

    Parameters
    ----------
    result : DMLResult
        With several outcomes, the section is about the one in focus.
    key : str
        Such as "raw_trends", "event_study" or "trends". An unknown key is refused with a list of those that there are.
    **options
        The model's options that stand beside the section in the page, such as the event study's `periods_before`. The
        result is not changed, and nothing is fitted again.

    Returns
    -------
    Topic
        With `reading`, `values`, `to_frame()`, `plot()` and the exports of a table.

    Examples
    --------
    >>> section(result, "trends", periods_before=4).values["breakdown"]  # doctest: +SKIP
    """
    fit = fit_of(result)
    offered = suited_sections(fit)
    if not isinstance(key, str) or key not in offered:
        raise SettingError(f"This result has no section {key!r}. Its sections are {quoted(offered, len(offered))}.")
    own = offered[key]
    # A follow-up's options are left to the result's own methods, which also take arrays.
    free = [name for name in own.options if name in options_of(type(fit.spec.model))]
    if unknown := [name for name in options if name not in free]:
        takes = f"Its options here are {quoted(free, len(free))}." if free else "It takes none here."
        raise SettingError(f"The section '{key}' has no option {quoted(unknown)}. {takes}")
    if options:
        fit = fit.restated(spec=fit.spec.changed(**options))
    if own.optional and not own.asked_for(fit.spec):
        raise SettingError(f"The section '{key}' is made only for a fit that had the option '{own.options[0]}'.")
    return Topic(complete(exhibit(fit, key)))
