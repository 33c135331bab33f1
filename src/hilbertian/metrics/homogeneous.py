"""½-homogeneous metrics, d²(cx, cy) = c·d²(x, y): each is a function of one ratio."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from hilbertian.engines.formula import Masses
from hilbertian.errors import InputError
from hilbertian.metrics.base import BinwiseMetric
from hilbertian.metrics.parameters import Traits

# At this logarithm of a ratio, even the square root of the smaller mass has underflowed to 0.
INFINITE_LOG_RATIO = 1500.0


class HomogeneousMetric(BinwiseMetric):
    """A metric given by its `profile`. The engines tabulate it, so any NumPy code will do."""

    traits = Traits()

    @abstractmethod
    def profile(self, log_ratio: Masses) -> Masses:
        """d²(1, exp(−t)), for 0 < t ≤ INFINITE_LOG_RATIO."""

    def formula(self, x: Masses, y: Masses) -> Masses:
        larger, smaller = np.maximum(x, y), np.minimum(x, y)
        with np.errstate(divide="ignore", over="ignore"):
            log_ratio = np.log1p((larger - smaller) / smaller)
        return larger * self.profile(np.minimum(log_ratio, INFINITE_LOG_RATIO))


@dataclass(frozen=True)
class FunctionMetric(BinwiseMetric):
    """A user's own d²(x, y), which takes two arrays of masses and works element by element."""

    function: Callable[[Masses, Masses], Masses]

    traits = Traits(hilbertian=False)

    def __post_init__(self) -> None:
        x = np.array([1.0, 1.0, 0.75, 0.3, 0.02, 0.011])
        y = np.array([0.0, 0.5, 0.001, 0.29, 0.7, 0.004])
        squared = self.formula(x, y)
        tolerance = 1e-9 * np.abs(squared).max()
        faults = {
            "d²(x, y) ≥ 0": np.minimum(squared, 0),
            "d²(x, x) = 0": self.formula(x, x),
            "d²(x, y) = d²(y, x)": self.formula(y, x) - squared,
            "d²(c·x, c·y) = c·d²(x, y)": self.formula(0.3 * x, 0.3 * y) - 0.3 * squared,
        }
        for rule, fault in faults.items():
            if np.abs(fault).max() > tolerance:
                worst = np.abs(fault).argmax()
                raise InputError(
                    f"The metric {self.name} breaks the rule {rule} at x={x[worst]}, "
                    f"y={y[worst]}. Give the squared distance of a ½-homogeneous metric between "
                    "two bin masses, such as `lambda x, y: abs(x - y) / 2`."
                )

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def spec(self) -> NoReturn:
        raise InputError(
            f"The metric {self.name} is a Python function, which cannot be saved. "
            "Use a named metric, AlphaBeta or Spectral."
        )

    def formula(self, x: Masses, y: Masses) -> Masses:
        try:
            with np.errstate(all="ignore"):
                squared = np.asarray(self.function(x, y), np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The metric {self.name} failed on two arrays of bin masses: {error}. "
                "Write it with NumPy's functions, or wrap it in numpy.vectorize."
            ) from error
        if squared.shape != x.shape:
            raise InputError(
                f"The metric {self.name} returned the shape {squared.shape} for masses of shape "
                f"{x.shape}. It must return d² for each pair of bin masses, not their sum."
            )
        if not np.isfinite(squared).all():
            first = np.isfinite(squared).argmin()
            raise InputError(
                f"The metric {self.name} gave {squared[first]} at x={x[first]}, y={y[first]}. "
                "It must be finite, also where one mass is 0 (scipy.special.xlogy can help)."
            )
        return squared
