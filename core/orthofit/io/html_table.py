"""The table in a web page, which is what many sites export under the name .xls."""

from html.parser import HTMLParser

from orthofit.errors import DataError

_WIDEST_SPAN = 1000


class _Tables(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.tables: list[list[list[str]]] = []
        self._open: list[list[list[str]]] = []
        self._cell: int | None = None
        self._above: dict[int, tuple[int, list[str]]] = {}
        """For a column under a cell that spans rows: how many more rows it covers, and the row that holds it."""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            self.tables.append([])
            self._open.append(self.tables[-1])
            self._above, self._cell = {}, None
        elif self._open and tag == "tr":
            self._open[-1].append([])
            self._cell = None
            self._fill_from_above()
        elif self._open and self._open[-1] and tag in ("td", "th"):
            row = self._open[-1][-1]
            across, down = (_span(dict(attrs).get(name)) for name in ("colspan", "rowspan"))
            self._cell = len(row)
            row += [""] * across
            self._fill_from_above()
            if down > 1:
                self._above[self._cell] = down - 1, row
        elif tag == "br":
            self.handle_data(" ")

    def _fill_from_above(self) -> None:
        row = self._open[-1][-1]
        while len(row) in self._above:
            left, source = self._above.pop(len(row))
            if left > 1:
                self._above[len(row)] = left - 1, source
            row.append(source[len(row)])

    def handle_endtag(self, tag: str) -> None:
        if tag in ("td", "th", "tr", "table"):
            self._cell = None
        if tag == "table" and self._open:
            self._open.pop()

    def handle_data(self, data: str) -> None:
        if self._cell is not None:
            self._open[-1][-1][self._cell] += data


def _span(text: str | None) -> int:
    return min(max(int(text), 1), _WIDEST_SPAN) if text and text.isdecimal() and len(text) < 9 else 1


def html_rows(text: str, name: str) -> list[list[str]]:
    """The rows of the page's largest table."""
    parser = _Tables()
    parser.feed(text)
    rows = max(parser.tables, key=lambda table: sum(map(len, table)), default=[])
    if len(rows) < 2:
        raise DataError(f"'{name}' holds HTML or XML, with no table in it. Save the data as CSV.")
    return [[" ".join(cell.split()) for cell in row] for row in rows]
