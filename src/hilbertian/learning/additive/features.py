"""The exact feature map φ of an additive distance, for which d² = ‖φ(x) − φ(y)‖².

It is never built. φ = cells(x) · E, where `cells` has one entry for each filled bin and E acts on
small tables, so a product with φ costs one pass over the filled bins.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.encoders.base import step_sizes
from hilbertian.encoders.steps import STEPS
from hilbertian.engines.layout import bin_sizes, in_bins, row_sums, with_values
from hilbertian.learning.distance import Distance

Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Features:
    metric: str
    bins: NDArray[np.intp]  # those that training samples fill, ascending
    sizes: Any = None  # for tv, of one step in each of them; for aitchison, the pseudocount

    @classmethod
    def of(cls, distance: Distance, measures: csr_array) -> "Features":
        metric: Any = distance.metric
        if metric.name == "aitchison":
            return cls(metric.name, np.array(metric.filled), metric.pseudocount)
        bins = np.flatnonzero(bin_sizes(measures)) if measures.nnz else np.zeros(1, np.intp)
        sizes = step_sizes(distance.encoders) if metric.name == "tv" else None
        return cls(metric.name, bins, None if sizes is None else sizes[bins])

    @property
    def steps(self) -> int:
        """The cells of each bin."""
        return STEPS if self.metric == "tv" else 1

    def cells(self, measures: csr_array) -> csr_array:
        are_all = measures.shape[1] == len(self.bins) == self.bins[-1] + 1
        known = measures if are_all else in_bins(measures, self.bins)
        values, columns = known.data, known.indices
        if self.metric == "tv":
            steps = np.rint(values / self.sizes[columns]).astype(columns.dtype)
            parts = np.ones(len(values)), columns * STEPS + steps - 1, known.indptr
            return csr_array(parts, (known.shape[0], len(self.bins) * STEPS))
        if self.metric == "aitchison":
            totals = row_sums(known).repeat(np.diff(known.indptr))
            return with_values(known, np.log1p(values / totals / self.sizes))
        return with_values(known, np.sqrt(values) / 2) if self.metric == "hellinger" else known

    def curves(self, normals: Doubles) -> Doubles:
        """E · normals: the value of each cell. tv has a feature for each step that is reached."""
        if self.metric == "tv":
            table = normals.reshape(len(self.bins), STEPS, -1).cumsum(axis=1)
            return (table * np.sqrt(self.sizes / 2)[:, None, None]).reshape(normals.shape)
        return normals - normals.mean(axis=0) if self.metric == "aitchison" else normals

    def normals(self, sums: Doubles) -> Doubles:
        """Eᵀ · sums, for sums over the cells."""
        if self.metric == "tv":
            table = sums.reshape(len(self.bins), STEPS, -1)[:, ::-1].cumsum(axis=1)[:, ::-1]
            return (table * np.sqrt(self.sizes / 2)[:, None, None]).reshape(sums.shape)
        return self.curves(sums)

    def squared_norms(self, cells: csr_array) -> Doubles:
        if self.metric == "tv":
            return cells @ np.outer(self.sizes / 2, np.arange(1, STEPS + 1)).ravel()
        centring = row_sums(cells) ** 2 / len(self.bins) if self.metric == "aitchison" else 0
        return row_sums(with_values(cells, cells.data**2)) - centring
