"""An analysis as a value: the one path from a table to results for the app, the command and scripts."""

from orthofit.analysis.plan import Analysis, Label
from orthofit.analysis.record import Record
from orthofit.analysis.running import run
from orthofit.analysis.saving import from_json, to_json
from orthofit.analysis.text import describe
from orthofit.data.fingerprint import ColumnDigest, Fingerprint
from orthofit.data.options import ColumnType, ReadOptions
from orthofit.data.reading import read_path, table_from
from orthofit.data.roles import Roles
from orthofit.data.steps import Code, Derived, LeftOut, Merged, Preparation, Reference, RowFilter

__all__ = [
    "Analysis",
    "Code",
    "ColumnDigest",
    "ColumnType",
    "Derived",
    "Fingerprint",
    "Label",
    "LeftOut",
    "Merged",
    "Preparation",
    "ReadOptions",
    "Record",
    "Reference",
    "Roles",
    "RowFilter",
    "describe",
    "from_json",
    "read_path",
    "run",
    "table_from",
    "to_json",
]
