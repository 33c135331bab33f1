"""Kernel ridge regression with an intercept: minimise ½‖f‖² + ½·C·Σ weight·(target − f − b)².

A Cholesky factorisation serves all outputs, and each C gets its own. With many samples and few
outputs, conjugate gradients are quicker: they take time n², and serve all C at once.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from hilbertian.learning.linear.conjugate_gradients import shifted_solutions
from hilbertian.threads import checkpoint

Doubles = NDArray[np.float64]

_BLOCK = 256
# Iterating is quicker from this many samples × penalties, times the root of the number of outputs.
_LEAST_TO_ITERATE = 2500
# Products in float32 serve up to this condition number, which C·Σweight·|K| bounds.
_MOST_CONDITION, _TOLERANCE = 1e6, 1e-6


def centre(kernel: NDArray[np.float32]) -> Doubles:
    """The kernel about the samples' centroid, which is definite and gives the same β."""
    means = kernel.mean(axis=0, dtype=np.float64)
    centred = kernel - means
    centred -= (means - means.mean())[:, None]
    return centred


def dual_path(
    kernel: NDArray[np.float32], targets: Doubles, weights: Doubles, penalties: Sequence[float]
) -> list[tuple[Doubles, Doubles]]:
    """β and b with (K + 1/(C·weights))·β + b = targets and Σβ = 0, for each C."""
    shares = weights / weights.sum()
    means = np.einsum("i,ij->j", shares, kernel)
    is_large = len(kernel) * len(penalties) >= _LEAST_TO_ITERATE * np.sqrt(targets.shape[1])
    betas = None
    if is_large and max(penalties) * abs(weights @ means) <= _MOST_CONDITION:
        betas = _iterated(kernel, targets, weights, penalties)
    if betas is None:
        betas = _factorised(kernel, targets, weights, penalties)
    return [(beta, shares @ targets - means @ beta) for beta in betas]


def _iterated(
    kernel: NDArray[np.float32], targets: Doubles, weights: Doubles, penalties: Sequence[float]
) -> list[Doubles] | None:
    """For β/√weight, among the vectors with Σβ = 0. None if it does not converge."""
    roots, shares = np.sqrt(weights)[:, None], weights / weights.sum()

    def projected(values: NDArray) -> Doubles:
        return roots * (values - shares @ values)

    def product(scaled: Doubles) -> Doubles:
        return projected(kernel @ (roots * scaled).astype(np.float32))

    ridges = 1 / np.array(penalties)
    found, converged = shifted_solutions(product, projected(targets), ridges, _TOLERANCE)
    return [roots * each for each in found] if converged and np.isfinite(found).all() else None


def _factorised(
    kernel: NDArray[np.float32], targets: Doubles, weights: Doubles, penalties: Sequence[float]
) -> list[Doubles]:
    centred, sides = centre(kernel), np.column_stack([np.ones(len(targets)), targets])
    solved = (_solve(centred, 1 / (penalty * weights), sides) for penalty in penalties)
    return [x[:, 1:] - x[:, :1] * x[:, 1:].sum(axis=0) / x[:, 0].sum() for x in solved]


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
