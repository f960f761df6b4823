"""Default estimates on three published data sets.

python benchmarks/published.py FOLDER    # holding sipp1991.csv, penn_bonus.csv and ajr.csv
"""

import argparse
import time
from pathlib import Path

import pandas as pd

from orthofit import DoubleMLIRM, DoubleMLIV, DoubleMLLATE, DoubleMLPLR

PENSION = ["age", "inc", "educ", "fsize", "marr", "twoearn", "db", "pira", "hown"]
COLONIES = ["Latitude", "Latitude2", "Africa", "Asia", "Namer", "Samer"]
NOT_CONTROLS = ["log_duration", "bonus", "inuidur1"]


def analyses(folder):
    """Label, estimator, (outcome, treatment, controls) and instrument."""
    pension, bonus, ajr = (pd.read_csv(folder / f"{name}.csv") for name in ("sipp1991", "penn_bonus", "ajr"))
    eligibility = pension.net_tfa, pension.e401, pension[PENSION]
    offer = bonus.log_duration, bonus.bonus, bonus.drop(columns=NOT_CONTROLS)
    yield "401(k) eligibility, partially linear", DoubleMLPLR, eligibility, {}
    yield "401(k) eligibility, ATE", DoubleMLIRM, eligibility, {}
    participation = pension.net_tfa, pension.p401, pension[PENSION]
    yield "401(k) participation, LATE", DoubleMLLATE, participation, {"Z": pension.e401}
    yield "Bonus, partially linear", DoubleMLPLR, offer, {}
    yield "Bonus, ATE", DoubleMLIRM, offer, {}
    yield "Institutions, partially linear IV", DoubleMLIV, (ajr.GDP, ajr.Exprop, ajr[COLONIES]), {"Z": ajr.logMort}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, help="by default, as many as the data need")
    options = parser.parse_args()
    print("| Analysis | Estimate | Standard error | 95% interval | CPU seconds |\n|---|---|---|---|---|")
    for label, estimator, data, instrument in analyses(options.folder):
        start = time.process_time()
        fit = estimator(n_repeats=options.repeats).fit(*data, **instrument)
        seconds, interval = time.process_time() - start, f"{fit.ci_lower:.5g} to {fit.ci_upper:.5g}"
        print(f"| {label} | {fit.theta:.5g} | {fit.se:.4g} | {interval} | {seconds:.2f} |", flush=True)


if __name__ == "__main__":
    main()
