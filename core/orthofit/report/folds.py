"""The fold penalty table: what each fold's learners chose, side by side."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from orthofit.crossfit.known import KNOWN
from orthofit.engine.estimation import Estimation
from orthofit.errors import counted
from orthofit.learners.auto.stack import Auto
from orthofit.learners.flexible import FlexibleLasso
from orthofit.learners.learner_spec import LearnerSpec, Single, Stack
from orthofit.learners.linear.lasso import Lasso
from orthofit.learners.linear.least_squares import LeastSquares
from orthofit.learners.linear.ridge import Ridge, RidgeCV
from orthofit.learners.logistic.newton import Logit
from orthofit.learners.post_lasso import PostLasso
from orthofit.learners.trees.boosting import Boosting
from orthofit.learners.trees.forest import Forest
from orthofit.postestimation.learning import FoldRow, fold_rows
from orthofit.render import numbers
from orthofit.render.table import Cell, Table, columns
from orthofit.report.exhibit import Exhibit

_MOST_FOLDS = 100
_MOST_SIDE_BY_SIDE = 3
_MOST_NAMED = 6
"""With more nuisances than this, those in one role are summarised together."""


class _Meaning(NamedTuple):
    """What a learner's penalty and terms are, and the headings that suit them."""

    line: str
    penalty: str = "penalty"
    terms: str = "terms"


_KEPT = "a larger penalty keeps fewer"
_RIDGE = _Meaning("a larger penalty shrinks every slope further towards zero, and terms are the controls used")
_UNPENALISED = _Meaning("there is no penalty, and terms are the controls used")
_MEANINGS: dict[type, _Meaning] = {
    FlexibleLasso: _Meaning(f"terms are the controls, curves, steps and products kept, and {_KEPT}"),
    PostLasso: _Meaning(f"terms are the controls kept and then fitted without shrinking, and {_KEPT}"),
    Lasso: _Meaning(f"terms are the controls kept, and {_KEPT} and shrinks their slopes"),
    Ridge: _RIDGE,
    RidgeCV: _RIDGE,
    LeastSquares: _UNPENALISED,
    Logit: _UNPENALISED,
    Boosting: _Meaning("there is no penalty, and more trees make a more detailed fit", terms="trees"),
    Forest: _Meaning(
        "smoothing pulls each leaf's mean towards its parent's, as that many extra rows would, and the trees are "
        "averaged",
        "smoothing",
        "trees",
    ),
}
_SMOOTH = _Meaning(
    "the penalty is the lightest ridge penalty on any block of features (0 if none was shrunk), and terms are the "
    "features used"
)
_BOOSTED = _Meaning(
    "trees correct a spline fit, and the penalty is that fit's lightest ridge penalty (0 if none)", terms="trees"
)
_OUTSIDE = _Meaning("the penalty is its alpha_ and terms are its coefficients that are not zero, where it has those")


def _meaning(spec: LearnerSpec, member: str) -> _Meaning:
    if isinstance(spec, Stack):
        own = member.partition(" #")[0]
        named = [each for each in spec.learners if each.name == own]
        return _meaning(next(iter(named or [each for each in spec.learners if each.adaptive]), spec.learners[0]), own)
    if spec.name == KNOWN.name:
        return _Meaning("nothing is fitted, since the design gives the values")
    if isinstance(spec, Auto):
        return _BOOSTED if member == "boosting" else _SMOOTH
    learner = spec.for_means if isinstance(spec, Single) else spec
    return next((meaning for kind, meaning in _MEANINGS.items() if isinstance(learner, kind)), _OUTSIDE)


@dataclass(frozen=True)
class _Block:
    """The columns of one nuisance, or of all those in one role."""

    heading: str
    about: str
    folds: list[list[FoldRow]]
    """For each fold of each repeat, a row for each of its nuisances."""
    meanings: dict[str, _Meaning]
    """By the name of each learner that leads in some repeat."""

    @property
    def rows(self) -> list[FoldRow]:
        return [row for fold in self.folds for row in fold]

    def columns(self) -> dict[str, list[Cell]]:
        """The cells by heading, without any column that is blank. A choice at the end of its range is starred."""
        penalty, terms = (
            " or ".join(sorted({getattr(each, field) for each in self.meanings.values()}))
            for field in ("penalty", "terms")
        )
        found: dict[str, list[Cell]] = {penalty: [], terms: [], "error": []}
        for fold in self.folds:
            chosen, kept, error = (
                _median([row[field] for row in fold]) for field in ("penalty", "terms", "held_out_mse")
            )
            cells = [numbers.rounded(chosen), numbers.fixed(kept, 0), numbers.rounded(error)]
            if len(fold) == 1 and fold[0]["at_edge"]:
                at = int(np.isnan(chosen) or self.meanings[fold[0]["learner"]].terms == "trees")
                cells[at] = numbers.Number(cells[at].value, f"{cells[at].text}*")
            for column, cell in zip(found.values(), cells, strict=True):
                column.append(cell)
        blank = numbers.fixed(np.nan).text
        return {
            f"{self.heading} {name}": cells
            for name, cells in found.items()
            if any(isinstance(cell, numbers.Number) and cell.text != blank for cell in cells)
        }

    def note(self) -> str:
        trained = [row["rows_trained"] for row in self.rows]
        size = " to ".join(f"{count:,}" for count in sorted({min(trained), max(trained)}))
        repeats = defaultdict[str, list[str]](list)
        for name, repeat in dict.fromkeys((row["learner"], row["repeat"] + 1) for row in self.rows):
            repeats[name].append(str(repeat))
        told_apart = len(repeats) > 1 and len(self.folds[0]) == 1
        learners = "; ".join(
            name + (f" in {'repeats' if len(own) > 1 else 'repeat'} {', '.join(own)}" if told_apart else "")
            for name, own in repeats.items()
        )
        return f"{self.heading}: {self.about}, learned from {size} rows ({learners})."


