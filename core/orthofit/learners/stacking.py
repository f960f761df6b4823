"""The weights of a short-stack."""

import numpy as np

from orthofit.arrays import Floats
from orthofit.numerics.products import gram


def stack_weights(errors: Floats, weights: Floats | None, tolerance: float = np.inf) -> Floats:
    """Non-negative weights, summing to one, that minimise the squared error. `errors` is members × rows."""
    products = gram((errors if weights is None else errors * np.sqrt(weights)).T)
    size = np.sqrt(products.diagonal())
    if size.min() == 0:
        return np.eye(len(size))[size.argmin()]
    pull = size.min() / size * ((size / size.min()) ** 2 <= tolerance)
    # The slight ridge shares weight evenly among identical members.
    shares = _non_negative_minimum(products / np.outer(size, size) + 1e-7 * np.eye(len(size)), pull)
    return shares / size / (shares / size).sum()


def _non_negative_minimum(matrix: Floats, linear: Floats) -> Floats:
    """Minimise w'Mw / 2 − linear'w over w ≥ 0, by the active-set method of Lawson and Hanson."""
    point, free = np.zeros(len(linear)), np.zeros(len(linear), dtype=bool)
    for _ in range(10 * len(linear)):
        pull = np.where(free, 0.0, linear - matrix @ point)
        if pull.max() < 1e-11:
            break
        free[pull.argmax()] = True
        while True:
            goal = np.zeros(len(linear))
            goal[free] = np.linalg.solve(matrix[np.ix_(free, free)], linear[free])
            blocked = np.flatnonzero(goal < 0)
            if not len(blocked):
                break
            steps = point[blocked] / (point - goal)[blocked]
            point = point + steps.min() * (goal - point)
            free[blocked[steps.argmin()]] = False
        point = goal
    return point
