"""The tables of follow-ups.md, found by running every kind of analysis on every kind of data."""

import re
from collections import defaultdict
from operator import methodcaller

import numpy as np
from markup import table
from page_code import DOCS

import orthofit
from orthofit.reasons import NotApplicableError, Reason
from orthofit.spec.specification import all_options

PAGE = DOCS / "follow-ups.md"
WORKS = "✓"
NUMBERS = {reason: str(number) for number, reason in enumerate(Reason, 1)}

DESIGNS = {
    "rows": {},
    "experiment": {"blocks": "site"},
    "panel": {"unit": "unit", "time": "period"},
    "series": {"time": "period"},
    "policy": {"unit": "unit", "time": "period"},
}
ANALYSES = {
    "Partially linear": {"model": "plr"},
    "Partially linear, an amount": {"model": "plr", "treatment": "dose"},
    "Least squares": {"model": "eplm"},
    "Instrument": {"model": "pliv", "treatment": "taken", "instrument": "d"},
    "Two-stage least squares": {"model": "eplm", "treatment": "taken", "instrument": "d"},
    "Compliers": {"model": "late", "treatment": "taken", "instrument": "d"},
    "Average effect": {"model": "irm"},
    "Effect on the treated": {"model": "irm", "estimand": "att"},
    "Risk ratio": {"model": "irm", "outcome": "event", "scale": "ratio"},
    "Odds ratio": {"model": "irm", "outcome": "event", "scale": "odds"},
    "Several arms": {"model": "irm", "treatment": "arm"},
    "Dose–response": {"model": "dose", "treatment": "dose", "doses": [-0.5, 0, 0.5]},
    "Quantiles": {"model": "quantile", "quantile_levels": [0.3, 0.5]},
    "Local projections": {"model": "lp", "horizons": 1},
    "Local projections, instrument": {"model": "lp", "horizons": 1, "treatment": "taken", "instrument": "d"},
    "Difference in differences": {"model": "did"},
}
FOLLOW_UPS = {
    "gate": methodcaller("gate", "group"),
    "blp": methodcaller("blp", ["age"]),
    "effect_curve": methodcaller("effect_curve", "age"),
    "influence": lambda result: result.influence,
    "balance": methodcaller("balance"),
    "placebo": methodcaller("placebo"),
    "stability": methodcaller("stability"),
    "sensitivity": methodcaller("sensitivity"),
    "benchmark": methodcaller("benchmark", "age"),
    "heterogeneity": methodcaller("heterogeneity"),
    "policy": methodcaller("policy", ["age", "group"]),
    "anderson_rubin": methodcaller("anderson_rubin"),
}


def data_for(design, n=720):
    """A small table of that kind, with a column for every role that an analysis may ask for."""
    rng, periods = np.random.default_rng(0), {"panel": 8, "policy": 4, "series": n}.get(design, 1)
    unit, period = np.divmod(np.arange(n), periods)
    whose = unit if design == "policy" else np.arange(n)
    age, group = rng.uniform(-1, 1, n)[whose], rng.integers(2, size=n)[whose]
    leaning = 0 if design == "experiment" else 0.4 * age
    d = period >= rng.choice([2, 3, 9], n)[unit] if design == "policy" else leaning + rng.normal(size=n) > 0
    dose, arm = leaning + rng.normal(size=n), np.where(d, rng.choice(["cash", "visit"], n), "none")
    y = d * (1 + group) + 0.5 * dose + age + rng.normal(size=n)
    other, events = y + rng.normal(size=n), (rng.random((2, n)) < 0.35 + 0.2 * d + 0.1 * age) * 1
    return {
        **{"unit": unit, "period": period, "site": np.arange(n) % 4, "age": age, "group": group},
        **{"family": np.arange(n) // 6, "weight": rng.uniform(0.5, 1.5, n)[unit]},
        **{"d": d * 1, "taken": (d & (rng.random(n) < 0.8)) * 1, "dose": dose, "arm": arm},
        **{"y": y, "event": events[0], "other": other, "other_event": events[1]},
    }


def fitted(analysis, design, **further):
    options = {"outcome": "y", "treatment": "d", "controls": ["age", "group"], "design": design}
    options |= {} if ANALYSES[analysis]["model"] == "eplm" else {"learner": "ols", "folds": 2}
    return orthofit.estimate(data_for(design), **options | DESIGNS[design] | ANALYSES[analysis] | further)


def tried(call, *arguments):
    """The mark for the table, and the answer or the refusal."""
    try:
        return WORKS, call(*arguments)
    except NotApplicableError as refusal:
        return NUMBERS[refusal.reason], refusal


def page():
    """The page, with each table between `<!-- name -->` and `<!-- end -->` written again."""
    by_design, by_follow_up = [], []
    for analysis in ANALYSES:
        fits, alike = {design: tried(fitted, analysis, design) for design in DESIGNS}, defaultdict(list)
        by_design.append([analysis, *(mark for mark, _ in fits.values())])
        for design, (mark, result) in fits.items():
            if mark == WORKS:
                alike[tuple(tried(call, result)[0] for call in FOLLOW_UPS.values())].append(design)
        by_follow_up += [[analysis, ", ".join(designs), *marks] for marks, designs in alike.items()]
    kinds = all_options()["design"].choices
    tables = {
        "designs": table(["Analysis", *(f"{kinds[key]} (`{key}`)" for key in DESIGNS)], by_design),
        "follow-ups": table(["Analysis", "Data", *(f"`{name}`" for name in FOLLOW_UPS)], by_follow_up),
        "reasons": table(["Number", "Reason"], ([number, reason.value] for reason, number in NUMBERS.items())),
    }
    text = PAGE.read_text(encoding="utf-8")
    for name, content in tables.items():
        text = re.sub(f"(?s)(?<=<!-- {name} -->).*?(?=<!-- end -->)", f"\n\n{content}\n\n", text, count=1)
    return text
