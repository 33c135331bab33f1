"""The structural K of total variation, whose k̂(x, y) = min(x, y)/2 has no low rank.

2K(P, Q) = Σ_b [Σ_{p_a ≤ q_b} k(a, b)·p_a + q_b·Σ_{p_a > q_b} k(a, b)]. Visiting all entries of all
histograms in order of mass, upwards and then downwards, makes each inner sum a running total.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.engines.layout import Lists, Strip, by_row
from hilbertian.hardware import KEEP_COMPILED
from hilbertian.threads import checkpoint

_SAMPLES = 32  # rows of P at a time: the running totals of some thousand bins stay in the cache


class Entries(NamedTuple):
    """In ascending order of mass."""

    samples: NDArray[np.uint32]
    bins: NDArray[np.uint32]
    masses: NDArray[np.float64]


def _by_mass(histograms: csr_array) -> Entries:
    entries = histograms.tocoo()
    order = entries.data.argsort(kind="stable")
    samples, bins = (axis[order].astype(np.uint32) for axis in entries.coords)
    return Entries(samples, bins, entries.data[order])


class SweepEngine:
    def __init__(self, P: csr_array, Q: csr_array, similarity: csr_array) -> None:
        self._P, self._targets, self._neighbours = P, _by_mass(Q), by_row(similarity)

    def __call__(self, start: int, stop: int, width: int) -> Strip:
        inside = np.flatnonzero(self._targets.samples < width)
        targets = Entries._make(part[inside] for part in self._targets)
        strip = np.empty((stop - start, width))
        for top in range(start, stop, _SAMPLES):
            checkpoint()
            block = self._P[top : min(top + _SAMPLES, stop)]
            sources = _by_mass(block)
            sums = np.zeros((width, _SAMPLES))
            for upwards in (True, False):
                totals = np.zeros((block.shape[1], _SAMPLES))
                _sweep(sources, targets, self._neighbours, upwards, totals, sums)
            strip[top - start :][: block.shape[0]] = sums.T[: block.shape[0]] / 2
        return strip


@njit(cache=KEEP_COMPILED, nogil=True, fastmath={"contract"})
def _sweep(
    sources: Entries,
    targets: Entries,
    neighbours: Lists,
    upwards: bool,
    totals: NDArray[np.float64],
    sums: NDArray[np.float64],
) -> None:
    count = len(sources.masses)
    s, step = (0, 1) if upwards else (count - 1, -1)
    for visit in range(len(targets.masses)):
        t = visit if upwards else len(targets.masses) - 1 - visit
        mass = targets.masses[t]
        while 0 <= s < count and (sources.masses[s] <= mass) == upwards:
            a, sample = sources.bins[s], sources.samples[s]
            share = sources.masses[s] if upwards else 1.0
            for link in range(neighbours.starts[a], neighbours.starts[a + 1]):
                totals[neighbours.indices[link], sample] += neighbours.values[link] * share
            s += step
        b, column = targets.bins[t], targets.samples[t]
        share = 1.0 if upwards else mass
        for i in range(totals.shape[1]):
            sums[column, i] += share * totals[b, i]
