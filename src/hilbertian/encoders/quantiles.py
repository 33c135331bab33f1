"""Each proportion as its rank among the training samples' proportions in the same bin."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.encoders.base import Encoder, Labels
from hilbertian.encoders.proportions import Proportions


class Quantiles(Encoder):
    """A proportion's mid-rank, less that of 0, over the number of training samples.

    Zeros stay zeros, and so does a bin that no training sample fills.
    """

    learns = ranks = private = True
    cost = 2e-7

    table: NDArray[np.int64] | None = None  # the filled cells, by bin and then by proportion
    samples: int = 0

    def fit(self, counts: csr_array, labels: Labels) -> Self:
        return type(self)(np.sort(_cells(Proportions().transform(counts))), counts.shape[0])

    def transform(self, counts: csr_array) -> csr_array:
        assert self.table is not None
        result = Proportions().transform(counts)
        cells = _cells(result)
        order = np.argsort(cells)  # searching in order keeps the table in cache
        cells = cells[order]
        first, end = (self.table.searchsorted((cells >> 32) + step << 32) for step in (0, 1))
        below, up_to = (self.table.searchsorted(cells, side) - first for side in ("left", "right"))
        zeros = self.samples - (end - first)
        result.data[order] = np.where(end > first, (zeros + below + up_to) / (2 * self.samples), 0)
        result.eliminate_zeros()
        return result


def _cells(proportions: csr_array) -> NDArray[np.int64]:
    """The bin in the high half, and in the low half the float32's bits, which sort as it does.

    Rounding to float32 also keeps ties between proportions that differ in their last bits.
    """
    bits = proportions.data.astype(np.float32).view(np.int32)
    return proportions.indices.astype(np.int64) << 32 | bits
