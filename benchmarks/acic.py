"""The default ATT on the ACIC 2016 competition, beside its entrants and grf. It rewrites a table in docs/coverage.md.

python benchmarks/acic.py FOLDER [--methods orthofit grf] [--settings N ...]

FOLDER holds controls.csv, entrants.csv (method, setting, estimate, lower, upper) and draws.npz (z, y and satt, with a
row for each setting), as made by the R package aciccomp2016. grf needs Rscript with that package, and most of a
minute for each setting. Fits that are not asked for again are kept in acic_results.csv.
"""

import argparse
import io
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from tables import markdown

import orthofit
from orthofit.result import DMLResult, fit_of

RESULTS = Path(__file__).with_name("acic_results.csv")
MANUAL = Path(__file__).parent.parent / "docs" / "coverage.md"

GRF = """
files <- commandArgs(TRUE)
x <- model.matrix(~ . - 1, read.csv(files[1]))
draw <- read.csv(files[2])
spent <- system.time({
  forest <- grf::causal_forest(x, draw$y, draw$z, num.threads = 1, seed = 1)
  found <- grf::average_treatment_effect(forest, target.sample = "treated")
})
cat(found, sum(spent[1:2]))
"""


def ours(folder, y, z):
    """The default's estimate, and that of its first split with the mean CPU time of a split."""
    controls, began = pd.read_csv(folder / "controls.csv"), time.process_time()
    result = orthofit.DoubleMLIRM(estimand="att").fit(y, z, controls)
    seconds = time.process_time() - began
    first = DMLResult(replace(fit_of(result), splits=fit_of(result).splits[:1], predictions=result.predictions[:1]))
    yield "Orthofit", result.theta, result.ci_lower, result.ci_upper, seconds
    yield "Orthofit, first split", first.theta, first.ci_lower, first.ci_upper, seconds / result.n_repeats


def grf(folder, y, z):
    with tempfile.TemporaryDirectory() as scratch:
        script, draw = Path(scratch, "fit.R"), Path(scratch, "draw.csv")
        script.write_text(GRF)
        pd.DataFrame({"y": y, "z": z}).to_csv(draw)
        printed = subprocess.check_output(["Rscript", script, folder / "controls.csv", draw], text=True)
    estimate, se, seconds = np.loadtxt(io.StringIO(printed))
    yield "grf", estimate, estimate - 1.96 * se, estimate + 1.96 * se, seconds


METHODS = {"orthofit": ours, "grf": grf}
COLUMNS = ["setting", "method", "estimate", "lower", "upper", "seconds"]


def store(setting, found):
    fits = pd.DataFrame([(setting, *each) for each in found], columns=COLUMNS)
    fits = pd.concat([pd.read_csv(RESULTS), fits]) if RESULTS.exists() else fits
    fits = fits.drop_duplicates(COLUMNS[:2], keep="last").sort_values(["method", "setting"])
    fits.to_csv(RESULTS, index=False, float_format="%.4f")


def scored(fits, truth, spread):
    """Errors and lengths are in standard deviations of the outcome."""
    effect, scale = truth[fits.setting - 1], spread[fits.setting - 1]
    return fits.assign(
        error=(fits.estimate - effect) / scale,
        covered=(fits.lower <= effect) & (effect <= fits.upper),
        length=(fits.upper - fits.lower) / scale,
    )


def table(fits):
    """Ours and grf, and the three entrants with the least RMSE."""
    shared = fits[fits.setting.isin(fits.setting[fits.method == "grf"])]
    seconds = shared.groupby("method").seconds.mean()
    if len(shared) < len(fits):
        fits = pd.concat([fits, shared[shared.method == "Orthofit"].assign(method="Orthofit, on grf's draws")])
    rmse = fits.groupby("method").error.apply(lambda errors: np.sqrt(np.mean(errors**2))).sort_values()
    timed = set(fits.dropna(subset="seconds").method)
    entrants = [name for name in rmse.index if name not in timed][:3]

    def cells(name):
        own = fits[fits.method == name]
        figures = (rmse[name], own.error.abs().median(), own.error.abs().max(), own.length.mean())
        label = name if name in timed else f"`{name}`"
        return [label, str(len(own)), *(f"{each:.4f}" for each in figures), f"{own.covered.mean():.2f}"]

    heads = ["Method", "Draws", "RMSE", "Median error", "Largest error", "Interval's length", "Coverage"]
    split, peer = seconds["Orthofit, first split"], seconds["grf"]
    speed = (
        f"On grf's draws and one thread, its forest takes {peer:.0f} s of CPU time and one of our splits "
        f"{split:.1f} s: {peer / split:.0f}× as fast.\n"
        f"The default, with all its splits, takes {seconds['Orthofit']:.0f} s."
    )
    return f"{markdown(heads, [cells(name) for name in rmse.index if name in {*timed, *entrants}])}\n\n{speed}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=["orthofit"])
    parser.add_argument("--settings", nargs="*", type=int, default=range(1, 78))
    options = parser.parse_args()
    file = np.load(options.folder / "draws.npz")
    for setting in options.settings:
        for name in options.methods:
            y, z = file["y"][setting - 1].astype(float), file["z"][setting - 1].astype(int)
            store(setting, METHODS[name](options.folder, y, z))
    fits = pd.concat(map(pd.read_csv, (RESULTS, options.folder / "entrants.csv")), ignore_index=True)
    before, mark, rest = MANUAL.read_text(encoding="utf-8").partition("<!-- acic -->")
    text = table(scored(fits, file["satt"], file["y"].std(axis=1)))
    MANUAL.write_text(f"{before}{mark}\n\n{text}\n\n{rest[rest.index('<!-- end -->') :]}", encoding="utf-8")


if __name__ == "__main__":
    main()
