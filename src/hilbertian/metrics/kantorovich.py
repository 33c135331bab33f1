"""Kantorovich's metric: the least cost of moving one histogram's mass onto the other's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from hilbertian.engines.layout import Engine, Pairs
from hilbertian.engines.transport import transport_distances
from hilbertian.errors import InputError
from hilbertian.metrics.base import Metric
from hilbertian.similarities.definiteness import symmetric_matrix


@dataclass(frozen=True, eq=False, repr=False)
class Kantorovich(Metric):
    """d²(P, Q) = min Σ cost(a, b)·plan(a, b), over the plans whose margins are P and Q.

    The transport cost itself is d². That is Hilbertian where `cost` is the distance along a
    line or a tree, and not in general: `check_hilbertian` tells. It is exact, and needs POT
    (the extra `kantorovich`).

    Parameters
    ----------
    cost : (bins, bins) array, the ground distance: symmetric, at least 0, and 0 on the diagonal
    """

    cost: NDArray[np.float64]

    name = "kantorovich"
    strip_height = 4  # pairs are slow: low strips keep all threads busy, and Ctrl-C prompt

    def __init__(self, cost: ArrayLike) -> None:
        if sparse.issparse(cost):
            raise InputError("Kantorovich needs the cost of every pair of bins, as a dense matrix.")
        matrix = np.array(symmetric_matrix(cost, "Kantorovich's cost"), order="C")
        if matrix.min() < 0:
            a, b = np.argwhere(matrix < 0)[0]
            raise InputError(
                f"Kantorovich's cost is {matrix[a, b]:g} between bins {a} and {b}. "
                "A distance cannot be negative."
            )
        if matrix.diagonal().max() > 1e-6 * matrix.max():
            a = matrix.diagonal().argmax()
            raise InputError(
                f"Kantorovich's cost is {matrix[a, a]:g} between bin {a} and itself, and must "
                "be 0. Give the distances between the bins, not their similarity."
            )
        np.fill_diagonal(matrix, 0)
        matrix.flags.writeable = False
        object.__setattr__(self, "cost", matrix)

    @property
    def bins(self) -> int:
        return len(self.cost)

    def distance_engine(self, pairs: Pairs) -> Engine:
        return transport_distances(pairs, self.cost)

    def spec(self) -> dict[str, Any]:
        return {"cost": self.cost.tolist()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kantorovich) and np.array_equal(self.cost, other.cost)

    def __hash__(self) -> int:
        return hash((len(self.cost), self.cost.max()))

    def __repr__(self) -> str:
        return f"Kantorovich(<cost of {len(self.cost)} bins>)"
