"""Aitchison's distance: Euclidean, between centred logarithms."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hilbertian.engines.layout import Engine, Pairs, Strip, in_bins, row_sums, with_values
from hilbertian.errors import InputError
from hilbertian.metrics.base import Metric
from hilbertian.metrics.named import Euclidean

_LEAST_PSEUDOCOUNT = 1e-300  # so that no proportion over it overflows


@dataclass(frozen=True)
class Aitchison(Metric):
    """Σ (clr(P + δ) − clr(Q + δ))², where clr is the logarithm less its mean over the bins.

    `fit` learns the bins, those that some training sample fills, and the pseudocount δ, half of
    the least positive proportion there. Every sample is taken as proportions of those bins, so
    neither its depth nor its mass in other bins has any effect.
    """

    pseudocount: float | None = None
    width: int | None = None  # how many bins the training data had
    filled: tuple[int, ...] = field(default=(), repr=False)  # ascending

    name = "aitchison"

    @property
    def bins(self) -> int | None:
        return self.width

    def fit(self, measures: csr_array) -> "Aitchison":
        if self.pseudocount is not None:
            return self
        if not measures.nnz:
            raise InputError("Every training sample is all zero, so aitchison has no pseudocount.")
        pseudocount = max(float(_proportions(measures).min()) / 2, _LEAST_PSEUDOCOUNT)
        filled = np.unique(measures.indices)
        return Aitchison(pseudocount, int(measures.shape[1]), tuple(filled.tolist()))

    def spec(self) -> str | dict[str, Any]:
        if self.pseudocount is None:
            return self.name
        return {"pseudocount": self.pseudocount, "width": self.width, "filled": list(self.filled)}

    def distance_engine(self, pairs: Pairs) -> Engine:
        if (pseudocount := self.pseudocount) is None:
            raise RuntimeError("Aitchison must first be fitted to the training samples.")
        filled = np.array(self.filled)

        def logarithms(measures: csr_array) -> csr_array:
            # log(p + δ) − log δ: centring removes the constant, and zeros stay zeros.
            known = in_bins(measures, filled)
            return with_values(known, np.log1p(_proportions(known) / pseudocount))

        pairs = pairs.mapped(logarithms)
        uncentred = Euclidean().distance_engine(pairs)
        rows, columns = (row_sums(M) / np.sqrt(len(filled)) for M in (pairs.P, pairs.Q))

        def distances(start: int, stop: int, width: int) -> Strip:
            # Σ (z − mean z)² = Σ z² − (Σ z)²/bins, for the difference z of two samples.
            strip = uncentred(start, stop, width)
            strip -= (rows[start:stop, None] - columns[:width]) ** 2
            return np.maximum(strip, 0, out=strip)

        return distances


def _proportions(measures: csr_array) -> np.ndarray:
    return measures.data / np.repeat(row_sums(measures), np.diff(measures.indptr))
