"""The dense engine: bins that many histograms fill are cheaper to sweep whole than to index."""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.engines.layout import Lists, Strip, aligned_zeros, by_row
from hilbertian.engines.loops import FUSED, Loop, Loops
from hilbertian.hardware import KEEP_COMPILED

_BLOCK = 128  # samples of Q at a time: their masses stay in the cache for a whole strip


class DenseProduct:
    """K = P·Qᵀ, for P and Q that hold the factor of a k̂ of rank one."""

    def __init__(self, P: csr_array, Q: csr_array) -> None:
        self._P, self._Q = P, Q.toarray()

    def __call__(self, start: int, stop: int, width: int) -> Strip:
        return self._P[start:stop].toarray() @ self._Q[:width].T


class DenseEngine:
    """K(P, Q) = Σ_a k̂(p_a, q_a)."""

    def __init__(self, P: csr_array, Q: csr_array, loops: Loops) -> None:
        samples, bins = Q.shape
        block = min(_BLOCK, samples)
        if samples > _BLOCK:  # even blocks of whole vectors, so that the last is not mostly padding
            block = -(-samples // -(-samples // _BLOCK) // 16) * 16
        self._panels = aligned_zeros(-(-samples // block), bins, block)
        for panel, left in zip(self._panels, range(0, samples, block), strict=True):
            panel[:, : samples - left] = Q[left : left + block].toarray().T
        self._rows = by_row(P)
        self._loop = loops.fused_panel(P.data), loops.panel, loops.table

    def __call__(self, start: int, stop: int, width: int) -> Strip:
        strip = np.empty((stop - start, width))
        sums = aligned_zeros(self._panels.shape[2])
        _sum_bins(self._rows, self._panels, *self._loop, start, strip, sums)
        return strip


@njit(cache=KEEP_COMPILED, nogil=True)
def _sum_bins(
    rows: Lists,
    panels: NDArray[np.float64],
    fused: Loop,
    single: Loop,
    table: NDArray[np.float64],
    start: int,
    strip: Strip,
    sums: NDArray[np.float64],
) -> None:
    block = np.uint64(len(sums))
    for left in range(0, strip.shape[1], len(sums)):
        panel = panels[left // len(sums)]
        for i in range(len(strip)):
            for j in range(block):
                sums[j] = 0.0
            first, end = rows.starts[start + i], rows.starts[start + i + 1]
            split = end - (end - first) % np.uint64(FUSED)
            for loop, low, high in ((fused, first, split), (single, split, end)):
                xs, bins = rows.values[low:].ctypes, rows.indices[low:].ctypes
                loop(xs, bins, high - low, panel.ctypes, block, sums.ctypes, table.ctypes)
            row = strip[i, left : left + len(sums)]
            for j in range(len(row)):
                row[j] = sums[j]
