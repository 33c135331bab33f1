"""Fuglede's theorem as a constructor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hilbertian.engines.formula import Masses
from hilbertian.metrics.homogeneous import HomogeneousMetric
from hilbertian.metrics.parameters import check_spectrum


@dataclass(frozen=True)
class Spectral(HomogeneousMetric):
    """The metric of a measure on frequencies. Each bin adds

        d²(x, y) = Σ w·[x + y − 2√(xy)·cos(λ log(x/y))].

    By Fuglede's theorem each such sum is Hilbertian, and every continuous, ½-homogeneous
    Hilbertian metric is a limit of them. `Spectral([0], [0.25])` is Hellinger.

    Parameters
    ----------
    frequencies : sequence of float
        The λ, each at least 0.
    weights : sequence of float
        The w of each frequency, each at least 0.
    name : str
        What results call it.
    """

    frequencies: Sequence[float]
    weights: Sequence[float]
    name: str = "spectral"

    def __post_init__(self) -> None:
        frequencies, weights = check_spectrum(self.frequencies, self.weights)
        object.__setattr__(self, "frequencies", frequencies)
        object.__setattr__(self, "weights", weights)

    def spec(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "frequencies": list(self.frequencies),
            "weights": list(self.weights),
        }

    def profile(self, log_ratio: Masses) -> Masses:
        # 1 + r − 2√r·cos θ = (1 − √r)² + 4√r·sin²(θ/2), in which nothing cancels.
        half = log_ratio / 2
        turning = np.zeros_like(half)
        for frequency, weight in zip(self.frequencies, self.weights, strict=True):
            turning += weight * np.sin(frequency * half) ** 2
        return sum(self.weights) * np.expm1(-half) ** 2 + 4 * np.exp(-half) * turning
