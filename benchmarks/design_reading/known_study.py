"""Score what is proposed for the 25 data sets of known design, from the outcome and the treatment alone.

python -m benchmarks.design_reading.known_study

A question counts as right if one of its answers is, and is tallied apart.
"""

from .known_designs import KNOWN, load
from .proposals import proposed


def reading_of(analysis):
    """The design, unit, time and cluster. Clusters are by the unit unless others are named."""
    roles, design = analysis.roles, analysis.design
    if design == "panel" and analysis.effects in ("time", "named"):
        design = "panel without unit effects"
    return design, roles.unit or "", roles.time or "", roles.cluster or ""


def is_right(known, analysis):
    design, unit, time, cluster = reading_of(analysis)
    return any(
        design == right.design
        and unit in right.unit
        and time in right.time
        and (cluster in right.cluster or (not cluster and unit in right.cluster))
        for right in known.right
    )


def verdict(known, found):
    if not found.question:
        return "right" if is_right(known, found.analysis) else "wrong"
    needless = known.right[0].design == "rows" and known.right[0].cluster == ("",)
    offered = any(is_right(known, found.analysis.fixed(answer)) for answer in found.answers)
    return "right by a question" if offered and not needless else "wrong"


def main():
    verdicts = []
    for known in KNOWN:
        found = proposed(load(known.source), known.outcome, known.treatment)
        verdicts.append(verdict(known, found))
        print(f"{known.source}: {verdicts[-1]}, {reading_of(found.analysis)}", *found.lines, sep="\n    ")
    print(", ".join(f"{verdicts.count(each)} {each}" for each in ("right", "right by a question", "wrong")))


if __name__ == "__main__":
    main()
