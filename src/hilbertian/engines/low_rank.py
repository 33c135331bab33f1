"""The structural K of a factorised k̂(x, y) = φ(x)·φ(y).

K(P, Q) = Σ_b field_P(b)·φ(q_b), where field_P(b) = Σ_a k(a, b)·φ(p_a) is worked out once for each
P. For each bin, what is left is one matrix product.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.engines.factors import STENCIL, Factors
from hilbertian.engines.layout import Lists, Strip, aligned_zeros, by_column, by_row, with_values
from hilbertian.hardware import KEEP_COMPILED
from hilbertian.threads import checkpoint

_BINS = 128  # at a time: one sample's field stays in the cache
_LANES = 8
_SAMPLES = 128  # in one matrix product

# The denominators of Lagrange's basis on the nodes 0, 1, 2…
_LAGRANGE = np.array(
    [1 / math.prod(j - m for m in range(STENCIL) if m != j) for j in range(STENCIL)]
)


class LowRankEngine:
    def __init__(self, P: csr_array, Q: csr_array, factors: Factors, similarity: csr_array) -> None:
        self._rows = by_row(with_values(P, factors.positions(P.data)))
        self._postings = by_column(with_values(Q, factors.positions(Q.data)))
        self._neighbours = by_row(similarity)
        nodes, rank = factors.values.shape
        self._factors = aligned_zeros(nodes, rank + -rank % _LANES)
        self._factors[:, :rank] = factors.values

    def __call__(self, start: int, stop: int, width: int) -> Strip:
        rows, neighbours, factors = self._rows, self._neighbours, self._factors
        height, rank, bins = stop - start, factors.shape[1], len(neighbours.starts) - 1
        # For each entry of the strip, the first of its bin's links that is still to be spread.
        cursors = neighbours.starts[rows.indices[rows.starts[start] : rows.starts[stop]]]
        fields = aligned_zeros(height, _BINS, rank)
        features, products = aligned_zeros(_SAMPLES, rank), aligned_zeros(_SAMPLES, height)
        field, sums = aligned_zeros(height, rank), aligned_zeros(width, height)
        for low in range(0, bins, _BINS):
            checkpoint()
            fields.fill(0)
            _spread(rows, neighbours, factors, start, low, cursors, fields, features[0])
            _gather(self._postings, factors, low, fields, sums, field, features, products)
        return np.ascontiguousarray(sums.T)


def _lanes_code(typing: Any, out: Any, i: Any, source: Any, j: Any, weight: Any) -> Any:
    """out.flat[i : i + _LANES] += weight·source.flat[j : j + _LANES], as one vector operation.

    A loop over a few dozen factors is too short for the compiler's own vector code to pay.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), _LANES)

        def lanes(n: int) -> Any:
            array = context.make_array(signature.args[n])(context, builder, arguments[n])
            return builder.bitcast(builder.gep(array.data, [arguments[n + 1]]), vector.as_pointer())

        weights = vector(None)
        for lane in range(_LANES):
            weights = builder.insert_element(weights, arguments[4], ir.IntType(32)(lane))
        old, new = (builder.load(lanes(n), align=8) for n in (0, 2))
        scaled = builder.fmul(weights, new, flags=["contract"])
        builder.store(builder.fadd(old, scaled, flags=["contract"]), lanes(0), align=8)

    return types.void(out, types.intp, source, types.intp, types.float64), generate


_add_lanes: Any = intrinsic(_lanes_code)


@njit(forceinline=True)
def _interpolate(factors: NDArray[np.float64], position: float, out: NDArray[np.float64]) -> None:
    first = int(position) - STENCIL // 2 + 1
    offset = position - first
    for r in range(len(out)):
        out[r] = 0.0
    for j in range(STENCIL):
        weight = _LAGRANGE[j]
        for m in range(STENCIL):
            weight *= offset - m if m != j else 1.0
        for r in range(0, len(out), _LANES):
            _add_lanes(out, r, factors, (first + j) * len(out) + r, weight)


@njit(cache=KEEP_COMPILED, nogil=True)
def _spread(
    rows: Lists,
    neighbours: Lists,
    factors: NDArray[np.float64],
    start: int,
    low: int,
    cursors: NDArray[np.uint64],
    fields: NDArray[np.float64],
    feature: NDArray[np.float64],
) -> None:
    """Add up each sample's field, in the bins from `low` on."""
    high = low + _BINS
    for i in range(len(fields)):
        field = fields[i]
        for entry in range(rows.starts[start + i], rows.starts[start + i + 1]):
            place = entry - rows.starts[start]
            link, end = cursors[place], neighbours.starts[rows.indices[entry] + 1]
            if link == end or neighbours.indices[link] >= high:
                continue
            _interpolate(factors, rows.values[entry], feature)
            while link < end and neighbours.indices[link] < high:
                b, weight = neighbours.indices[link] - low, neighbours.values[link]
                for r in range(0, len(feature), _LANES):
                    _add_lanes(field, b * len(feature) + r, feature, r, weight)
                link += np.uint64(1)
            cursors[place] = link


@njit(cache=KEEP_COMPILED, nogil=True)
def _gather(
    postings: Lists,
    factors: NDArray[np.float64],
    low: int,
    fields: NDArray[np.float64],
    sums: NDArray[np.float64],
    field: NDArray[np.float64],
    features: NDArray[np.float64],
    products: NDArray[np.float64],
) -> None:
    """Add to `sums` what the bins from `low` on give to K."""
    height, rank = field.shape
    for b in range(low, min(low + _BINS, len(postings.starts) - 1)):
        for i in range(height):
            for r in range(rank):
                field[i, r] = fields[i, b - low, r]
        first, end = np.int64(postings.starts[b]), np.int64(postings.starts[b + 1])
        while first < end and postings.indices[first] < len(sums):
            count = 0
            for entry in range(first, end):
                if count == _SAMPLES or postings.indices[entry] >= len(sums):
                    break
                _interpolate(factors, postings.values[entry], features[count])
                count += 1
            np.dot(features[:count], field.T, products[:count])
            for t in range(count):
                sample = postings.indices[first + t]
                for i in range(height):
                    sums[sample, i] += products[t, i]
            first += count
