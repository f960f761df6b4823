"""The study's totals as the tables in docs/coverage.md, each between `<!-- name -->` and `<!-- end -->`."""

import re
from pathlib import Path

import effect_designs
import fresh_designs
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


def compared(results, designs, methods):
    rows = []
    for design in designs:
        name = design.__name__
        runs = [results.get(method, {}).get(name, {"draws": 0, "totals": {}}) for method in methods]
        for each in (design, *effect_designs.FOLLOW_UPS.get(name, ())):
            totals = [run["totals"].get(each.__name__, {}) for run in runs]
            ratio = f"{rmse(totals[0]) / rmse(totals[1]):.2f}" if totals[0] and totals[1] else "–"
            refused = runs[0]["draws"] - totals[0].get("reported", 0)
            draws = f"{runs[0]['draws']}" + (f" ({refused:.0f} refused)" if refused else "")
            rows.append([f"`{each.__name__}`: {each.__doc__}", draws, *map(cell, totals), ratio])
    return markdown(["Design", "Draws", *(LABELS[method] for method in methods), "RMSE ratio"], rows)


def overlap(results):
    rows = []
    for name in overlap_sweep.SETTINGS:
        run = results.get("default", {}).get(name, {"totals": {}})
        for key, total in run["totals"].items():
            draws, reported = run["draws"], total.get("reported", 0)
            shares = f"{total['stranded'] / draws:.1%}", f"{total['would cover'] / draws:.2f}"
            rows.append([key, str(draws), *shares, f"{reported:.0f}", cell(total)])
    return markdown(["Setting", "Draws", "Stranded", "Coverage if never refused", "Reported", "Those reported"], rows)


def write(results):
    tables = {
        "known": compared(results, tuning_designs.DESIGNS, list(LABELS)),
        "fresh": compared(results, fresh_designs.DESIGNS, list(LABELS)),
        "effects": compared(results, effect_designs.DESIGNS, ["default", "oracle"]),
        "overlap": overlap(results),
    }
    text = PAGE.read_text(encoding="utf-8")
    for name, table in tables.items():
        text = re.sub(f"(?s)(?<=<!-- {name} -->).*?(?=<!-- end -->)", f"\n\n{table}\n\n", text, count=1)
    PAGE.write_text(text, encoding="utf-8")
