"""Writes the tables and the JSON files in the folder above. Orthofit is never imported."""

import json

import arm_bounds
import event_windows
import from_did
import from_doubleml
import from_doubleml_bounds
import from_pyfixest
from files import FOLDER
from simulate import tables

for name, table in tables().items():
    table.to_csv(FOLDER / name, index=False, float_format="%.5f", lineterminator="\n")
cases = [*from_pyfixest.cases(), *from_did.cases(), *from_doubleml.cases(), *from_doubleml_bounds.cases()]
lines = ",\n".join(json.dumps(case, allow_nan=False) for case in cases)
(FOLDER / "cases.json").write_text(f'{{"cases": [\n{lines}\n]}}\n', encoding="utf-8")
arm_bounds.write()
event_windows.write()
