"""The ecologists' two ratios. Each is our d², since its root is Hilbertian and it is not."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.engines.layout import Engine, Pairs, Strip, row_sums, with_values
from hilbertian.metrics.base import Metric
from hilbertian.metrics.named import Euclidean, TotalVariation


@dataclass(frozen=True)
class BrayCurtis(Metric):
    """Σ |p − q| / Σ (p + q). On proportions it is total variation."""

    name = "braycurtis"

    def distance_engine(self, pairs: Pairs) -> Engine:
        total_variation = TotalVariation().distance_engine(pairs)
        rows, columns = row_sums(pairs.P) / 2, row_sums(pairs.Q) / 2

        def distances(start: int, stop: int, width: int) -> Strip:
            strip = total_variation(start, stop, width)
            return _share(strip, rows[start:stop, None] + columns[:width])

        return distances


@dataclass(frozen=True)
class Jaccard(Metric):
    """Of the bins that either sample fills, the share that only one does."""

    name = "jaccard"

    def distance_engine(self, pairs: Pairs) -> Engine:
        return jaccard_distances(pairs, np.ones(pairs.P.shape[1]))


def jaccard_distances(pairs: Pairs, weights: NDArray[np.float64]) -> Engine:
    """Jaccard's distance, where each bin counts with its positive weight."""

    def presence(measures: csr_array) -> csr_array:
        return with_values(measures, np.sqrt(weights)[measures.indices])

    # Euclidean's d² on these is the weight that only one sample has, by one matrix product.
    unshared = Euclidean().distance_engine(pairs.mapped(presence))
    rows, columns = (row_sums(with_values(M, weights[M.indices])) for M in (pairs.P, pairs.Q))

    def distances(start: int, stop: int, width: int) -> Strip:
        strip = unshared(start, stop, width)
        return _share(strip, (rows[start:stop, None] + columns[:width] + strip) / 2)

    return distances


def _share(part: Strip, whole: Strip) -> Strip:
    """In place. Two empty samples are at distance 0."""
    np.divide(part, whole, out=part, where=whole > 0)
    return np.minimum(part, 1, out=part)
