"""How often separate rows with look-alike columns get an adoption or a question, all of which are needless.

python -m benchmarks.design_reading.needless [--seeds final] [--draws 50]
"""

import argparse
import zlib

import numpy as np

from .designs import with_look_alike
from .look_alikes import LOOK_ALIKES
from .names import LANGUAGES, NAMES
from .proposals import proposed
from .random_studies import FIRST_SEEDS


def measured(name, seed):
    """What was proposed, and the interval's width over that with `--as-stated`, if both were fitted."""
    rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
    world, language = with_look_alike(rng, name), rng.choice([*LANGUAGES, "meaningless"])
    called = {
        column: f"v{at + 1}" if language == "meaningless" else NAMES.get(column, {}).get(language, column)
        for at, column in enumerate(world.frame)
    }
    roles = world.frame.rename(columns=called), called["y"], called["d"], [called[each] for each in world.controls]
    found, stated = proposed(*roles), proposed(*roles, as_stated=True)
    return found, found.width / stated.width if found.width and stated.width else np.nan


def _row(label, results):
    adopted, asked = (np.array([bool(getattr(each, key)) for each, _ in results]) for key in ("adoptions", "question"))
    ratios = np.array([ratio for _, ratio in results if not np.isnan(ratio)])
    widths = [f"{ratios.mean():.3f}", f"{ratios.max():.2f}"] if len(ratios) else ["–", "–"]
    shares = [f"{each.mean():.1%}" for each in (adopted, asked, adopted | asked)]
    return f"| {' | '.join([label, str(len(results)), *shares, *widths])} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", choices=FIRST_SEEDS, default="development")
    parser.add_argument("--draws", type=int, default=50, help="of each kind of look-alike")
    parser.add_argument("--only", nargs="+", choices=LOOK_ALIKES, default=list(LOOK_ALIKES), metavar="KIND")
    args = parser.parse_args()
    seeds = range(FIRST_SEEDS[args.seeds], FIRST_SEEDS[args.seeds] + args.draws)
    results = {name: [measured(name, seed) for seed in seeds] for name in args.only}
    print("| Look-alike | Draws | Adoption | Question | Either | Width over as stated, mean | Largest |")
    print("|---" * 7 + "|")
    print(_row("All", [each for of_kind in results.values() for each in of_kind]))
    print(*(_row(f"`{name}`", of_kind) for name, of_kind in results.items()), sep="\n")
    for name, of_kind in results.items():
        needless = [(seed, each) for seed, (each, _) in zip(seeds, of_kind, strict=True) if [*each.lines]]
        for seed, each in needless[:3]:
            print(f"{name}, seed {seed}", *each.lines, sep="\n    ")


if __name__ == "__main__":
    main()
