"""The weights of a short-stack."""

import numpy as np

from orthofit.arrays import Floats
from orthofit.numerics.positive_definite import whitener
from orthofit.numerics.products import gram, mix


def pooled_errors(errors: Floats) -> Floats:
    """From targets × members × rows to members × rows: every target's errors, net of the others' and on one scale.

    The scale is that of the best member. So adding a multiple of one target to another changes no sum of squares.
    """
    if len(errors) == 1:
        return errors[0]
    errors = errors / np.maximum(np.abs(errors).max(axis=(1, 2), keepdims=True), 1e-300)
    products = np.array([gram(own.T) for own in errors.swapaxes(0, 1)]) + 1e-12 * errors.shape[2] * np.eye(len(errors))
    best = products[np.linalg.slogdet(products)[1].argmin()]
    whitening = whitener(best, freedom=1, least_noise=0.0)
    return np.array([mix(whitening, own).ravel() for own in errors.swapaxes(0, 1)])


def stack_weights(errors: Floats, tolerance: float = np.inf) -> Floats:
    """Non-negative weights, summing to one, that minimise the squared error. `errors` is members × rows."""
    products = gram(errors.T)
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
