"""How often the intervals of follow-ups hold a planted truth. It writes their table into docs/coverage.md.

python benchmarks/simulations/follow_up_study.py [--designs NAME ...] [--draws N]

Each file follow_ups_*.py lists its `DESIGNS`. A design takes a random generator, draws data, runs a follow-up, and
returns whether each of its intervals holds the truth. Its docstring describes it in the table.
"""

import argparse
import json
import re
import zlib
from importlib import import_module
from pathlib import Path

import numpy as np

from orthofit import NotEstimableError

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "docs" / "coverage.md"
SOURCES = {
    design.__name__: (design, path.with_suffix(".json"))
    for path in sorted(HERE.glob("follow_ups_*.py"))
    for design in import_module(path.stem).DESIGNS
}


def measured(design, draws):
    """The share of all intervals that cover, and the least share for any one of them."""
    covered = []
    for draw in range(draws):
        try:
            covered.append(np.atleast_1d(design(np.random.default_rng([zlib.crc32(design.__name__.encode()), draw]))))
        except NotEstimableError:
            continue
    worst = np.mean(covered, axis=0).min().item() if len({len(each) for each in covered}) == 1 else None
    coverage = np.mean([each.mean() for each in covered]).item()
    return {
        "draws": draws,
        "answered": len(covered),
        "coverage": round(coverage, 4),
        "worst": worst and round(worst, 4),
    }


def recorded():
    """By design, its totals as they were last measured."""
    files = {path for _, path in SOURCES.values() if path.exists()}
    return {name: own for path in files for name, own in json.loads(path.read_text()).items()}


def table():
    lines, totals = ["| Design | Draws | Coverage | Least for one interval |", "| --- | --- | --- | --- |"], recorded()
    for name, (design, _) in SOURCES.items():
        own = totals[name]
        refused = own["draws"] - own["answered"]
        draws = f"{own['draws']} ({refused} refused)" if refused else own["draws"]
        worst = "–" if own["worst"] is None else f"{own['worst']:.2f}"
        lines.append(
            f"| `{name}`: {' '.join(design.__doc__.split())} | {draws} | **{own['coverage']:.2f}** | {worst} |"
        )
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--designs", nargs="*", choices=SOURCES)
    parser.add_argument("--draws", type=int, default=200)
    options = parser.parse_args()
    for name in SOURCES if options.designs is None else options.designs:
        design, path = SOURCES[name]
        totals = (json.loads(path.read_text()) if path.exists() else {}) | {name: measured(design, options.draws)}
        path.write_text(json.dumps(totals, indent=1, sort_keys=True) + "\n")
        print(name, totals[name], flush=True)
    if not options.designs:
        text = re.sub(
            "(?s)(?<=<!-- follow-ups -->).*?(?=<!-- end -->)", f"\n\n{table()}\n\n", PAGE.read_text("utf-8"), count=1
        )
        PAGE.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
