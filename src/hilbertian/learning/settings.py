"""What a search tries, and how."""

from collections.abc import Sequence
from dataclasses import dataclass

# The paper's
PENALTIES = (0.01, 0.1, 1.0, 10.0, 100.0, 1e3, 1e4)
LAMBDA_FACTORS = (2.0, 1.0, 2 / 3, 1 / 2, 2 / 5, 1 / 3, 1 / 4, 1 / 5, 1 / 7, 1 / 10)

ClassWeight = str | tuple[float, ...] | None
"""None, `balanced`, or a weight for each class."""


@dataclass(frozen=True)
class Grid:
    penalties: Sequence[float]  # ascending
    lambda_factors: Sequence[float] | None = None  # ascending; None for the direct kernel
    usual_penalty: float | None = None  # the search moves away from it only on evidence

    def gammas(self, sigma: float) -> list[float | None]:
        return [factor / sigma for factor in self.lambda_factors or ()] or [None]

    def at(self, point: tuple[int, int]) -> "Grid":
        """The grid of that point alone."""
        factors = self.lambda_factors
        return Grid([self.penalties[point[0]]], factors and [factors[point[1]]])


@dataclass(frozen=True)
class Learner:
    name: str = "svm"  # or ridge
    solver: str = "exact"  # or features, which is approximate; or additive, which is not
    unit: str = "metric"  # of λ: each metric's own, as in the paper; or `mean`, 1 / the mean d²
    # What the search minimises: the `scoring`, with a temperature for the probabilities; or the
    # `squared` error of decisions that are calibrated first, which is smooth.
    loss: str = "scoring"
