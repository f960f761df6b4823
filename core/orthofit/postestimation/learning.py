"""How well each nuisance was learned: by fold, and by member of a stack."""

from itertools import product
from typing import TypedDict

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.crossfit.dependencies import resolved
from orthofit.crossfit.nuisances import Key, Nuisance, predicted, usable_rows
from orthofit.engine.estimation import Estimation
from orthofit.inference.estimates import Estimates
from orthofit.numerics.averages import mean, share_unexplained

STACK = "stack"


class FoldRow(TypedDict):
    """One nuisance in one fold. For a stack, the penalty and terms are those of the member with the most weight."""

    repeat: int
    fold: int
    nuisance: str
    learner: str
    rows_trained: int
    penalty: float | None
    terms: int | None
    held_out_mse: float
    at_edge: bool


class LearnerRow(TypedDict):
    """One learner of one nuisance, averaged over repeats. `theta` and `se` come from using that learner alone."""

    learner: str
    nuisance: str
    held_out_r2: float
    weight: float
    theta: Floats
    se: Floats


def fold_rows(estimation: Estimation) -> list[FoldRow]:
    """A row for each repeat, fold and nuisance."""
    table = []
    for repeat, (split, predictions) in enumerate(zip(estimation.splits, estimation.predictions, strict=True)):
        nuisances = resolved(estimation.nuisances, predictions)
        held_out = {key: each.own_split(split).held_out() for key, each in nuisances.items()}
        for fold, (key, nuisance) in product(range(split.n_folds), nuisances.items()):
            if fold >= len(held_out[key]):
                continue
            learned = predictions[key]
            leader = max(learned.members, key=lambda member: member.weight)
            tuning = leader.tunings[fold]
            row = FoldRow(
                repeat=repeat,
                fold=fold,
                nuisance=nuisance.label,
                learner=leader.name,
                rows_trained=learned.rows_trained[fold],
                penalty=tuning.penalty,
                terms=tuning.terms,
                held_out_mse=_mean_squared_error(estimation, nuisance, learned.prediction, held_out[key][fold]),
                at_edge=bool(tuning.at_edge),
            )
            table.append(row)
    return table


def _mean_squared_error(estimation: Estimation, nuisance: Nuisance, prediction: Floats, rows: Ints) -> float:
    """The error in those of the rows that the nuisance is about; NaN if there are none."""
    weights = nuisance.row_weights(estimation.sample.weights)
    if (usable := usable_rows(nuisance.among, weights)) is not None:
        rows = rows[usable[rows]]
    squares = (nuisance.target[rows] - prediction[rows]) ** 2
    return mean(squares, None if weights is None else weights[rows]) if len(rows) else np.nan


def held_out_r2(estimation: Estimation, nuisance: Nuisance, predictions: list[Floats]) -> float:
    """The R², averaged over the splits. A target that is made from other nuisances differs from split to split."""
    rows, shares = slice(None) if nuisance.among is None else nuisance.among, []
    for learned, prediction in zip(estimation.predictions, predictions, strict=False):
        own = nuisance.given(predicted(learned))
        weights = own.row_weights(estimation.sample.weights)
        shares.append(share_unexplained(own.target[rows], prediction[rows], None if weights is None else weights[rows]))
    return 1 - float(np.mean(shares))


def learner_rows(estimation: Estimation) -> list[LearnerRow]:
    """A row for each learner of each nuisance, and then for each nuisance's stack if there are stacks."""

    def row(name: str, key: Key, predictions: list[Floats], weight: float, alone: Estimates) -> LearnerRow:
        nuisance = estimation.nuisances[key]
        r2 = held_out_r2(estimation, nuisance, predictions)
        return LearnerRow(
            learner=name, nuisance=nuisance.label, held_out_r2=r2, weight=weight, theta=alone.theta, se=alone.se
        )

    table = []
    for (name, alone), key in product(estimation.member_estimates.items(), estimation.nuisances):
        own = [member for each in estimation.predictions for member in each[key].members if member.name == name]
        if own:
            weight = sum(member.weight for member in own) / len(estimation.predictions)
            table.append(row(name, key, [member.prediction for member in own], weight, alone))
    if any(len(learned.members) > 1 for learned in estimation.predictions[0].values()):
        for key in estimation.nuisances:
            table.append(row(STACK, key, [fitted[key] for fitted in estimation.fitted], 1.0, estimation.estimates))
    return table
