"""Run random studies, and say how often the answer is wrong. It resumes from the file of results.

python -m benchmarks.design_reading.random_studies RESULTS.jsonl [--seeds final] [--method doubleml]
python -m benchmarks.design_reading.random_studies --show SEED FOLDER

To measure another version, put its `core` folder on PYTHONPATH.
"""

import argparse
import json
import shlex
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from .answering import conversation
from .studies import study

FIRST_SEEDS = {"development": 0, "final": 2_000_000}
FAR = 3.3


def by_orthofit(case, folder):
    record, asked = conversation(case, case.command(folder))
    if "refusal" in record:
        return {"refusal": record["refusal"], "asked": asked}
    found = record["estimates"][0]
    figures = [found[key] for key in ("estimate", "se", "ci_lower", "ci_upper")]
    if found.get("reference") == case.table.treated_label:
        # The result says that it compares the untreated with the treated, which is as true.
        figures = [-figures[0], figures[1], -figures[3], -figures[2]]
    used = {key: record.get(key) for key in ("design", "model", "unit", "time", "clusters")}
    return _answer(*figures) | {"used": used, "findings": [each["code"] for each in record["findings"]], "asked": asked}


def by_doubleml(case, folder):
    """The partially linear model, given the outcome, the treatment, the controls and any instrument.

    It is spared the reading: it gets numbers, a treatment that is 1 while it is on, and only complete rows.
    """
    import doubleml
    from sklearn.dummy import DummyRegressor
    from sklearn.linear_model import LassoCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    controls, z = [*case.world.controls, *case.world.affected], ["z"] if "z" in case.table.plain else []
    frame = case.table.plain[["y", "d", *z, *controls]].dropna().astype(float).assign(constant=1.0)
    learner = make_pipeline(StandardScaler(), LassoCV(alphas=15, cv=3)) if controls else DummyRegressor()
    data = doubleml.DoubleMLData(frame, "y", "d", controls or ["constant"], z or None)
    np.random.seed(case.seed)  # noqa: NPY002 (DoubleML draws its folds from the global state.)
    model = doubleml.DoubleMLPLIV(data, *[learner] * 3) if z else doubleml.DoubleMLPLR(data, learner, learner)
    model.fit()
    return _answer(model.coef[0], model.se[0], *model.confint().iloc[0])


METHODS = {"orthofit": by_orthofit, "doubleml": by_doubleml}


def _answer(estimate, se, lower, upper):
    """JSON has null for an end that is unbounded."""
    lower, upper = -np.inf if lower is None else lower, np.inf if upper is None else upper
    return {"estimate": float(estimate), "se": float(se), "lower": float(lower), "upper": float(upper)}


def measured(case, folder, method=by_orthofit):
    start = time.process_time()
    line = {"seed": case.seed, "design": case.name, "declared": case.declared, "mess": [*case.table.mess, case.file]}
    line |= {"default_learner": "--learner" not in case.flags, "controls": "--controls" in case.flags}
    line |= {"truth": case.table.truth} | method(case, folder)
    if "estimate" in line:
        line["errors"] = (line["estimate"] - line["truth"]) / line["se"]
        line["covered"] = line["lower"] <= line["truth"] <= line["upper"]
    return line | {"seconds": round(time.process_time() - start, 2)}


def stored(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()] if path.exists() else []


def record(path, seeds, method):
    for seed in sorted(set(seeds) - {line["seed"] for line in stored(path)}):
        case = study(seed)
        with tempfile.TemporaryDirectory() as folder:
            try:
                line = measured(case, Path(folder), method)
            except Exception as error:  # A crash is a result too, and must not end the run.
                line = measured(case, None, lambda *_, error=error: {"crash": repr(error)})
        with path.open("a", encoding="utf-8") as file:
            print(json.dumps(line, ensure_ascii=False), file=file)


def _row(label, lines):
    answered = [line for line in lines if "estimate" in line]
    far = sum(abs(line["errors"]) > FAR for line in answered)
    cells = [label, len(lines), *(sum(key in line for line in lines) for key in ("refusal", "crash"))]
    cells += [sum(bool(line.get("asked")) for line in lines), f"{far} ({far / max(len(answered), 1):.1%})"]
    return [*cells, f"{np.mean([line['covered'] for line in answered]):.3f}" if answered else "–"]


def summary(lines):
    """Shares are of the studies that ended in an estimate."""
    rows = [["Studies", "Count", "Refused", "Crashed", "Asked", f"Beyond {FAR} s.e.", "Coverage"], ["---"] * 7]
    rows.append(_row("All", lines))
    for key in ("declared", "design"):
        for value in sorted({line[key] for line in lines}):
            rows.append(_row(value, [line for line in lines if line[key] == value]))
    frame = pd.DataFrame(lines)
    learned = frame.default_learner & frame.controls
    note = (
        f"{frame.default_learner.mean():.0%} named no learner, and {learned.mean():.0%}"
        f" gave the default one controls to learn. They took {frame.seconds.sum() / 60:.1f} CPU-minutes."
    )
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows) + f"\n\n{note}"


def failures(lines):
    for line in lines:
        if abs(line.get("errors", np.inf)) > FAR:
            ending = line.get("refusal") or line.get("crash") or f"{line['errors']:+.1f} s.e. {line.get('used', '')}"
            answers = [each["answer"] for each in line.get("asked", ())]
            yield f"{line['seed']} {line['design']} ({line['declared']}) {line['mess']} {answers}\n    {ending}"


def show(seed, folder):
    folder.mkdir(parents=True, exist_ok=True)
    case = study(seed)
    print("orthofit", shlex.join(case.command(folder)))
    print("The true design:", case.world.design, {name: " ".join(new) for name, new in case.table.names.items()})
    print(json.dumps(measured(case, folder), indent=1, ensure_ascii=False))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", type=Path, help="the file of results or, with --show, a folder for the study's data")
    parser.add_argument("--seeds", choices=FIRST_SEEDS, default="development")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--method", choices=METHODS, default="orthofit")
    parser.add_argument("--failures", action="store_true", help="list each study that was refused or far off")
    parser.add_argument("--show", type=int, metavar="SEED", help="write one study's file, and print its command")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", module="doubleml|sklearn")
    if args.show is not None:
        return show(args.show, args.path)
    seeds = range(FIRST_SEEDS[args.seeds], FIRST_SEEDS[args.seeds] + args.count)
    record(args.path, seeds, METHODS[args.method])
    lines = [line for line in stored(args.path) if line["seed"] in seeds]
    return print(summary(lines), *(failures(lines) if args.failures else ()), sep="\n")


if __name__ == "__main__":
    main()
