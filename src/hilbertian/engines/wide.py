"""A wide table, a band of bins at a time: copies of the whole would dwarf the result."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.engines.layout import Engine, Strip, bin_sizes
from hilbertian.threads import checkpoint

_MANY_ENTRIES = 2**23
_BAND_ENTRIES = 2**19


def is_wide(P: csr_array, Q: csr_array) -> bool:
    return max(P.nnz, Q.nnz) > max(_MANY_ENTRIES, 4 * max(P.shape[0], Q.shape[0]) ** 2)


def in_bands(P: csr_array, Q: csr_array, make: Callable[[csr_array, csr_array], Engine]) -> Engine:
    """The sum of the engines that `make` gives for each band, of which one exists at a time."""
    passed = np.cumsum(bin_sizes(P) + bin_sizes(Q)) // (2 * _BAND_ENTRIES)
    edges = np.unique([0, *np.flatnonzero(np.diff(passed)) + 1, P.shape[1]])
    row_cuts, column_cuts = _cuts(P, edges), _cuts(Q, edges)

    def total(start: int, stop: int, width: int) -> Strip:
        strip = np.zeros((stop - start, width))
        for band, bins in enumerate(pairwise(edges)):
            checkpoint()
            rows = _band(P, row_cuts[start:stop, band : band + 2], *bins)
            columns = _band(Q, column_cuts[:width, band : band + 2], *bins)
            strip += make(rows, columns)(0, stop - start, width)
        return strip

    return total


def _cuts(matrix: csr_array, edges: NDArray[np.intp]) -> NDArray[np.intp]:
    """Rows × edges: each row's first entry from that bin on."""
    return np.array(
        [a + matrix.indices[a:b].searchsorted(edges) for a, b in pairwise(matrix.indptr)]
    )


def _band(matrix: csr_array, cuts: NDArray[np.intp], low: int, high: int) -> csr_array:
    parts = [slice(*ends) for ends in cuts.tolist()]
    data, bins = (np.concatenate([of[p] for p in parts]) for of in (matrix.data, matrix.indices))
    starts = np.append(0, np.diff(cuts).cumsum()).astype(bins.dtype)
    return csr_array((data, bins - int(low), starts), (len(cuts), high - low))
