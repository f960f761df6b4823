"""A model's effects as linear functions of a basis, which subgroups, lines and curves all come down to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from orthofit.arrays import Floats
from orthofit.checks.modifiers import check_terms
from orthofit.engine.estimation import Estimation
from orthofit.errors import NotEstimableError, SettingError
from orthofit.inference.estimates import Estimates, pool_repeats
from orthofit.inference.intervals import WaldTest
from orthofit.inference.parameters import Parameters, with_gradient
from orthofit.inference.solver import solve


class Projection:
    """The model's coefficients as linear functions of a basis, solved in each split.

    It reports the parameter at `place`. With None that is the first or, for a curve, every point of it.
    """

    def __init__(self, estimation: Estimation, basis: Floats, place: int | None) -> None:
        estimation.require("subgroups")
        if not estimation.estimates.interval.trusts_estimate:
            raise NotEstimableError(
                "The instrument is weak in the whole sample, so intervals for parts of it would not cover."
            )
        self._estimation, self._basis = estimation, basis
        self._effects = [each.linear_in(basis) for each in estimation.effects]
        self._solutions = [[solve(score, estimation.sample.weights) for score in each.scores] for each in self._effects]
        for solution in self._solutions[0]:
            check_terms(solution, estimation.covariance)
        self.places = places_reported(estimation, place)

    def __reduce__(self) -> tuple[Any, ...]:
        """It is solved again when it is unpickled, since its effects hold closures."""
        return Projection, (self._estimation, self._basis, self.places[0] if len(self.places) == 1 else None)

    def described(self, variable: str, rows: Floats) -> dict[str, Any]:
        """The fields that every `Varying` has, with the test that the effect is the same at these rows of the basis."""
        estimation, is_one = self._estimation, len(self.places) == 1
        return {
            "treatment": estimation.names[self.places[0]] if is_one else estimation.sample.listed("treatment"),
            "variable": variable,
            "constant_effect": self._constant_effect(rows),
        }

    def _constant_effect(self, rows: Floats) -> WaldTest:
        if len(rows) == 1:
            return WaldTest(0.0, 0)
        against_first = np.eye(len(rows))[1:] - np.eye(len(rows))[0]
        gaps = self.contrasted([""] * len(against_first), rows, against_first)
        if len(self.places) == 1 and self._estimation.covariance.kind != "newey_west":
            return gaps.joint_test()
        # The covariance of many points, or of a series, is too noisy to invert. Each gap's own interval holds.
        clearest = gaps.take([int(np.nan_to_num(gaps.p_value, nan=1.0).argmin())]).joint_test()
        return replace(clearest, comparisons=len(gaps.names))

    def at(self, names: Sequence[str], rows: Floats) -> Estimates:
        """The effect at each given row of the basis, on the scale that people read."""
        return self._effects[0].scale(self.contrasted(names, rows, np.eye(len(rows))))

    def contrasted(self, names: Sequence[str], rows: Floats, contrasts: Floats) -> Estimates:
        """Linear combinations of the effects at those rows of the basis. Ratios are combined as their logarithms."""
        estimation = self._estimation
        # In a series, the bias at one horizon depends on the estimates at the earlier ones.
        is_response = estimation.is_curve and estimation.covariance.kind == "newey_west"
        solved = [*range(len(estimation.names))] if is_response else self.places
        titles = [estimation.parameters[place].title for place in solved]
        named = tuple(name if len(self.places) == 1 else f"{name}: {title}" for name in names for title in titles)
        splits = (self._parameters(split, rows, contrasts, solved) for split in range(len(self._effects)))
        found = pool_repeats([estimation.inferred(each, named) for each in splits])
        found = found.take([row for row, place in enumerate(solved * len(names)) if place in self.places])
        along = [estimation.parameters[place].at for place in self.places]
        return replace(found, at=np.tile(np.array(along, float), len(names))) if len(along) > 1 else found

    def _parameters(self, split: int, rows: Floats, contrasts: Floats, places: list[int]) -> Parameters:
        solutions, combine = self._solutions[split], self._effects[split].combine
        coefficients = np.concatenate([each.theta for each in solutions]).reshape(-1, self._basis.shape[1])
        values, slopes = zip(*(with_gradient(combine, coefficients @ row) for row in rows), strict=True)
        gradient = np.einsum("cr,rpk,rt->cpkt", contrasts, np.array(slopes)[:, places], rows, optimize=True)
        theta = (contrasts @ np.array(values)[:, places]).ravel()
        return Parameters(solutions, theta, gradient.reshape(len(theta), coefficients.size))


def is_mean_curve(estimation: Estimation) -> bool:
    """Whether the estimates are mean outcomes along a curve. What varies is then the change from its first point."""
    return estimation.is_curve and not estimation.parameters[0].change


def places_reported(estimation: Estimation, place: int | None) -> list[int]:
    """The parameter asked for or, failing that, every point of a curve or else the first parameter."""
    first = int(is_mean_curve(estimation))
    if place is not None and place >= first:
        return [place]
    if first == len(estimation.names):
        raise SettingError("An effect is a change from one dose to another, so ask for at least two doses.")
    return [*range(first, len(estimation.names))] if estimation.is_curve else [0]
