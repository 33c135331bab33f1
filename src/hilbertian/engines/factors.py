"""A smooth k̂ as a short sum of products, k̂(x, y) ≈ φ(x)·φ(y), by pivoted Cholesky.

φ is kept on an even grid of log masses and interpolated, so its size does not grow with the data.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hilbertian.engines.formula import Formula, Masses

STENCIL = 8
"""φ at the position p is the polynomial through this many nodes, from ⌊p⌋ − STENCIL/2 + 1 on."""

_NODES_PER_UNIT = 128
_TOLERANCE = 1e-12  # on k̂(x, y) / √(k̂(x, x)·k̂(y, y))
_SLIGHT = 1e-6  # a smaller mass needs no more absolute accuracy than this one
_NEGLIGIBLE = 1e-32  # a smaller mass has a φ below the rounding of any sum


@dataclass(frozen=True)
class Factors:
    values: NDArray[np.float64]  # nodes × rank
    origin: float  # the logarithm of the first node's mass

    def positions(self, masses: Masses) -> NDArray[np.float64]:
        """Where the masses lie on the grid, counted in nodes."""
        return (np.log(np.maximum(masses, _NEGLIGIBLE)) - self.origin) * _NODES_PER_UNIT


def factorise(metric: Formula, masses: Masses, most: int) -> Factors | None:
    """The factors over the range of these masses, or None if more than `most` are needed."""
    low, high = (math.log(max(mass, _NEGLIGIBLE)) for mass in (masses.min(), masses.max()))
    origin = (math.floor(low * _NODES_PER_UNIT) - STENCIL) / _NODES_PER_UNIT
    count = math.ceil((high - origin) * _NODES_PER_UNIT) + STENCIL
    nodes = np.exp(origin + np.arange(count) / _NODES_PER_UNIT)
    residual = metric.scalar(nodes, 0)
    if metric.rank_one and most:
        return Factors(np.sqrt(residual)[:, None], origin)
    scale = np.maximum(residual, metric.scalar(_SLIGHT, 0))
    factors = np.empty((most, count))
    for rank in range(most):
        pivot = (residual / scale).argmax()
        column = metric.kernel(nodes, nodes[pivot]) - factors[:rank, pivot] @ factors[:rank]
        factors[rank] = column / math.sqrt(residual[pivot])
        residual -= factors[rank] ** 2
        if (residual / scale).max() <= _TOLERANCE:
            found = Factors(np.ascontiguousarray(factors[: rank + 1].T), origin)
            return found if _holds_between_nodes(found, metric, nodes) else None
    return None


def _holds_between_nodes(factors: Factors, metric: Formula, nodes: Masses) -> bool:
    """Fast waves can pass between the nodes, and an indefinite k̂ can pass the diagonal's test."""
    first = np.linspace(0, len(nodes) - STENCIL, 48).astype(np.intp)
    offsets = STENCIL // 2 - 1 + np.linspace(0.1, 0.9, len(first))
    steps = np.arange(STENCIL)
    weights = np.ones((len(first), STENCIL))
    for step in steps:
        others = np.delete(steps, step)
        weights[:, step] = np.prod((offsets[:, None] - others) / (step - others), axis=1)
    features = np.einsum("ms,msr->mr", weights, factors.values[first[:, None] + steps])
    masses = nodes[first] * np.exp(offsets / _NODES_PER_UNIT)
    size = np.sqrt(metric.scalar(np.maximum(masses, _SLIGHT), 0))
    error = np.abs(features @ features.T - metric.kernel(masses[:, None], masses))
    return bool((error <= 10 * _TOLERANCE * np.outer(size, size)).all())
