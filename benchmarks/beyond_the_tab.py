"""The library's memory on a very large sample, and the command from start to finish."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from reading import NAMES, make_file

LARGE_FIT = """
import json, resource, sys, time
import numpy as np, orthofit
rng = np.random.default_rng(0)
x = rng.standard_normal((5_000_000, 50))
d = x[:, 0] + rng.standard_normal(len(x))
y = 0.5 * d + x[:, :3].sum(axis=1) + rng.standard_normal(len(x))
start = time.perf_counter()
orthofit.dml_plr(y, d, x, learner="lasso").summary()
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps({"seconds": time.perf_counter() - start, "memory": peak / (x.nbytes + y.nbytes + d.nbytes)}))
"""


def quickest(*arguments, rounds=3):
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def measure():
    figures = {
        "large_fit": json.loads(subprocess.check_output([sys.executable, "-c", LARGE_FIT])),
        "import_numpy": quickest("-c", "import numpy"),
        "import_doubleml": quickest("-c", "import doubleml"),
        "help": quickest("-m", "orthofit", "--help"),
    }
    roles = ["--outcome", "y", "--treatment", "d", "--controls", *NAMES[2:], "--learner", "lasso"]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "data.csv")
        for rows in (10_000, 1_000_000):
            path.write_bytes(make_file("plain", rows))
            figures[f"fit_{rows}"] = quickest("-m", "orthofit", "fit", path, *roles)
    return figures
