"""Coverage of arms, ratios, experiments, doses and quantiles. It resumes from arm_totals.json, and prints the table
of docs/experiments.md.

python benchmarks/simulations/arm_study.py [--designs NAME ...] [--draws N] [--all-splits]

Unless told --all-splits, each fit stops after its first split, which is several times quicker. Keep the two apart by
deleting arm_totals.json.
"""

import argparse
import json
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from arm_designs import DESIGNS

from orthofit import NotEstimableError
from orthofit.result import fit_of

RESULTS = Path(__file__).with_name("arm_totals.json")

CONTRASTS = {
    "difference": lambda means: means[1:] - means[0],
    "ratio": lambda means: means[1:] / means[0],
    "odds": lambda means: (means / (1 - means))[1:] / (means / (1 - means))[0],
}


def tally(found, truth):
    low, high = found.simultaneous()
    return {
        "answered": 1,
        "covered": float(np.mean((found.ci_lower <= truth) & (truth <= found.ci_upper))),
        "band": float(np.all((low <= truth) & (truth <= high))),
        "error": float(np.mean((found.theta - truth) / found.se)),
        "several": float(len(truth) > 1),
    }


def replicate(draw):
    """By estimand. The scales share one fit, since they differ only in how they compare the arms' means."""
    result = draw.estimator.fit(*draw.data, **draw.keywords)
    truth = draw.truth(result)
    if not draw.scales:
        return {"curve": tally(fit_of(result).estimates, truth)}
    found = {"means": tally(result.family("arms"), truth)}
    for scale in draw.scales:
        spec = result.spec.changed(scale=scale).suited(result.sample)
        rescaled = replace(fit_of(result), spec=spec)
        found[scale] = tally(rescaled.estimates, CONTRASTS[scale](truth))
    return found


def table(totals):
    print("| Design | Estimand | Draws answered | Coverage | Band | Mean error, in standard errors |")
    print("|---|---|---|---|---|---|")
    for name in (each.__name__ for each in DESIGNS if each.__name__ in totals):
        for estimand, own in totals[name]["estimands"].items():
            count = own["answered"]
            band = f"{own['band'] / count:.3f}" if own["several"] else "–"
            print(
                f"| `{name}` | {estimand} | {count} of {totals[name]['draws']} | {own['covered'] / count:.3f} | {band} "
                f"| {own['error'] / count:+.2f} |"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    designs = {each.__name__: each for each in DESIGNS}
    parser.add_argument("--designs", nargs="*", choices=designs, default=list(designs))
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--all-splits", action="store_true")
    options = parser.parse_args()
    totals = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for name in options.designs:
        own = totals.setdefault(name, {"draws": 0, "estimands": {}})
        for replication in range(own["draws"], options.draws):
            draw = designs[name](np.random.default_rng([2027, zlib.crc32(name.encode()), replication]))
            draw.estimator.n_repeats = None if options.all_splits else 1
            own["draws"] += 1
            try:
                for estimand, added in replicate(draw).items():
                    own["estimands"][estimand] = so_far = Counter(own["estimands"].get(estimand, {}))
                    so_far.update(added)
            except NotEstimableError as refusal:
                print(name, replication, refusal)
            RESULTS.write_text(json.dumps(totals, indent=1) + "\n")
    table(totals)


if __name__ == "__main__":
    main()
