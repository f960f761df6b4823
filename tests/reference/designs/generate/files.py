"""Reading the tables, and handing them to R."""

import json
import subprocess
from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).resolve().parents[1]


def read(name):
    return pd.read_csv(FOLDER / name, float_precision="round_trip")


def run_r(script, request):
    """What an R script in this folder prints for a request, both as JSON."""
    command = ["Rscript", FOLDER / "generate" / script]
    done = subprocess.run(command, input=json.dumps(request), cwd=FOLDER, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout)
