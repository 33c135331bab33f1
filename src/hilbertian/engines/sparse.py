"""The sparse engine: K sums only over bins that both histograms fill, so walk an inverted index.

With a bin similarity it is the exact sum for any metric; the plain K is the case k = identity.
Masses that come from counts repeat, so k̂ is worked out once for each distinct mass of a bin.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from hilbertian.engines.layout import Lists, Strip, by_column, by_row
from hilbertian.engines.loops import Loop, Loops
from hilbertian.hardware import KEEP_COMPILED

_LANES = np.uint64(8)  # work out whole vectors: a few spare terms cost less than a scalar tail


class InvertedIndex(NamedTuple):
    """Bin b has the entries starts[b]..starts[b + 1], in ascending order of sample."""

    starts: NDArray[np.uint64]
    samples: NDArray[np.uint32]
    masses: NDArray[np.float64]  # from starts[b] on: the bin's distinct masses, as first met
    codes: NDArray[np.uint32]  # which of those each entry has
    met: NDArray[np.uint32]  # how many of those have been met, up to and with each entry

    @classmethod
    def of(cls, histograms: csr_array) -> "InvertedIndex":
        starts, samples, values = by_column(histograms)
        distinct, kinds = np.unique(values, return_inverse=True)
        masses = np.ones(len(values) + int(_LANES))
        index = cls(starts, samples, masses, np.empty_like(samples), np.empty_like(samples))
        _number_masses(index, values, kinds, np.full(len(distinct), -1))
        return index

    def distinct_masses(self) -> NDArray[np.uint32]:
        """How many each bin has."""
        met = np.append(np.uint32(0), self.met)
        return np.where(np.diff(self.starts) > 0, met[self.starts[1:]], 0)


class SparseEngine:
    """K(P, Q) = Σ_a Σ_b k(a, b)·k̂(p_a, q_b), for P and Q that hold `Loops.arguments`."""

    def __init__(
        self, P: csr_array, Q: InvertedIndex, loops: Loops, similarity: csr_array | None = None
    ) -> None:
        if similarity is None:
            similarity = eye_array(P.shape[1], format="csr")
        self._lists = by_row(P), by_row(similarity), Q
        self._loop = loops.kernel, loops.table

    def __call__(self, start: int, stop: int, width: int) -> Strip:
        strip = np.zeros((stop - start, width))
        self.add(start, strip)
        return strip

    def add(self, start: int, strip: Strip) -> None:
        terms = np.zeros(strip.shape[1] + int(_LANES))
        ends = np.zeros_like(self._lists[2].starts)
        _add_shared_bins(*self._lists, *self._loop, start, strip, terms, ends)


class SparseProduct:
    """K = P·Qᵀ, for P and Q that hold the factor of a k̂ of rank one."""

    def __init__(self, P: csr_array, Q: csr_array) -> None:
        self._lists = by_row(P), by_column(Q)

    def add(self, start: int, strip: Strip) -> None:
        _add_products(*self._lists, start, strip)


@njit(cache=KEEP_COMPILED, nogil=True, fastmath={"contract"})
def _add_products(rows: Lists, postings: Lists, start: int, strip: Strip) -> None:
    for i in range(len(strip)):
        sums = strip[i]
        for entry in range(rows.starts[start + i], rows.starts[start + i + 1]):
            a, factor = rows.indices[entry], rows.values[entry]
            for t in range(postings.starts[a], postings.starts[a + 1]):
                sample = postings.indices[t]
                if sample >= len(sums):
                    break
                sums[sample] += factor * postings.values[t]


@njit(cache=KEEP_COMPILED, nogil=True)
def _number_masses(
    index: InvertedIndex,
    values: NDArray[np.float64],
    kinds: NDArray[np.intp],
    places: NDArray[np.int64],  # where in index.masses each kind of mass was last put
) -> None:
    for b in range(len(index.starts) - 1):
        first, met = np.int64(index.starts[b]), 0
        for entry in range(index.starts[b], index.starts[b + 1]):
            if places[kinds[entry]] < first:
                places[kinds[entry]] = first + met
                index.masses[first + met] = values[entry]
                met += 1
            index.codes[entry] = places[kinds[entry]] - first
            index.met[entry] = met


@njit(cache=KEEP_COMPILED, nogil=True, fastmath={"contract"})
def _add_shared_bins(
    rows: Lists,
    neighbours: Lists,
    index: InvertedIndex,
    kernel: Loop,
    table: NDArray[np.float64],
    start: int,
    strip: Strip,
    terms: NDArray[np.float64],
    ends: NDArray[np.uint64],  # of the entries of each bin that lie within the strip; 0 until known
) -> None:
    width, one = strip.shape[1], np.uint64(1)
    for i in range(len(strip)):
        sums = strip[i]
        for entry in range(rows.starts[start + i], rows.starts[start + i + 1]):
            a, mass = rows.indices[entry], rows.values[entry]
            for link in range(neighbours.starts[a], neighbours.starts[a + 1]):
                b, weight = neighbours.indices[link], neighbours.values[link]
                first, end = index.starts[b], ends[b]
                if end == 0:
                    end, last = first, index.starts[b + 1]
                    while end < last:
                        middle = (end + last) >> one
                        inside = index.samples[middle] < width
                        end, last = (middle + one, last) if inside else (end, middle)
                    ends[b] = end
                if end == first:
                    continue
                count = (index.met[end - one] + _LANES - one) // _LANES * _LANES
                masses = index.masses[first:].ctypes
                kernel(mass, masses, count, terms.ctypes, table.ctypes)
                for t in range(first, end):
                    sums[index.samples[t]] += weight * terms[index.codes[t]]
