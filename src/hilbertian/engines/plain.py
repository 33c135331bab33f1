"""Distances without a bin similarity: d²(P, Q) = K(P, P) + K(Q, Q) − 2K(P, Q)."""

from functools import partial

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.engines.dense import DenseEngine, DenseProduct
from hilbertian.engines.formula import Formula
from hilbertian.engines.layout import (
    Engine,
    Lists,
    Strip,
    bin_sizes,
    by_row,
    row_chunks,
    row_sums,
    with_values,
)
from hilbertian.engines.loops import Loop, Loops
from hilbertian.engines.sparse import InvertedIndex, SparseEngine, SparseProduct
from hilbertian.engines.wide import in_bands, is_wide
from hilbertian.hardware import KEEP_COMPILED

_CANCELLED = 2.0**-12  # a d² below this share of K(P, P) + K(Q, Q) has lost too many digits


def plain_kernel(P: csr_array, Q: csr_array, metric: Formula) -> Engine:
    return _kernel(P, Q, Loops(metric, P.data, Q.data))


def plain_distances(P: csr_array, Q: csr_array, metric: Formula) -> Engine:
    loops = Loops(metric, P.data, Q.data)
    kernel = _kernel(P, Q, loops)
    rows, columns = by_row(P), by_row(Q)
    row_norms = _norms(P, loops)
    column_norms = row_norms if Q is P else _norms(Q, loops)
    longest = int(np.diff(P.indptr).max() + np.diff(Q.indptr).max())

    def distances(start: int, stop: int, width: int) -> Strip:
        strip = kernel(start, stop, width)
        cancelled = np.empty(len(strip), np.int64)
        _subtract(row_norms[start:stop], column_norms, Q is P, strip, cancelled)
        if cancelled.any():
            scratch = np.empty((3, longest))
            _recompute(rows, columns, loops.distance, loops.table, start, cancelled, strip, scratch)
        return strip

    return distances


def _kernel(P: csr_array, Q: csr_array, loops: Loops) -> Engine:
    make = partial(_by_bin, loops=loops)
    return in_bands(P, Q, make) if is_wide(P, Q) else make(P, Q)


def _by_bin(P: csr_array, Q: csr_array, loops: Loops) -> Engine:
    """Each bin goes to the engine that has less to do for it."""
    left = with_values(P, loops.arguments(P.data))
    right = left if Q is P else with_values(Q, loops.arguments(Q.data))
    samples, filled = Q.shape[0], bin_sizes(Q)
    cost = loops.metric.loop_cost
    common = cost * samples <= filled
    if common.all():
        return _dense(left, right, loops)
    sparse: SparseEngine | SparseProduct
    if loops.metric.rank_one:
        sparse = SparseProduct(_without(left, common), right)
    else:
        index = InvertedIndex.of(_without(right, common))
        common |= cost * samples <= filled + cost * index.distinct_masses()
        if common.all():
            return _dense(left, right, loops)
        sparse = SparseEngine(_without(left, common), index, loops)
    dense = _dense(left[:, common], right[:, common], loops) if common.any() else None

    def kernel(start: int, stop: int, width: int) -> Strip:
        strip = dense(start, stop, width) if dense else np.zeros((stop - start, width))
        sparse.add(start, strip)
        return strip

    return kernel


def _dense(P: csr_array, Q: csr_array, loops: Loops) -> Engine:
    return DenseProduct(P, Q) if loops.metric.rank_one else DenseEngine(P, Q, loops)


def _without(P: csr_array, bins: NDArray[np.bool_]) -> csr_array:
    rest = P.copy()
    rest.data[bins[rest.indices]] = 0
    rest.eliminate_zeros()
    return rest


def _norms(P: csr_array, loops: Loops) -> NDArray[np.float64]:
    """K(P, P) = d²(P, 0) of each row."""
    if loops.metric.rank_one:
        parts = (P[rows] for rows, _ in row_chunks(P))
        return np.concatenate(
            [row_sums(with_values(M, loops.arguments(M.data) ** 2)) for M in parts]
        )
    # By homogeneity. A histogram's mass is exactly 1, whatever the rounding of its sum.
    masses = row_sums(P)
    return loops.table[0] * np.where(abs(masses - 1) < 1e-13, 1, masses)


@njit(cache=KEEP_COMPILED, nogil=True)
def _subtract(
    row_norms: NDArray[np.float64],
    column_norms: NDArray[np.float64],
    lower: bool,
    strip: Strip,
    cancelled: NDArray[np.int64],
) -> None:
    """Turn K into d², with −1 where it cancels, and count those in each row."""
    height, width = strip.shape
    for i in range(height):
        row, norm, count = strip[i], row_norms[i], 0
        end = width - height + i if lower else width
        for j in range(end):
            total = norm + column_norms[j]
            squared = total - 2 * row[j]
            lost = squared < _CANCELLED * total
            row[j] = -1.0 if lost else squared
            count += lost
        for j in range(end, width):
            row[j] = 0.0
        cancelled[i] = count


@njit(cache=KEEP_COMPILED, nogil=True)
def _recompute(
    rows: Lists,
    columns: Lists,
    distance: Loop,
    table: NDArray[np.float64],
    start: int,
    cancelled: NDArray[np.int64],
    strip: Strip,
    scratch: NDArray[np.float64],
) -> None:
    """Replace each −1 by the sum of d² over the bins of either histogram."""
    xs, ys, terms = scratch[0], scratch[1], scratch[2]
    one, past = np.uint64(1), np.uint32(2**32 - 1)
    for i in range(len(strip)):
        for j in range(strip.shape[1] if cancelled[i] else 0):
            if strip[i, j] >= 0:
                continue
            p, p_end = rows.starts[start + i], rows.starts[start + i + 1]
            q, q_end = columns.starts[j], columns.starts[j + 1]
            count = np.uint64(0)
            while p < p_end or q < q_end:
                a = rows.indices[p] if p < p_end else past
                b = columns.indices[q] if q < q_end else past
                xs[count] = rows.values[p] if a <= b else 0.0
                ys[count] = columns.values[q] if b <= a else 0.0
                p, q, count = p + np.uint64(a <= b), q + np.uint64(b <= a), count + one
            distance(xs.ctypes, ys.ctypes, count, terms.ctypes, table.ctypes)
            total = 0.0
            for t in range(count):
                total += terms[t]
            strip[i, j] = max(total, 0.0)
