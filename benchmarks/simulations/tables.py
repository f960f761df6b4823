"""The study's totals as the tables in docs/coverage.md, each between `<!-- name -->` and `<!-- end -->`."""

import re
from collections import Counter
from pathlib import Path

import effect_designs
import fresh_designs
import messy_designs
import overlap_sweep
import tuning_designs

PAGE = Path(__file__).parents[2] / "docs" / "coverage.md"
LABELS = {"default": "Default", "oracle": "True nuisances", "lasso": "DoubleML lasso", "boosting": "DoubleML boosting"}


def markdown(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def rmse(total):
    return (total["square"] / total["reported"]) ** 0.5


def cell(total):
    """Coverage (bias, RMSE)."""
    if not total.get("reported"):
        return "–"
    count = total["reported"]
    return f"**{total['covered'] / count:.2f}** ({total['error'] / count:+.3f}, {rmse(total):.3f})".replace("-", "−")


def run_of(results, method, name):
    return results.get(method, {}).get(name, {"draws": 0, "totals": {}})


def one_split(total):
    return f"{total['covered by one split'] / total['reported']:.2f}" if "splits" in total else "–"


def compared(results, designs, methods):
    rows = []
    for design in designs:
        name = design.__name__
        runs = [run_of(results, method, name) for method in methods]
        for each in (design, *effect_designs.FOLLOW_UPS.get(name, ())):
            own, *others = (run["totals"].get(each.__name__, {}) for run in runs)
            refused = runs[0]["draws"] - own.get("reported", 0)
            draws = f"{runs[0]['draws']}" + (f" ({refused:.0f} refused)" if refused else "")
            rows.append([f"`{each.__name__}`: {each.__doc__}", draws, cell(own), one_split(own), *map(cell, others)])
    totals = [run_of(results, "default", each.__name__)["totals"].get(each.__name__, {}) for each in designs]
    pooled = sum(map(Counter, totals), Counter())
    share = f"**{pooled['covered'] / pooled['reported']:.2f}**"
    rows.append(
        ["All designs", f"{pooled['reported']:.0f} answered", share, one_split(pooled), *[""] * len(methods[1:])]
    )
    return markdown(["Design", "Draws", "Default", "One split", *(LABELS[method] for method in methods[1:])], rows)


def overlap(results):
    rows = []
    for name in overlap_sweep.SETTINGS:
        run = run_of(results, "default", name)
        for key, total in run["totals"].items():
            draws, reported = run["draws"], total.get("reported", 0)
            shares = f"{total['stranded'] / draws:.1%}", f"{total['would cover'] / draws:.2f}"
            rows.append([key, str(draws), *shares, f"{reported:.0f}", cell(total)])
    return markdown(["Setting", "Draws", "Stranded", "Coverage if never refused", "Reported", "Those reported"], rows)


def write(results):
    tables = {
        "messy": compared(results, messy_designs.DESIGNS, ["default"]),
        "known": compared(results, tuning_designs.DESIGNS, list(LABELS)),
        "fresh": compared(results, fresh_designs.DESIGNS, list(LABELS)),
        "effects": compared(results, effect_designs.DESIGNS, ["default", "oracle"]),
        "overlap": overlap(results),
    }
    text = PAGE.read_text(encoding="utf-8")
    for name, table in tables.items():
        text = re.sub(f"(?s)(?<=<!-- {name} -->).*?(?=<!-- end -->)", f"\n\n{table}\n\n", text, count=1)
    PAGE.write_text(text, encoding="utf-8")
