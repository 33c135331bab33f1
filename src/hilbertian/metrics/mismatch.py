"""Hellinger's structural distance on k-mers, of which two are as similar as ρ^mismatches."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.engines.layout import Engine, Pairs, Strip
from hilbertian.metrics.base import Metric
from hilbertian.metrics.parameters import Traits


@dataclass(frozen=True)
class Mismatch(Metric):
    """The similarity is a Kronecker product, so it is applied position by position and never built.

    A bin's number spells its k-mer in the base `letters`. A k-mer of DNA stands for its reverse
    complement too. Each sample's embedding is scaled to length 1.
    """

    letters: int
    k: int
    rho: float

    name = "mismatch"
    strip_height = 32

    @property
    def traits(self) -> Traits:
        return Traits(structural=False)

    @property
    def bins(self) -> int:
        return self.letters**self.k

    def spec(self) -> dict[str, Any]:
        return {"letters": self.letters, "k": self.k, "rho": self.rho}

    def distance_engine(self, pairs: Pairs) -> Engine:
        pairs = pairs.mapped(self._normalised)

        def distances(start: int, stop: int, width: int) -> Strip:
            products = pairs.Q[:width] @ self._smoothed(pairs.P[start:stop])
            return np.maximum(2 - 2 * products.T, 0)

        return distances

    def _normalised(self, measures: csr_array) -> csr_array:
        roots = measures.sqrt()
        for top in range(0, roots.shape[0], self.strip_height):
            part = roots[top : top + self.strip_height]
            rows = np.arange(part.shape[0]).repeat(np.diff(part.indptr))
            norms = np.bincount(rows, part.data * self._smoothed(part)[part.indices, rows])
            roots.data[roots.indptr[top] :][: part.nnz] /= np.sqrt(norms)[rows]
        return roots

    def _smoothed(self, roots: csr_array) -> NDArray[np.float64]:
        """Bins × samples: the similarity times each."""
        entries, dense = roots.tocoo(), np.zeros((self.bins, roots.shape[0]))
        dense[entries.col, entries.row] = entries.data
        if self.letters == 4:
            dense[reverse_complements(entries.col, self.k), entries.row] += entries.data
        one, done = self.rho + (1 - self.rho) * np.eye(self.letters), 0
        while done < self.k:  # two letters of DNA at a time, which halves the passes
            count = min(2 if self.letters == 4 else 1, self.k - done)
            block = np.kron(one, one) if count == 2 else one
            dense, done = block @ dense.reshape(self.letters**done, len(block), -1), done + count
        return dense.reshape(self.bins, -1)


def reverse_complements(codes: NDArray, k: int) -> NDArray:
    """With A, C, G and T as 0 to 3, and the first letter highest."""
    return sum((3 - (codes >> 2 * place & 3)) << 2 * (k - 1 - place) for place in range(k))  # type: ignore[return-value]
