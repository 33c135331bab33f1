"""Kernel ridge regression with an intercept: minimise ½‖f‖² + ½·C·Σ weight·(target − f − b)².

A Cholesky factorisation costs a fifteenth of an eigendecomposition, and serves all outputs, so
each C gets its own.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from hilbertian.threads import checkpoint

Doubles = NDArray[np.float64]

_BLOCK = 256


def centre(kernel: NDArray[np.float32]) -> tuple[Doubles, Doubles]:
    """The kernel about the samples' centroid, which is definite, and its rows' former means."""
    means = kernel.mean(axis=0, dtype=np.float64)
    centred = kernel - means
    centred -= (means - means.mean())[:, None]
    return centred, means


def dual_path(
    kernel: Doubles, targets: Doubles, weights: Doubles, penalties: Sequence[float]
) -> Iterator[tuple[Doubles, Doubles]]:
    """β and b with (K + 1/(C·weights))·β + b = targets and Σβ = 0, for each C."""
    sides = np.column_stack([np.ones(len(targets)), targets])
    for penalty in penalties:
        solved = _solve(kernel, 1 / (penalty * weights), sides)
        intercepts = solved[:, 1:].sum(axis=0) / solved[:, 0].sum()
        yield solved[:, 1:] - solved[:, :1] * intercepts, intercepts


def primal_path(
    features: NDArray[np.float32], targets: Doubles, weights: Doubles, penalties: Sequence[float]
) -> Iterator[tuple[Doubles, Doubles]]:
    """The normals and intercepts on explicit features, for each C. A weight may be 0."""
    width, shares = features.shape[1], weights / weights.sum()
    mean, target = np.einsum("i,ij->j", shares, features), shares @ targets
    scatter, sides = np.zeros((width, width)), np.zeros((width, targets.shape[1]))
    for start in range(0, len(features), 4096):
        checkpoint()
        rows = slice(start, start + 4096)
        roots = np.sqrt(weights[rows, None])
        block = roots * (features[rows] - mean)
        scatter += block.T @ block
        sides += block.T @ (roots * (targets[rows] - target))
    for penalty in penalties:
        normals = _solve(scatter, 1 / penalty, sides)
        yield normals, target - mean @ normals


def _solve(matrix: Doubles, ridge: Doubles | float, sides: Doubles) -> Doubles:
    def shifted() -> Doubles:
        copy = matrix.copy()
        copy.flat[:: len(copy) + 1] += ridge
        return copy.T  # the same matrix, in the order that LAPACK needs no copy of

    try:
        return linalg.cho_solve((_cholesky(shifted()), True), sides, check_finite=False)
    except linalg.LinAlgError:  # the metric is not Hilbertian
        return np.linalg.solve(shifted(), sides).astype(np.float64, copy=False)


def _cholesky(matrix: Doubles) -> Doubles:
    """L, in the lower triangle of `matrix`. In blocks: SciPy's one call would shut out Ctrl-C."""
    for left in range(0, len(matrix), _BLOCK):
        checkpoint()
        panel, done = matrix[left:, left : left + _BLOCK], matrix[left:, :left]
        if left:
            panel -= (done[:_BLOCK] @ done.T).T
        top, rest = panel[:_BLOCK], panel[_BLOCK:]
        top[:] = linalg.cholesky(top, lower=True, overwrite_a=True, check_finite=False)
        if len(rest):
            rest[:] = linalg.blas.dtrsm(1.0, top, rest, side=1, lower=True, trans_a=True)
    return matrix
