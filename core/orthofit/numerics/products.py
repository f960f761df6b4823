"""Matrix products that are quick with BLAS and without it."""

import sys
from typing import Literal

import numpy as np

from orthofit.arrays import Floats

HAS_BLAS = sys.platform != "emscripten"

GRAM_ORDER: Literal["C", "F"] = "C" if HAS_BLAS else "F"
"""The memory order in which `gram` takes its argument without a copy."""

_BAND = 8


def gram(block: Floats) -> Floats:
    """block.T @ block."""
    if HAS_BLAS:
        return block.T @ block
    if len(block) <= _BAND:
        return mix(block.T, np.ascontiguousarray(block))
    # Without BLAS, einsum's contiguous dot product is the quickest kernel; symmetry halves the work.
    columns = np.ascontiguousarray(block.T)
    products = np.empty((len(columns), len(columns)))
    for start in range(0, len(columns), _BAND):
        stop = start + _BAND
        band = np.einsum("ik,jk->ij", columns[start:stop], columns[:stop])
        products[start:stop, :stop], products[:stop, start:stop] = band, band.T
    return products


def dots(left: Floats, right: Floats) -> Floats:
    """left @ right.T: every row of one with every row of the other."""
    if HAS_BLAS:
        return left @ right.T
    return np.einsum("ik,jk->ij", left, np.ascontiguousarray(right))


def mix(weights: Floats, rows: Floats) -> Floats:
    """weights @ rows, for long rows."""
    return weights @ rows if HAS_BLAS else np.einsum("ik,kn->in", weights, rows)


def combine(weights: Floats, rows: Floats) -> Floats:
    """Weighted sums of rows: (..., k) and (..., k, p) give (..., p)."""
    if HAS_BLAS:
        return (weights[..., None, :] @ rows)[..., 0, :]
    return np.einsum("...k,...kp->...p", weights, rows)


def row_chunks(n_rows: int, width: int) -> list[slice]:
    """Slices small enough to stay in cache, so that no pass over the data needs a copy of it."""
    step = max(512, 65_536 // max(width, 1))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
