"""The final fit of a one-vs-all SVM."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.kernel_machine import KernelMachine
from hilbertian.learning.svm.kernel import Kernel, kernels
from hilbertian.learning.svm.memory import Scratch, spare_bytes
from hilbertian.learning.svm.one_vs_all import by_class, class_signs
from hilbertian.learning.svm.solver import solve
from hilbertian.learning.training import ClassWeight, training_weights
from hilbertian.threads import Pool

# This fit is made once and kept, so it goes on past the usual tolerance. Not at any price: with a
# singular kernel and a large C, the last digits are only K's rounding, and SMO crawls after them.
_POLISH_TOLERANCE = 1e-9
_POLISH_EFFORT = 0.05


def fit_machine(
    squared: NDArray[np.float32],
    y: NDArray[np.intp],
    penalty: float,
    gamma: float | None,
    *,
    scale: float = 1.0,
    classes: int | None = None,
    class_weight: ClassWeight = None,
    sample_weight: NDArray[np.float64] | None = None,
    threads: int = 1,
) -> KernelMachine:
    """Train on all samples of the unscaled d². The result does not depend on `threads`."""
    weights = training_weights(y, np.arange(len(y)), class_weight, sample_weight)
    scratch = Scratch(len(y), threads)
    signs = class_signs(y, classes)

    def fit(kernel: Kernel, problem: int) -> tuple[NDArray[np.float64], float, int]:
        own = signs[problem, None]
        state = np.zeros_like(own), own.copy(), penalty * weights * own
        intercept, unconverged = solve(kernel, scratch, *state)
        if not unconverged:
            intercept, _ = solve(kernel, scratch, *state, _POLISH_TOLERANCE, _POLISH_EFFORT)
        return state[0][0], intercept.item(), unconverged

    with Pool(threads) as pool:
        (kernel,) = kernels(squared, [gamma], scale, spare_bytes(len(y)), pool)
        fits = list(pool.map(partial(fit, kernel), range(len(signs))))
    beta, intercepts, given_up = map(np.array, zip(*fits, strict=True))
    support = np.flatnonzero(beta.any(axis=0))
    coefficients = by_class(beta[:, support], axis=0)
    unconverged = int(given_up.sum())
    return KernelMachine(
        support, coefficients, by_class(intercepts, axis=0), gamma, scale, unconverged
    )
