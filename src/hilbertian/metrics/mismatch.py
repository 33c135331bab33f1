"""Hellinger's structural distance on k-mers, of which two are as similar as ρ^mismatches."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertian.engines.layout import Engine, Pairs, by_row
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
        from hilbertian.metrics import mismatch_loops as loops

        other_strand = _other_strand(self.k) if self.letters == 4 else np.empty(0, np.intp)
        similarity = loops.Similarity(self.letters, self.k, float(self.rho), other_strand)
        P, Q = by_row(pairs.P.sqrt()), by_row(pairs.Q.sqrt())
        columns = pairs.Q.shape[0]
        for start in range(0, columns, self.strip_height):  # so that Ctrl-C is heard
            loops.scale_to_unit_length(
                Q, similarity, start, min(start + self.strip_height, columns)
            )
        return partial(loops.distances, P, Q, similarity)


@cache
def _other_strand(k: int) -> NDArray[np.intp]:
    return reverse_complements(np.arange(4**k), k)


def reverse_complements(codes: NDArray, k: int) -> NDArray:
    """With A, C, G and T as 0 to 3, and the first letter highest."""
    return sum((3 - (codes >> 2 * place & 3)) << 2 * (k - 1 - place) for place in range(k))  # type: ignore[return-value]
