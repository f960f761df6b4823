"""The coverage study. It resumes from totals.json, and rewrites the tables in docs/coverage.md.

python benchmarks/simulations/study.py [--methods default oracle lasso boosting] [--designs NAME ...] [--draws N]

The methods "lasso" and "boosting" need DoubleML and LightGBM. After a change to the learner, add --afresh.
"""

import argparse
import json
import warnings
import zlib
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import effect_designs
import fresh_designs
import messy_designs
import numpy as np
import overlap_sweep
import tables
import tuning_designs
from methods import METHODS, peers_covariance

from orthofit import NotEstimableError
from orthofit.result import DMLResult, fit_of

RESULTS = Path(__file__).with_name("totals.json")
SEED = 2027
BATCH = 25

PARTIALLY_LINEAR = {design.__name__: design for design in (*tuning_designs.DESIGNS, *fresh_designs.DESIGNS)}
EFFECTS, MESSY = ({design.__name__: design for design in each.DESIGNS} for each in (effect_designs, messy_designs))
DESIGNS = PARTIALLY_LINEAR | EFFECTS | MESSY | overlap_sweep.SETTINGS


def draw_of(name, replication):
    return DESIGNS[name](np.random.default_rng([SEED, zlib.crc32(name.encode()), replication]))


def replications(name):
    rows, controls = draw_of(name, 0).x.shape
    return 100 if controls > rows else 300


def tally(errors, covered):
    return {"reported": 1, "error": np.mean(errors), "square": np.mean(np.square(errors)), "covered": np.mean(covered)}


def swept(name, draw):
    added = {}
    for estimand, error, covered, share, reported in overlap_sweep.outcomes(DESIGNS[name], draw):
        unguarded = {"stranded": share, "would cover": int(covered)}
        added[f"{name}: {estimand}"] = unguarded | (tally(error, covered) if reported else {})
    return added


def one_split_covers(result, draw):
    """On the same draw, with the peers' covariance, so that what the default adds is measured with little noise."""
    first = DMLResult(replace(fit_of(result), splits=fit_of(result).splits[:1], predictions=result.predictions[:1]))
    found = fit_of(first.with_inference(vcov=peers_covariance(draw))).estimates
    return any(low <= draw.theta <= high for low, high in found.confidence_set())


def replicate(name, method, replication):
    """What one draw adds to the totals of the design, and of its follow-ups."""
    draw = draw_of(name, replication)
    if name in overlap_sweep.SETTINGS:
        return swept(name, draw)
    try:
        result = METHODS[method](draw)
    except NotEstimableError:
        return {}
    estimates = fit_of(result).estimates if isinstance(result, DMLResult) else result
    covered = any(low <= draw.theta <= high for low, high in estimates.confidence_set())
    added = {name: tally(estimates.theta - draw.theta, covered)}
    if method == "default":
        added[name] |= {"splits": result.n_repeats, "covered by one split": one_split_covers(result, draw)}
    for follow_up in effect_designs.FOLLOW_UPS.get(name, ()):
        theta, truth, lower, upper = follow_up(result, draw)
        added[follow_up.__name__] = tally(theta - truth, (lower <= truth) & (truth <= upper))
    return added


def stored():
    """The totals so far, by method and design."""
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def store(method, name, run):
    results = stored()
    results.setdefault(method, {})[name] = run
    RESULTS.write_text(json.dumps(results, indent=1, sort_keys=True) + "\n")


def run(name, method, afresh, most):
    """Totals are stored under the design, and within it under each thing that is estimated."""
    saved = {} if afresh else stored().get(method, {}).get(name, {})
    totals = defaultdict(Counter, {key: Counter(each) for key, each in saved.get("totals", {}).items()})
    for replication in range(saved.get("draws", 0), min(most, replications(name))):
        for key, added in replicate(name, method, replication).items():
            totals[key].update({field: float(value) for field, value in added.items()})
        if (replication + 1) % BATCH == 0:
            store(method, name, {"draws": replication + 1, "totals": totals})
    print(name, method, "done", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=list(METHODS))
    parser.add_argument("--designs", nargs="*", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument("--afresh", action="store_true", help="discard these methods' results on these designs")
    parser.add_argument("--draws", type=int, default=300, help="stop each design at this multiple of 25")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn|doubleml")
    for name in options.designs:
        for method in options.methods:
            if name in PARTIALLY_LINEAR or method == "default" or (method == "oracle" and name in EFFECTS):
                run(name, method, options.afresh, options.draws)
    tables.write(stored())


if __name__ == "__main__":
    main()
