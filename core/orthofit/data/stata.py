"""Stata files, through pandas."""

import io
from typing import Any

from orthofit.data.column import Assumption
from orthofit.data.options import ReadOptions
from orthofit.errors import DataError, quoted


def stata_frame(content: bytes, name: str, options: ReadOptions) -> tuple[Any, list[Assumption]]:
    """A column becomes a category only if all its values are labelled."""
    try:
        import pandas as pd
    except ImportError:
        raise DataError(f"Reading the Stata file '{name}' needs pandas: pip install pandas.") from None
    try:
        frame = pd.read_stata(io.BytesIO(content), convert_categoricals=False)
    # A damaged file can fail in almost any way inside pandas.
    except Exception as error:
        raise DataError(f"The Stata file '{name}' is damaged or cut short ({error}).") from None
    try:
        labelled = pd.read_stata(io.BytesIO(content))
    except ValueError:
        message = "Some value labels in the Stata file repeat, so every labelled column is read as its numbers."
        return frame, [Assumption(message, "types", (), "warning")]
    notes = []
    for column in labelled.select_dtypes("category"):
        levels = labelled[column].cat.categories
        words = [level for level in levels if isinstance(level, str)]
        if not words or options.kind_of(column) == "number":
            continue
        if len(words) == len(levels):
            frame[column] = labelled[column]
        else:
            message = f"Only some values of '{column}' have labels ({quoted(words)}), so all are read as numbers."
            notes.append(Assumption(message, "missing_marks", (column,), "warning", quotes_cells=True))
    return frame, notes
