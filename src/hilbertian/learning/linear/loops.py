"""The inner loops of the linear solver, over rows of features that are sparse or dense.

Row i is the blocks values[starts[i]:starts[i + 1]], each of which begins at its entry of
`columns`. A block is the features of one bin or, in a dense row, all features.
"""

from typing import TypeAlias

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hilbertian.hardware import KEEP_COMPILED

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Values: TypeAlias = NDArray[np.float32]
Columns: TypeAlias = NDArray[np.uint32]  # unsigned, so that no index is tested for its sign

_compiled = njit(
    cache=KEEP_COMPILED, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy"
)


@_compiled
def _dot(values: Values, columns: Columns, first: int, stop: int, vector: Floats) -> float:
    total = 0.0
    for k in range(np.uint64(first), np.uint64(stop)):
        column, part = columns[k], 0.0
        for j in range(np.uint64(values.shape[1])):
            part += values[k, j] * vector[column + j]
        total += part
    return total


@_compiled
def _add(
    values: Values, columns: Columns, first: int, stop: int, factor: float, vector: Floats
) -> None:
    for k in range(np.uint64(first), np.uint64(stop)):
        column = columns[k]
        for j in range(np.uint64(values.shape[1])):
            vector[column + j] += factor * values[k, j]


@_compiled
def products(values: Values, columns: Columns, starts: Indices, vector: Floats) -> Floats:
    """⟨x, vector⟩ for each row x."""
    result = np.empty(len(starts) - 1)
    for i in range(len(result)):
        result[i] = _dot(values, columns, starts[i], starts[i + 1], vector)
    return result


@_compiled
def squared_norms(values: Values, starts: Indices) -> Floats:
    result = np.zeros(len(starts) - 1)
    for i in range(len(result)):
        for value in values[starts[i] : starts[i + 1]].ravel():
            result[i] += np.float64(value) ** 2
    return result


@_compiled
def combination(
    values: Values, columns: Columns, starts: Indices, rows: Indices, factors: Floats, width: int
) -> Floats:
    """Σ factor·x over the given rows."""
    result = np.zeros(width)
    for k, i in enumerate(rows):
        _add(values, columns, starts[i], starts[i + 1], factors[k], result)
    return result


@_compiled
def inner(a: Floats, b: Floats) -> float:
    """Unlike BLAS, this sums in an order that does not depend on a number of threads."""
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@_compiled
def sweep(
    values: Values,
    columns: Columns,
    starts: Indices,
    active: Indices,
    signs: Floats,
    bounds: Floats,
    curvatures: Floats,
    shifts: Floats,
    beta: Floats,
    normal: Floats,
    offset: float,
    total: float,
    slack: float,
) -> tuple[Indices, float, float]:
    """Minimise over each active β in turn, and keep `normal` = Σ β x. See descent.py.

    A sample's decision is ⟨normal, x⟩ − total·shift + offset, and its β lies between 0 and its
    bound. Returns the samples that are not held at a bound by more than `slack`, the worst
    violation of optimality, and the standard deviation of the decisions.
    """
    kept = np.empty_like(active)
    count, worst, first_moment, second_moment = 0, 0.0, 0.0, 0.0
    for i in active:
        first, stop = starts[i], starts[i + 1]
        decision = _dot(values, columns, first, stop, normal) - total * shifts[i] + offset
        first_moment += decision / len(active)
        second_moment += decision**2 / len(active)
        residual = signs[i] - decision
        lower, upper = min(bounds[i], 0.0), max(bounds[i], 0.0)
        if beta[i] != (upper if residual > 0 else lower):
            worst = max(worst, abs(residual))
            moved = min(max(beta[i] + residual / curvatures[i], lower), upper)
            step, beta[i] = moved - beta[i], moved
            _add(values, columns, first, stop, step, normal)
            total += step
            offset -= step * shifts[i]
        elif abs(residual) > slack:
            continue
        kept[count] = i
        count += 1
    return kept[:count], worst, np.sqrt(max(second_moment - first_moment**2, 0.0))
