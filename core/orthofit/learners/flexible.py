"""The lasso on a dictionary of shapes of the controls, built afresh for each training set."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.auto.basis_fit import CHUNK_ROWS, TrainingSample
from orthofit.learners.auto.controls import CLIP_SD, Controls, shared_controls
from orthofit.learners.auto.knots import Knots
from orthofit.learners.auto.screening import linear_slopes, ranked_controls
from orthofit.learners.auto.search import TermSearch
from orthofit.learners.auto.terms import HINGE_DOWN, HINGE_UP, Factor, Term, evaluate, straight_lines
from orthofit.learners.base import Fit, Learner, Part, Training, TrainingSet, Tuning
from orthofit.learners.linear.lasso import Lasso
from orthofit.learners.linear.moments import take_rows
from orthofit.learners.logistic.penalised import LogisticLasso

_EXPANDED = 10
_KNOTS = 5
_HELD_CELLS = 24_000_000
"""A dictionary with more cells than this is fitted on a sample of the rows."""


@dataclass(frozen=True, eq=False)
class _FlexibleFit:
    expand: Callable[[Floats], Floats]
    linear: Fit

    @property
    def tuning(self) -> Tuning:
        return self.linear.tuning

    def predict(self, x: Floats) -> Floats:
        parts = np.array_split(x, len(x) // CHUNK_ROWS + 1)
        return np.concatenate([self.linear.predict(self.expand(part)) for part in parts])


@dataclass(frozen=True)
class FlexibleLasso(Lasso):
    criterion: str = "cv"

    def linear(self) -> Learner:
        return Lasso(**vars(self))

    def fit_sets(self, training: Training) -> list[list[Fit]]:
        if not shared_controls(training).count:
            return self.linear().fit_sets(training)
        return training.set_by_set(lambda rows: self._fit_set(training, rows))

    def _fit_set(self, training: Training, rows: TrainingSet) -> list[Fit]:
        sample = TrainingSample(training, rows)
        terms = _dictionary(sample)
        expand = partial(_expand, sample.controls, terms)
        step = rows.size * (sample.controls.count + len(terms)) // _HELD_CELLS + 1
        kept = [part.rows[::step] for part in rows.parts]
        taken: Ints = np.concatenate(kept)
        places = np.split(np.arange(len(taken)), np.cumsum([len(part) for part in kept])[:-1])
        expanded = Training(
            expand(take_rows(training.x, taken)),
            training.targets[taken],
            [replace(rows, parts=tuple(map(Part, places)))],
            None if training.weights is None else training.weights[taken],
        )
        return [_FlexibleFit(expand, fit) for fit in self.linear().fit_sets(expanded)[0]]


@dataclass(frozen=True)
class LogisticFlexibleLasso(FlexibleLasso):
    def linear(self) -> Learner:
        return LogisticLasso(**vars(self))


def _dictionary(sample: TrainingSample) -> list[Term]:
    """Normal scores of skewed controls; powers, products, hinges and steps of the most relevant controls."""
    rows, controls = sample.searched(), sample.controls
    search = TermSearch(rows, lambda: None)
    search.add_lines()
    ranked = ranked_controls(controls, rows, search.span, linear_slopes(controls, rows, search.span))[:_EXPANDED]
    lines = [Factor(variable) for variable in controls.light_tailed[ranked].tolist()]
    terms = straight_lines(range(controls.count, len(controls.sources)))
    terms += combinations(lines, 2)
    for line, continuous in zip(lines, controls.continuous[ranked], strict=True):
        if continuous:
            steps = Knots(line.variable, rows.variables[line.variable]).steps(_KNOTS)
            hinges = [step._replace(shape=HINGE_UP if step.knot > 0 else HINGE_DOWN) for step in steps]
            terms += [(line, line), (line, line, line), *((factor,) for factor in steps + hinges)]
    return terms


def _expand(controls: Controls, terms: list[Term], x: Floats) -> Floats:
    variables = controls.variables(x)
    reach = np.where(controls.continuous[controls.sources], CLIP_SD, np.inf)[:, None]
    return np.vstack([variables[: controls.count], evaluate(terms, variables.clip(-reach, reach))]).T
