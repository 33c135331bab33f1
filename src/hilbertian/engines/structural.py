"""Distances with a bin similarity k: K(P, Q) = Σ_a Σ_b k(a, b)·k̂(p_a, q_b).

The sum over similar pairs of bins is exact, and serves while there are few. Otherwise a smooth k̂
is factorised, and total variation, whose k̂ has a kink, is swept in order of mass.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.engines.factors import factorise
from hilbertian.engines.formula import Formula
from hilbertian.engines.layout import HEIGHT, Engine, Lists, Strip, by_row, with_values
from hilbertian.engines.loops import Loop, Loops
from hilbertian.engines.low_rank import LowRankEngine
from hilbertian.engines.sparse import InvertedIndex, SparseEngine
from hilbertian.engines.sweep import SweepEngine
from hilbertian.hardware import KEEP_COMPILED
from hilbertian.threads import Pool

_SMALL = 1e7  # an exact sum of this cost is done before another engine is set up
_MOST_FACTORS = 256


def structural_kernel(P: csr_array, Q: csr_array, metric: Formula, similarity: csr_array) -> Engine:
    return _kernel(P, Q, Loops(metric, P.data, Q.data), similarity)


def structural_distances(
    P: csr_array, Q: csr_array, metric: Formula, similarity: csr_array, threads: int = 1
) -> Engine:
    loops = Loops(metric, P.data, Q.data)
    kernel = _kernel(P, Q, loops, similarity)
    row_norms = _norms(P, loops, similarity, threads)
    column_norms = row_norms if Q is P else _norms(Q, loops, similarity, threads)
    seen: dict[tuple[bytes, bytes], int] = {}
    row_kinds, column_kinds = _kinds(P, seen), _kinds(Q, seen)

    def distances(start: int, stop: int, width: int) -> Strip:
        strip = kernel(start, stop, width)
        strip *= -2
        strip += row_norms[start:stop, None] + column_norms[:width]
        strip[row_kinds[start:stop, None] == column_kinds[:width]] = 0
        return np.maximum(strip, 0, out=strip)

    return distances


def _kernel(P: csr_array, Q: csr_array, loops: Loops, similarity: csr_array) -> Engine:
    """The engine that has the least to do. Costs are rough, in terms of the exact sum."""
    samples, bins = P.shape
    in_P, in_Q = (np.bincount(M.indices, minlength=bins).astype(float) for M in (P, Q))
    links = in_P @ np.diff(similarity.indptr)
    parts = (slice(a, a + 256) for a in range(0, bins, 256))  # spares a copy of the similarity
    exact = 10 * links + sum(in_P[part] @ (similarity[part].astype(bool) @ in_Q) for part in parts)
    if exact > _SMALL:
        # The other engines spread each row of P along its links, then meet every entry of Q.
        if not loops.metric.is_minimum:
            each_factor = 0.25 * links + samples * (0.5 * bins + 0.05 * Q.nnz)
            most = min(int(exact / each_factor), _MOST_FACTORS)
            if factors := factorise(loops.metric, np.append(P.data, Q.data), most):
                return LowRankEngine(P, Q, factors, similarity)
        elif 2 * links + samples * (bins + 0.5 * Q.nnz) < exact:
            return SweepEngine(P, Q, similarity)
    left, right = (with_values(M, loops.arguments(M.data)) for M in (P, Q))
    return SparseEngine(left, InvertedIndex.of(right), loops, similarity)


def _kinds(P: csr_array, seen: dict[tuple[bytes, bytes], int]) -> NDArray[np.intp]:
    """A number for each row, shared by equal rows: their D² must be 0, whatever the rounding."""
    bins, masses = (np.split(part, P.indptr[1:-1]) for part in (by_row(P).indices, P.data))
    rows = zip(map(np.ndarray.tobytes, bins), map(np.ndarray.tobytes, masses), strict=True)
    return np.array([seen.setdefault(row, len(seen)) for row in rows])


def _norms(P: csr_array, loops: Loops, similarity: csr_array, threads: int) -> NDArray[np.float64]:
    """K(P, P) of each row."""
    norms = np.zeros(P.shape[0])
    rows = by_row(with_values(P, loops.arguments(P.data)))
    shared = by_row(similarity), loops.kernel, loops.table

    def add(start: int) -> None:
        some = rows._replace(starts=rows.starts[start:])
        _add_norms(some, *shared, norms[start : start + HEIGHT], np.zeros((4, P.shape[1])))

    with Pool(threads) as pool:
        list(pool.map(add, range(0, len(norms), HEIGHT)))
    return norms


@njit(cache=KEEP_COMPILED, nogil=True)
def _add_norms(
    rows: Lists,
    neighbours: Lists,
    kernel: Loop,
    table: NDArray[np.float64],
    norms: NDArray[np.float64],
    scratch: NDArray[np.float64],
) -> None:
    histogram, masses, weights, terms = scratch[0], scratch[1], scratch[2], scratch[3]
    for i in range(len(norms)):
        for entry in range(rows.starts[i], rows.starts[i + 1]):
            a, mass = rows.indices[entry], rows.values[entry]
            histogram[a] = mass
            # k is symmetric, so a bin below a stands for two pairs.
            count = np.uint64(0)
            for link in range(neighbours.starts[a], neighbours.starts[a + 1]):
                b = neighbours.indices[link]
                if b > a:
                    break
                masses[count] = histogram[b]
                weights[count] = neighbours.values[link] * (2 if b < a else 1)
                count += np.uint64(histogram[b] > 0)
            kernel(mass, masses.ctypes, count, terms.ctypes, table.ctypes)
            total = 0.0
            for t in range(count):
                total += weights[t] * terms[t]
            norms[i] += total
        for entry in range(rows.starts[i], rows.starts[i + 1]):
            histogram[rows.indices[entry]] = 0.0
