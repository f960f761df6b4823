"""Event studies with a window or a balanced composition, by R's did. Run alone, it rewrites event_windows.json."""

import json

from files import FOLDER, run_r

WINDOWS = [
    {"min_e": -2, "max_e": 1},
    {"min_e": 0},
    {"max_e": 0},
    {"balance_e": 0},
    {"balance_e": 1},
    {"balance_e": 2},
    {"balance_e": 1, "min_e": -2},
    {"balance_e": 2, "min_e": -4},
]

# Table, comparison, anticipation and weights.
DESIGNS = [
    ("staggered", "never", 0, None),
    ("staggered", "not_yet", 0, "w"),
    ("staggered", "not_yet", 1, None),
    ("staggered_all_treated", "not_yet", 0, None),
    ("staggered_treated_from_start", "never", 0, "w"),
    ("staggered_cross_sections", "not_yet", 0, "w"),
]


def write():
    asked = [
        {"data": f"{table}.csv", "panel": table != "staggered_cross_sections"}
        | {"comparison": comparison, "anticipation": anticipation, "weights": weights}
        for table, comparison, anticipation, weights in DESIGNS
    ]
    answer = run_r("event_windows.R", [case | {"windows": WINDOWS} for case in asked])
    cases = (case | each for case, windows in zip(asked, answer["cases"], strict=True) for each in windows)
    lines = ",\n".join(json.dumps(case, allow_nan=False) for case in cases)
    text = f'{{"did": "{answer["version"]}", "cases": [\n{lines}\n]}}\n'
    (FOLDER / "event_windows.json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write()
