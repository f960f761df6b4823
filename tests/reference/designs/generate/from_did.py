"""Staggered difference in differences, by R's did."""

from itertools import product

from files import run_r

# Table, then the anticipations to try on it.
DESIGNS = {
    "staggered": [0, 1],
    "staggered_all_treated": [0, 1],
    "staggered_treated_from_start": [0, 1],
    "staggered_unbalanced": [0],
    "staggered_cross_sections": [0],
}


def cases():
    roles = {"outcome": "y", "treatment": "d", "unit": "unit", "time": "time", "cohort": "cohort"}
    asked = [
        {
            "id": f"did.{table}.{comparison}.anticipation{anticipation}" + (".weighted" if weights else ""),
            "model": "staggered_did",
            "data": f"{table}.csv",
            "columns": roles | {"weights": weights, "cluster": None},
            "settings": {
                "comparison": comparison,
                "anticipation": anticipation,
                "panel": table != "staggered_cross_sections",
                "allow_unbalanced_panel": table == "staggered_unbalanced",
            },
        }
        for table, anticipations in DESIGNS.items()
        for comparison, anticipation, weights in product(["never", "not_yet"], anticipations, [None, "w"])
    ]
    asked += [
        case | {"id": f"{case['id']}.clustered", "columns": case["columns"] | {"cluster": "unit"}}
        for case in asked
        if not case["settings"]["panel"]
    ]
    return [case | answer for case, answer in zip(asked, run_r("did.R", asked), strict=True)]
