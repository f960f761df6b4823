"""Several runs side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

from orthofit.engine.estimation import Estimation
from orthofit.inference.displays import Entry, forest, interval_cell
from orthofit.inference.estimates import Estimates
from orthofit.render import numbers
from orthofit.render.table import Cell, Column, Table
from orthofit.report import prose
from orthofit.report.estimate import sample_notes
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import capitalised, level_text
from orthofit.report.presentation import presentation


@dataclass(frozen=True, eq=False)
class Run:
    """What is kept of an estimate for comparing it. It holds no rows."""

    name: str
    estimates: Estimates
    details: dict[str, Cell]
    covariance: str
    notes: tuple[str, ...]


def run_of(name: str, estimation: Estimation) -> Run:
    crossed = estimation.spec.model.cross_fitted
    details: dict[str, Cell] = {
        "Outcome": estimation.sample.outcome.name,
        "Estimand": capitalised(presentation(estimation).short_name),
        "N": numbers.count(int(estimation.counted.sum())),
        "Controls": numbers.count(estimation.sample.n_controls),
        "Learner": prose.learner_text(estimation),
        "Folds": numbers.count(estimation.splits[0].n_folds) if crossed else "–",
        "Repeats": numbers.count(len(estimation.splits)) if crossed else "–",
    }
    found = estimation.estimates
    notes = (*sample_notes(estimation), *found.interval.notes(found))
    return Run(name, found, details, str(estimation.covariance), notes)


def comparison_table(runs: Sequence[Run]) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for name in dict.fromkeys(name for run in runs for name in run.estimates.names):
        estimates, errors, sets = zip(*(_cells(run.estimates, name) for run in runs), strict=True)
        rows += [(name, *estimates), ("", *errors)]
        kinds = [run.estimates.interval.name if cell else "" for run, cell in zip(runs, sets, strict=True)]
        for kind in dict.fromkeys(filter(None, kinds)):
            rows.append((kind, *(cell if own == kind else "" for cell, own in zip(sets, kinds, strict=True))))
    rule = len(rows)
    rows += [(detail, *(run.details[detail] for run in runs)) for detail in runs[0].details]
    heads = (Column("", "left"), *(Column(f"({place}) {run.name}", "center") for place, run in enumerate(runs, 1)))
    return Table("Double machine learning estimates", heads, tuple(rows), (rule,), _notes(runs))


def _cells(estimates: Estimates, name: str) -> tuple[Cell, Cell, Cell]:
    if name not in estimates.names:
        return "", "", ""
    row = estimates.names.index(name)
    theta, se = numbers.aligned(estimates.theta[row], estimates.se[row])
    own_set = "" if estimates.interval.follows_from_se else interval_cell(estimates, row)
    return numbers.starred(theta, estimates.p_value[row]), numbers.bracketed(se), own_set


def _notes(runs: Sequence[Run]) -> tuple[str, ...]:
    """Each note once, with the columns that it applies to unless that is all of them."""
    applies: dict[str, list[str]] = {}
    for place, run in enumerate(runs, 1):
        for note in (f"Standard errors, in parentheses, are {run.covariance}.", *run.notes):
            applies.setdefault(note, []).append(f"({place})")
    notes = (note if len(where) == len(runs) else f"{', '.join(where)}: {note}" for note, where in applies.items())
    return (*notes, numbers.STARS_NOTE)


def comparison_exhibit(runs: Sequence[Run]) -> Exhibit:
    treatments = {name for run in runs for name in run.estimates.names}
    outcomes = {str(run.details["Outcome"]) for run in runs}
    mixed_levels = len({run.estimates.level for run in runs}) > 1
    entries = [
        Entry(
            f"({place}) {run.name}"
            + (f": {name}" if len(treatments) > 1 else "")
            + (f", {level_text(run.estimates.level)}" if mixed_levels else ""),
            run.estimates,
            row,
        )
        for place, run in enumerate(runs, 1)
        for row, name in enumerate(run.estimates.names)
    ]
    reading = "Report every run that you tried: choosing among them by their results makes intervals too narrow."
    if len(outcomes) > 1:
        reading += " These runs have different outcomes, so their sizes may not be comparable."
    axis = f"Effect on {outcomes.pop()}" if len(outcomes) == 1 else "Effect"
    return Exhibit("Runs compared", reading, (forest("Runs compared", axis, entries),), (comparison_table(runs),))
