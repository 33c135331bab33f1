"""The kernel, from squared distances, and a trained machine on it as plain arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_PAIRS = 2**22  # decided at a time: each takes 12 bytes more


def kernel_values(
    squared: NDArray[np.float32], gamma: float | None, scale: float
) -> NDArray[np.float32]:
    """K = −scale·d² if `gamma` is None, else exp(−gamma·scale·d²) − 1.

    An SVM with an intercept is blind to the −1, which saves float32's digits for small λ and
    gives both kernels a diagonal of 0.
    """
    factor = np.float32(-scale if gamma is None else -gamma * scale)
    out = np.multiply(squared, factor)
    return out if gamma is None else np.expm1(out, out=out)


@dataclass(frozen=True)
class KernelMachine:
    support: NDArray[np.intp]  # the training samples that it uses, ascending
    coefficients: NDArray[np.float64]  # outputs × support; y·α of an SVM
    intercepts: NDArray[np.float64]  # one for each output
    gamma: float | None
    scale: float
    unconverged: int  # two-class fits that were stopped at the limit of work

    def decide(self, squared_to_support: NDArray, measures: object = None) -> NDArray[np.float64]:
        """Samples × outputs, from unscaled d² (samples × support) alone."""
        squared = np.asarray(squared_to_support, dtype=np.float32)  # rounded as in training
        blocks = np.array_split(squared, squared.size // _PAIRS + 1)
        sums = [kernel_values(b, self.gamma, self.scale) @ self.coefficients.T for b in blocks]
        return np.concatenate(sums) + self.intercepts
