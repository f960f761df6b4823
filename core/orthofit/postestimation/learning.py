"""How well each nuisance was learned: by fold, and by member of a stack."""

from typing import TypedDict

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.dependencies import resolved
from orthofit.crossfit.nuisances import Key, Nuisance, predicted, usable_rows
from orthofit.engine.estimation import Estimation
from orthofit.inference.estimates import Estimates
from orthofit.numerics.averages import mean, share_unexplained

STACK = "stack"


class FoldRow(TypedDict):
    """For a stack, the penalty and terms are those of the member with the most weight."""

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
    """Averaged over repeats. `theta` and `se` are those of the learner used alone for every nuisance."""

    learner: str
    nuisance: str
    held_out_r2: float
    weight: float
    theta: Floats
    se: Floats


def fold_rows(estimation: Estimation) -> list[FoldRow]:
    table: list[FoldRow] = []
    for repeat, (split, predictions) in enumerate(zip(estimation.splits, estimation.predictions, strict=True)):
        nuisances = resolved(estimation.nuisances, predictions)
        held_out = {key: each.own_split(split).held_out() for key, each in nuisances.items()}
        for fold in range(split.n_folds):
            for key, nuisance in nuisances.items():
                if fold >= len(held_out[key]):
                    continue
                learned, rows = predictions[key], held_out[key][fold]
                weights = nuisance.row_weights(estimation.sample.weights)
                usable = usable_rows(nuisance.among, weights)
                judged = rows if usable is None else rows[usable[rows]]
                squares = (nuisance.target[judged] - learned.prediction[judged]) ** 2
                leader = max(learned.members, key=lambda member: member.weight)
                tuning = leader.tunings[fold]
                table.append(
                    FoldRow(
                        repeat=repeat,
                        fold=fold,
                        nuisance=nuisance.label,
                        learner=leader.name,
                        rows_trained=learned.rows_trained[fold],
                        penalty=tuning.penalty,
                        terms=tuning.terms,
                        held_out_mse=mean(squares, None if weights is None else weights[judged])
                        if len(judged)
                        else np.nan,
                        at_edge=bool(tuning.at_edge),
                    )
                )
    return table


def held_out_r2(estimation: Estimation, nuisance: Nuisance, predictions: list[Floats]) -> float:
    """The mean over the splits, each with its own target if that is made from other nuisances."""
    rows, shares = slice(None) if nuisance.among is None else nuisance.among, []
    for learned, prediction in zip(estimation.predictions, predictions, strict=False):
        own = nuisance.given(predicted(learned))
        weights = own.row_weights(estimation.sample.weights)
        shares.append(share_unexplained(own.target[rows], prediction[rows], None if weights is None else weights[rows]))
    return 1 - float(np.mean(shares))


def learner_rows(estimation: Estimation) -> list[LearnerRow]:
    """Each member of each nuisance, then the stacks themselves if there are any."""
    first = estimation.predictions[0]
    table: list[LearnerRow] = []

    def add(name: str, key: Key, predictions: list[Floats], weight: float, estimates: Estimates) -> None:
        nuisance = estimation.nuisances[key]
        fit = held_out_r2(estimation, nuisance, predictions)
        table.append(
            LearnerRow(
                learner=name,
                nuisance=nuisance.label,
                held_out_r2=fit,
                weight=weight,
                theta=estimates.theta,
                se=estimates.se,
            )
        )

    for name, alone in estimation.member_estimates.items():
        for key in estimation.nuisances:
            if own := [
                member for each in estimation.predictions for member in each[key].members if member.name == name
            ]:
                weight = sum(member.weight for member in own) / len(estimation.predictions)
                add(name, key, [member.prediction for member in own], weight, alone)
    for key in estimation.nuisances if any(len(learned.members) > 1 for learned in first.values()) else ():
        add(STACK, key, [fitted[key] for fitted in estimation.fitted], 1.0, estimation.estimates)
    return table
