"""All that the engines ask of a metric that sums over bins."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Masses = NDArray[np.float64]


class Formula(ABC):
    """d²(x, y) of two masses. It is ½-homogeneous, d²(cx, cy) = c·d²(x, y), or has rank one."""

    compiles: ClassVar[bool] = False  # numba can compile `formula`; if not, `profile` is tabulated
    is_fraction: ClassVar[bool] = False  # `formula` returns one `divide(numerator, denominator)`
    rank_one: ClassVar[bool] = False  # k̂(x, y) = d(x, 0)·d(y, 0), so K is one matrix product
    is_minimum: ClassVar[bool] = False  # k̂(x, y) = min(x, y)/2
    loop_cost: ClassVar[float] = 8.0  # of one k̂, in scattered additions; it steers the engines

    @abstractmethod
    def formula(self, x: Masses, y: Masses) -> Masses:
        """d²(x, y), for unequal masses."""

    def profile(self, log_ratio: Masses) -> Masses:
        """d²(1, exp(−t)), for t > 0."""
        return self.formula(np.ones_like(log_ratio), np.exp(-log_ratio))

    def scalar(self, x: ArrayLike, y: ArrayLike) -> Masses:
        """d²(x, y) on ℝ₊, element by element."""
        x, y = np.broadcast_arrays(np.asarray(x, np.float64), np.asarray(y, np.float64))
        differ = x != y
        squared = np.zeros(x.shape)
        squared[differ] = self.formula(x[differ], y[differ])
        return squared

    def kernel(self, x: ArrayLike, y: ArrayLike) -> Masses:
        """k̂(x, y) = ½[d²(x, 0) + d²(y, 0) − d²(x, y)], element by element."""
        return (self.scalar(x, 0) + self.scalar(y, 0) - self.scalar(x, y)) / 2
