"""Positive definite matrices: whitening, and solving wide systems with less arithmetic than NumPy takes."""

from contextlib import suppress

import numpy as np

from orthofit.arrays import Floats
from orthofit.numerics.products import dots, mix

LEAST_NOISE = 1e-9
"""Of a target's variance. It keeps a perfectly fitted target from dividing by zero."""

_BLOCK = 16
_LEAST_FOR_BLOCKS = 300
"""In a narrower system, the calls for each block cost more than they save."""


def whitener(scatter: Floats, freedom: float, least_noise: float = LEAST_NOISE) -> Floats:
    """Turns residuals with this scatter into uncorrelated ones of variance 1.

    It is triangular from the last target up: the outcome comes first, and is taken net of the treatments.
    """
    covariance = scatter[::-1, ::-1] / max(freedom, 1) + least_noise * np.eye(len(scatter))
    return np.linalg.inv(np.linalg.cholesky(covariance))[::-1, ::-1]


def solve(matrix: Floats, sides: Floats) -> Floats:
    """The solution of matrix × solution = side, for each row of `sides`."""
    if len(matrix) >= _LEAST_FOR_BLOCKS:
        # Rounding can leave a nearly singular matrix without a Cholesky factor.
        with suppress(np.linalg.LinAlgError):
            return _substituted(np.asarray(np.linalg.cholesky(matrix), dtype=float), sides)
    return np.asarray(np.linalg.solve(matrix, sides.T).T, dtype=float)


def _substituted(factor: Floats, sides: Floats) -> Floats:
    """Forward and back substitution through a Cholesky factor, for which NumPy has no function."""
    blocks = [slice(start, start + 2 * _BLOCK) for start in range(0, len(factor), 2 * _BLOCK)]
    solutions = sides.astype(float)
    for block in blocks:
        left = solutions[:, block] - dots(solutions[:, : block.start], factor[block, : block.start])
        solutions[:, block] = np.linalg.solve(factor[block, block], left.T).T
    for block in reversed(blocks):
        solutions[:, block] = np.linalg.solve(factor[block, block].T, solutions[:, block].T).T
        solutions[:, : block.start] -= mix(solutions[:, block], factor[block, : block.start])
    return solutions


def solve_shifted(matrix: Floats, sides: Floats, shifts: Floats) -> Floats:
    """Solutions with each positive shift added to the diagonal: sides × shifts × size.

    Reflections turn the matrix into a block tridiagonal one, where every shift is cheap. That is about a
    quarter of the arithmetic of an eigendecomposition.
    """
    diagonal, below, reflections = _block_tridiagonal(matrix)
    sides = sides.copy()
    for vectors, scaled in reflections:
        _reflect(sides, scaled, vectors)
    solutions = _solve_tridiagonal(diagonal, below, sides, shifts).reshape(-1, len(matrix))
    for vectors, scaled in reversed(reflections):
        _reflect(solutions, vectors, scaled)
    return solutions.reshape(len(sides), len(shifts), -1)


def _reflect(rows: Floats, first: Floats, second: Floats) -> None:
    """Multiply the last columns by I − first' × second, in place."""
    tail = rows[:, -first.shape[1] :]
    tail -= mix(dots(tail, first), second)


def _block_tridiagonal(matrix: Floats) -> tuple[list[Floats], list[Floats], list[tuple[Floats, Floats]]]:
    """The blocks on and below the diagonal of Q' × matrix × Q, and the factors I − scaled' × vectors of Q."""
    diagonal, below, reflections = [], [], []
    while len(matrix) > _BLOCK:
        packed, scales = np.linalg.qr(matrix[_BLOCK:, :_BLOCK], mode="raw")
        count = len(scales)
        diagonal.append(matrix[:_BLOCK, :_BLOCK].copy())
        below.append(np.triu(packed[:, :count].T))
        vectors = np.triu(packed[:count], 1)
        np.fill_diagonal(vectors, 1.0)
        # A panel's reflections act as one (Schreiber and Van Loan's compact form).
        overlaps = np.eye(count) + scales[:, None] * np.tril(dots(vectors, vectors), -1)
        scaled = mix(np.linalg.solve(overlaps, np.diag(scales)), vectors)
        reflections.append((vectors, scaled))
        rest = matrix[_BLOCK:, _BLOCK:]
        pulls = dots(scaled, rest)
        pulls -= mix(dots(pulls, scaled) / 2, vectors)
        change = mix(np.ascontiguousarray(vectors.T), pulls)
        matrix = rest - change
        matrix -= change.T
    return [*diagonal, matrix], below, reflections


def _solve_tridiagonal(diagonal: list[Floats], below: list[Floats], sides: Floats, shifts: Floats) -> Floats:
    """Block elimination and back substitution, for all shifts at once."""
    steps: list[tuple[Floats, Floats]] = []
    taken: Floats = np.zeros((len(shifts), len(diagonal[0]), len(diagonal[0]) + len(sides)))
    for place, block in enumerate(diagonal):
        width = len(block)
        link = below[place] if place < len(below) else np.empty((0, width))
        pivot = block + shifts[:, None, None] * np.eye(width) - taken[..., :width]
        side = sides.T[place * _BLOCK :][:width] - taken[..., width:]
        links = np.broadcast_to(link.T, (len(shifts), *link.T.shape))
        solved = np.linalg.solve(pivot, np.concatenate([links, side], axis=2))
        steps.append((solved[..., : len(link)], solved[..., len(link) :]))
        taken = link @ solved
    solutions = [np.empty((len(shifts), 0, len(sides)))]
    for coupling, partial in reversed(steps):
        solutions.append(partial - coupling @ solutions[-1])
    return np.ascontiguousarray(np.concatenate(solutions[::-1], axis=1).transpose(2, 0, 1))
