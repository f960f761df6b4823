"""What any result that has a table inherits: its text, its exports, its data frame and its view in a notebook."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from orthofit.render.document import Block
from orthofit.render.formats import TABLE_FORMATS
from orthofit.render.html import TABLE_CSS, block_html
from orthofit.render.table import Table

if TYPE_CHECKING:
    import pandas as pd

# Text takes the notebook's own colour, so that a dark theme works. Charts keep their white paper.
_CSS = f"""
.of-view {{ --of-ink: currentColor; --of-muted: color-mix(in srgb, currentColor 68%, transparent);
  max-width: 60em; line-height: 1.45 }}
{TABLE_CSS}
.of-view .of-table {{ max-height: 30em; overflow: auto; margin-top: .6em }}
.of-view .of-table table {{ margin: 0; font-size: .95em; color: inherit; table-layout: auto;
  border-bottom: 1.5px solid }}
.of-view .of-table caption {{ caption-side: top; color: inherit }}
.of-view .of-table tbody tr {{ background: none }}
.of-view .of-table .of-left {{ text-align: left }}
.of-view p, .of-view ul {{ margin: .7em 0; text-align: left }}
.of-view .of-note {{ margin: .2em 0 }}
.of-view .lead {{ font-size: 1.08em; background: #0b6aa81c; border-radius: 6px; padding: .7em 1em }}
.of-view ul {{ list-style: none; padding: 0 }}
.of-view li {{ border-left: 3px solid #d9730d; margin: .5em 0; padding: .1em 0 .1em .8em }}
.of-view figure {{ --of-ink: initial; --of-muted: initial; background: #fff; color: #1c2430; border-radius: 6px;
  max-width: 700px; margin: .6em 0; padding: .6em }}
.of-view figcaption {{ font-weight: 600; margin-bottom: .4em }}
.of-view figure .of-note {{ display: none }}
"""


def notebook_html(blocks: Iterable[Block]) -> str:
    """Blocks as HTML for a notebook. The "ignore" classes stop Jupyter and MyST reading dollar signs as mathematics."""
    body = "".join(map(block_html, blocks))
    return f'<div class="of-view tex2jax_ignore mathjax_ignore"><style>{_CSS}</style>{body}</div>'


class Tabulated:
    """A subclass gives `_table`, and gets the rest."""

    def _table(self) -> Table:
        raise NotImplementedError

    def summary(self) -> str:
        """Write the table as plain text.

        Returns
        -------
        str
        """
        return TABLE_FORMATS["text"].render(self._table()).rstrip("\n")

    def to_markdown(self) -> str:
        """Write the table in Markdown.

        Returns
        -------
        str
            A GitHub-flavoured table.
        """
        return TABLE_FORMATS["markdown"].render(self._table())

    def to_latex(self) -> str:
        """Write the table in LaTeX.

        Returns
        -------
        str
            A table that needs only `booktabs`.
        """
        return TABLE_FORMATS["latex"].render(self._table())

    def to_typst(self) -> str:
        """Write the table in Typst.

        Returns
        -------
        str
            A `#figure(table(…))`.
        """
        return TABLE_FORMATS["typst"].render(self._table())

    def to_frame(self) -> "pd.DataFrame":
        """Put the table in a data frame, unrounded and indexed by its first column. This needs pandas."""
        import pandas as pd

        table = self._table()
        names = [column_name(title) for title in table.header]
        rows = [[cell if isinstance(cell, str) else cell.value for cell in row] for row in table.rows]
        return pd.DataFrame(rows, columns=names).set_index(names[0])

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return notebook_html([self._table()])


class TabulatedRecord(Tabulated):
    """For a dataclass of single numbers, whose frames a user may want to stack."""

    def to_frame(self) -> "pd.DataFrame":
        """Put the attributes in a data frame of one row, indexed by the first of them. This needs pandas."""
        import pandas as pd

        return pd.DataFrame([vars(self)]).set_index(next(iter(vars(self))))


def as_table(shown: Tabulated) -> Table:
    """The table before it is put in any format, for the report and the page."""
    return shown._table()


def column_name(heading: str) -> str:
    """A table's heading as the name of a data frame's column: in lower case, with underscores."""
    return "_".join(re.findall(r"\w+", heading.lower()))
