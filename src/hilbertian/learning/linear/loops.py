"""The inner loops of the linear solver, over rows of features with a sparse and a dense part."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from hilbertian.hardware import KEEP_COMPILED

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

_LINE = 16  # four-byte numbers in a cache line

_options: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_compiled = njit(cache=KEEP_COMPILED, nogil=True, **_options)
_inlined = njit(forceinline=True, **_options)


class Features(NamedTuple):
    """Row i is dense[i], and then the blocks values[starts[i]:starts[i + 1]].

    A block is the features of one bin, and begins at its entry of `columns`. The indices are
    unsigned, so that none is tested for its sign.
    """

    dense: NDArray[np.float32]
    values: NDArray[np.float32]
    columns: NDArray[np.uint32]
    starts: NDArray[np.uint64]


def _prefetch_code(typing: Any, array: Any, place: Any) -> Any:
    """Start loading array.flat[place] into the cache, and do not wait for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # to read, at every level, as data
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in (address, *flags)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *flags])

    return types.void(array, types.uint64), generate


_prefetch: Any = intrinsic(_prefetch_code)


@_inlined
def _fetch_row(x: Features, i: int) -> None:
    """Rows are visited in a random order, which the processor cannot foresee."""
    first, stop, width = np.intp(x.starts[i]), np.intp(x.starts[i + 1]), x.values.shape[1]
    for k in range(first, stop, _LINE):
        _prefetch(x.columns, k)
    for k in range(first * width, stop * width, _LINE):
        _prefetch(x.values, k)


@_inlined
def _dot(x: Features, i: int, vector: Floats) -> float:
    total = 0.0
    for j in range(x.dense.shape[1]):
        total += x.dense[i, j] * vector[j]
    if x.values.shape[1] == 1:  # twice as quick without the inner loop
        for k in range(x.starts[i], x.starts[i + 1]):
            total += x.values[k, 0] * vector[x.columns[k]]
        return total
    for k in range(x.starts[i], x.starts[i + 1]):
        column, part = x.columns[k], 0.0
        for j in range(np.uint64(x.values.shape[1])):
            part += x.values[k, j] * vector[column + j]
        total += part
    return total


@_inlined
def _add(x: Features, i: int, factor: float, vector: Floats) -> None:
    for j in range(x.dense.shape[1]):
        vector[j] += factor * x.dense[i, j]
    if x.values.shape[1] == 1:
        for k in range(x.starts[i], x.starts[i + 1]):
            vector[x.columns[k]] += factor * x.values[k, 0]
        return
    for k in range(x.starts[i], x.starts[i + 1]):
        column = x.columns[k]
        for j in range(np.uint64(x.values.shape[1])):
            vector[column + j] += factor * x.values[k, j]


@_compiled
def products(x: Features, vector: Floats) -> Floats:
    """⟨x, vector⟩ for each row x."""
    result = np.empty(len(x.dense))
    for i in range(len(result)):
        result[i] = _dot(x, i, vector)
    return result


@_compiled
def squared_norms(x: Features) -> Floats:
    result = np.zeros(len(x.dense))
    for i in range(len(result)):
        for part in (x.dense[i], x.values[x.starts[i] : x.starts[i + 1]].ravel()):
            for value in part:
                result[i] += np.float64(value) ** 2
    return result


@_compiled
def combination(x: Features, rows: Indices, factors: Floats, width: int) -> Floats:
    """Σ factor·x over the given rows."""
    result = np.zeros(width)
    for k, i in enumerate(rows):
        _add(x, i, factors[k], result)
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
    x: Features,
    active: Indices,
    signs: Floats,
    bounds: Floats,
    curvatures: Floats,
    shifts: Floats,
    private: Floats,
    beta: Floats,
    normal: Floats,
    offset: float,
    total: float,
    slack: float,
) -> tuple[Indices, float]:
    """Minimise over each active β in turn, and keep `normal` = Σ β x. See descent.py.

    A sample's decision is ⟨normal, x⟩ + β·private − total·shift + offset, and its β lies between 0
    and its bound. Returns the samples that are not held at a bound by more than `slack`, and the
    worst violation of optimality.
    """
    kept, last = np.empty_like(active), len(active) - 1
    count, worst = 0, 0.0
    for k, i in enumerate(active):
        _prefetch(x.starts, active[min(k + 6, last)])
        soon = active[min(k + 2, last)]
        _fetch_row(x, soon)
        for array in (signs, bounds, curvatures, shifts, private, beta):
            _prefetch(array, soon)
        decision = _dot(x, i, normal) + beta[i] * private[i] - total * shifts[i] + offset
        residual = signs[i] - decision
        lower, upper = min(bounds[i], 0.0), max(bounds[i], 0.0)
        if beta[i] != (upper if residual > 0 else lower):
            worst = max(worst, abs(residual))
            moved = min(max(beta[i] + residual / curvatures[i], lower), upper)
            step, beta[i] = moved - beta[i], moved
            _add(x, i, step, normal)
            total += step
            offset -= step * shifts[i]
        elif abs(residual) > slack:
            continue
        kept[count] = i
        count += 1
    return kept[:count], worst
