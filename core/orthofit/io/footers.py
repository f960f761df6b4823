"""Notes, totals and other summaries that sit among or under a table's rows."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data.column import Assumption, Column
from orthofit.data.table import row_list
from orthofit.io.layout import Row, filled, is_value

_SUMMARY = re.compile(
    r"(grand )?totals?|sum|mean|average|avg\.?|median|variance|s\.?d\.?|st(d|andard)?\.? ?(dev(iation)?|err(or)?)\.?"
    r"|summe|gesamt|mittelwert|totaal|totale|moyenne|promedio|m[eé]dia",
    re.IGNORECASE,
)
_PERHAPS_SUMMARY = re.compile(r"n|count|min(imum)?|max(imum)?|range|mode|std|s\.?e\.?m?|var|cv|iqr", re.IGNORECASE)
"""These can be people or places too."""

_SUBTOTAL = re.compile(r"(^| )(sub-?)?totals?:?$", re.IGNORECASE)
_NOTE = re.compile(r"[#*`(]|(source|note)s?\b|\S+\s+\S+\s+\S", re.IGNORECASE)
_MOST_SUMMARIES = 6
_Statistic = Callable[[Floats], Any]
_STATISTICS: tuple[_Statistic, ...] = (np.sum, np.mean, np.std, lambda values: np.std(values, ddof=1))


def footer_rows(rows: dict[int, Row], width: int) -> list[int]:
    """The rows at the end that their words show to be notes or summaries."""
    numbers, footer, certain = list(rows), [], 0
    while numbers and width > 1:
        number = numbers.pop()
        row = rows[number]
        at, label = next((at, cell.strip().rstrip(":")) for at, cell in enumerate(row) if cell.strip())
        sparse = filled(row) <= max(1, width // 3) and not any(map(is_value, row))
        set_apart = any(above not in rows for above in range(number - 3, number)) and len(numbers) > 3
        named = _SUMMARY.fullmatch(label) or _PERHAPS_SUMMARY.fullmatch(label)
        summary = named and not any(label in rows[other] for other in numbers)
        if not (summary or (sparse and (set_apart or _NOTE.match(label)))):
            break
        footer.append(number)
        above = [cell for other in numbers[-20:] for cell in rows[other][at : at + 1] if cell.strip()]
        among_numbers = sum(map(is_value, above)) >= len(above) / 2
        # Two letters may be a state, such as SD.
        if not summary or among_numbers or (_SUMMARY.fullmatch(label) and len(label) > 2):
            certain = len(footer)
    # A doubtful word counts only under a sure one.
    return footer[:certain][::-1]


def computed_rows(columns: Sequence[Column]) -> int:
    """How many rows at the end are summaries with no label that we know: the first holds sums, means or spreads."""
    numbers = [column.values for column in columns if column.kind == "number"]
    for count in range(1, min(_MOST_SUMMARIES, len(columns[0].values) - 5) + 1) if numbers else ():
        given = [values for values in numbers if values[-count] and not np.isnan(values[-count])]
        if len(given) > 1 and any(all(_holds(each, values, count) for values in given) for each in _STATISTICS):
            return count
    return 0


def _holds(statistic: _Statistic, values: Floats, count: int) -> bool:
    above, value = values[:-count], values[-count]
    gaps = np.isnan(above)
    above = above[~gaps] if gaps.any() else above
    with np.errstate(over="ignore", invalid="ignore"):
        if len(above) < 5 or not abs(statistic(above) - value) <= 1e-6 * abs(value):
            return False
    # A mean of whole numbers could be a row by chance, so it must be a value that no row has.
    return bool(np.count_nonzero(above) >= 5 and np.ptp(above) and (statistic is np.sum or value not in above))


def levels_named_total(column: Column) -> list[int]:
    """The codes of the levels that read like 'Total' or 'North subtotal'."""
    levels = column.levels[:20_000]
    if "total" not in "".join(levels).lower():  # This spares nearly every column the search.
        return []
    return [at for at, level in enumerate(levels) if _SUBTOTAL.search(level)]


def subtotals(columns: Sequence[Column], numbers: Ints) -> list[Assumption]:
    """A name alone does not prove that rows are totals, so the reader keeps them, with a warning."""
    for column in columns[:3]:
        codes = levels_named_total(column)
        if codes and 0 < len(rows := np.flatnonzero(np.isin(column.values, codes))) < len(numbers) / 2:
            message = (
                f"'{column.name}' is '{column.levels[codes[0]]}' or the like in {row_list(numbers[rows].tolist())}, "
                "read as data. Totals of other rows must be filtered out."
            )
            discreet = message.replace(f"is '{column.levels[codes[0]]}' or the like", "names a total", 1)
            return [Assumption(message, "last_row", (), "warning", discreet=discreet, rows=tuple(rows.tolist()))]
    return []
