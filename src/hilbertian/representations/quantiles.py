"""Each proportion as its rank among the training samples' proportions in the same bin."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Table = NDArray[np.int64]
"""The filled cells of the training samples, sorted by bin and then by proportion."""


def quantile_table(proportions: csr_array) -> Table:
    return np.sort(_cells(proportions))


def quantiles(proportions: csr_array, table: Table, samples: int) -> csr_array:
    """A proportion's mid-rank among the `samples` of `table`, less that of 0, over `samples`.

    Zeros stay zeros, and so does a bin that no training sample fills.
    """
    cells = _cells(proportions)
    order = np.argsort(cells)  # searching in order keeps the table in cache
    cells = cells[order]
    first, end = (table.searchsorted((cells >> 32) + step << 32) for step in (0, 1))
    below, up_to = (table.searchsorted(cells, side) - first for side in ("left", "right"))
    zeros = samples - (end - first)
    result = proportions.copy()
    result.data[order] = np.where(end > first, (zeros + below + up_to) / (2 * samples), 0)
    result.eliminate_zeros()
    return result


def _cells(proportions: csr_array) -> NDArray[np.int64]:
    """The bin in the high half, and in the low half the float32's bits, which sort as it does.

    Rounding to float32 also keeps ties between proportions that differ in their last bits.
    """
    bits = proportions.data.astype(np.float32).view(np.int32)
    return proportions.indices.astype(np.int64) << 32 | bits
