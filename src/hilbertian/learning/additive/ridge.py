"""Ridge regression on an additive distance's features, in time and memory that grow as n."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from hilbertian.engines.layout import Lists, by_row
from hilbertian.hardware import KEEP_COMPILED
from hilbertian.learning.additive.features import Doubles, Features
from hilbertian.learning.linear.conjugate_gradients import shifted_solutions
from hilbertian.threads import Pool

_TOLERANCE = 1e-3
_TASK, _MOST_TASKS = 2**18, 16  # entries in one task at least; not by the threads, as sums round


def ridge_path(
    features: Features,
    cells: csr_array,
    targets: Doubles,
    weights: Doubles,
    ridges: Doubles,
    threads: int = 1,
) -> Iterator[tuple[Doubles, Doubles]]:
    """The curves and intercepts that minimise Σ weight·residual² + ridge·‖normal‖².

    A weight of 0 leaves a sample out.
    """
    shares, rows = weights / weights.sum(), by_row(cells)
    centre, mean = cells.T @ shares, shares @ targets
    if features.steps > 1:  # every entry is 1, and reading them would treble the traffic
        rows = rows._replace(values=np.empty(0))
    count = np.clip(cells.nnz // max(_TASK, 4 * cells.shape[1]), 1, _MOST_TASKS)
    tasks = list(pairwise(np.linspace(0, len(weights), count + 1).astype(int)))

    def scatter(normals: Doubles) -> Doubles:
        curves = np.ascontiguousarray(features.curves(normals))
        level = centre @ curves
        parts = pool.map(lambda task: _scatter(rows, weights, curves, level, *task), tasks)
        return features.normals(sum(parts, np.zeros_like(curves)))

    sides = features.normals(cells.T @ (weights[:, None] * (targets - mean)))
    with Pool(threads) as pool:
        solutions, _ = shifted_solutions(scatter, sides, ridges, _TOLERANCE)
    for curves in map(features.curves, solutions):
        yield curves, mean - centre @ curves


@njit(cache=KEEP_COMPILED, nogil=True, fastmath={"reassoc", "contract"})
def _scatter(
    rows: Lists, weights: Doubles, curves: Doubles, level: Doubles, first: int, stop: int
) -> Doubles:
    """Σ weight · x · (x·curves − level) over these rows x. Without values, each entry is 1."""
    starts, cells, values = rows
    sums, fitted, are_ones = np.zeros_like(curves), np.empty_like(level), len(values) == 0
    for row in range(first, stop):
        if not weights[row]:
            continue
        if len(level) == 1:  # several times as quick without the inner loops
            total = 0.0
            for k in range(starts[row], starts[row + 1]):
                total += curves[cells[k], 0] * (1.0 if are_ones else values[k])
            total = weights[row] * (total - level[0])
            for k in range(starts[row], starts[row + 1]):
                sums[cells[k], 0] += total * (1.0 if are_ones else values[k])
            continue
        for j in range(len(level)):
            fitted[j] = -level[j]
        for k in range(starts[row], starts[row + 1]):
            cell, value = cells[k], 1.0 if are_ones else values[k]
            for j in range(len(level)):
                fitted[j] += value * curves[cell, j]
        for k in range(starts[row], starts[row + 1]):
            cell, value = cells[k], weights[row] * (1.0 if are_ones else values[k])
            for j in range(len(level)):
                sums[cell, j] += value * fitted[j]
    return sums
