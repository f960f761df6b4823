"""Runs every case in cases.json through the package that it names, and rewrites what is expected of it."""

import argparse
import json
import sys
from importlib import import_module
from importlib.metadata import version

import numpy as np
from inputs import FOLDER


def regenerated(case):
    package = case["source"]["package"]
    found = import_module(f"from_{package}").run(case)
    expected = {key: np.asarray(found[key]).tolist() for key in case["expected"]}
    return case | {"source": {"package": package, "version": version(package)}, "expected": expected}


def agrees(got, want, tolerance):
    got, want = np.asarray(got), np.asarray(want)
    if got.shape != want.shape or want.dtype.kind == "U":
        return np.array_equal(got, want)
    return np.allclose(got, want, rtol=tolerance["rtol"], atol=tolerance["atol"])


def reproduces(new, old):
    """Whether every value is within its tolerance. Prints those that are not."""
    tolerance, reproduced = old["tolerance"], True
    for key, want in old["expected"].items():
        if not agrees(got := new["expected"][key], want, tolerance.get("keys", {}).get(key, tolerance)):
            print(f"{old['id']}: {key} is {got}, not {want}")
            reproduced = False
    return reproduced


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only compare, and fail if any case differs")
    check, path = parser.parse_args().check, FOLDER / "cases.json"
    stored = json.loads(path.read_text(encoding="utf-8"))
    cases = [regenerated(case) for case in stored["cases"]]
    reproduced = sum(map(reproduces, cases, stored["cases"]))
    print(f"{reproduced} of {len(cases)} cases reproduced within their tolerance.")
    if check:
        sys.exit(reproduced < len(cases))
    built_with = {name: version(name) for name in stored["built_with"]}
    text = json.dumps(stored | {"built_with": built_with, "cases": cases}, indent=1, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")


main()