def _median(values: list[float | None]) -> float:
    known = [value for value in values if value is not None and not np.isnan(value)]
    return float(np.median(known)) if known else np.nan


def _blocks(estimation: Estimation) -> list[_Block]:
    nuisances, rows = list(estimation.nuisances.items()), fold_rows(estimation)
    folds = [rows[start : start + len(nuisances)] for start in range(0, len(rows), len(nuisances))]
    roles = [key.role for key, _ in nuisances]
    ranks = {"outcome": 0, "treatment": 1}
    order = sorted(range(len(roles)), key=lambda at: ranks.get(roles[at], len(ranks)))
    blocks = []
    for role, group in groupby(order, roles.__getitem__):
        places = list(group)
        parts = [places] if len(nuisances) > _MOST_NAMED else [[at] for at in places]
        for letter, part in zip(ascii_uppercase, parts, strict=False):
            label = nuisances[part[0]][1].label
            meanings = {
                name: _meaning(nuisances[at][1].learner, name)
                for at in part
                for name in dict.fromkeys(fold[at]["learner"] for fold in folds)
            }
            blocks.append(
                _Block(
                    f"{role.capitalize()} {letter}" if len(parts) > 1 else role.capitalize(),
                    label if len(part) == 1 else f"the median over {len(part)} predictions, such as that of {label}",
                    [[fold[at] for at in part] for fold in folds],
                    meanings,
                )
            )
    return blocks


def _table(blocks: list[_Block], caption: str) -> Table:
    folds = [fold[0] for fold in blocks[0].folds]
    names: dict[str, list[Cell]] = {"Fold": [str(fold["fold"] + 1) for fold in folds]}
    if folds[-1]["repeat"]:
        names = {"Repeat": [str(fold["repeat"] + 1) for fold in folds], **names}
    cells = names | {heading: column for block in blocks for heading, column in block.columns().items()}
    rows = tuple(zip(*cells.values(), strict=True))[:_MOST_FOLDS]
    notes = [block.note() for block in blocks]
    if edges := sum(row["at_edge"] for block in blocks for row in block.rows):
        starred = all(len(block.folds[0]) == 1 for block in blocks)
        notes.append(
            f"{'* ' if starred else ''}At an end of the range tried ({counted(edges, 'fit')}): the controls predict "
            "next to nothing there, or need next to no restraint."
        )
    if len(rows) < len(folds):
        notes.append(f"The first {len(rows)} of {len(folds):,} folds.")
    rules = tuple(at for at in range(1, len(rows)) if folds[at]["fold"] == 0)
    return Table(caption, columns(*cells), rows, rules, tuple(notes))


def folds_exhibit(estimation: Estimation) -> Exhibit:
    """A row for each fold. Nuisances that do not fit side by side continue in a second table."""
    blocks = _blocks(estimation)
    cut = len(blocks) if len(blocks) <= _MOST_SIDE_BY_SIDE else len(blocks) // 2
    tables = tuple(
        _table(part, f"Fold penalty table{ending}")
        for part, ending in ((blocks[:cut], ""), (blocks[cut:], ", continued"))
        if part
    )
    learners = defaultdict[str, dict[str, None]](dict)
    for block in blocks:
        for name, meaning in block.meanings.items():
            learners[meaning.line][name] = None
    stacked = any(len(learned.members) > 1 for learned in estimation.predictions[0].values())
    sentences = [
        "Each fold is predicted by models that were trained and tuned on the other folds; error is their mean squared "
        "error in it.",
        *(["The other columns describe the learner with most weight in the blend."] if stacked else []),
        *(
            f"For the {' and '.join(names)} {'learners' if len(names) > 1 else 'learner'}, {line}."
            for line, names in learners.items()
        ),
    ]
    return Exhibit("Folds", " ".join(sentences), tables=tables)
