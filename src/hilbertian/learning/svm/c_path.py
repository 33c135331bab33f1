"""One two-class problem, solved for rising C with a warm start at each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.svm.kernel import Kernel
from hilbertian.learning.svm.memory import Scratch
from hilbertian.learning.svm.residuals import subtract_rows
from hilbertian.learning.svm.solver import solve
from hilbertian.learning.svm.warm_start import WarmStarts, stretch


@dataclass(frozen=True)
class Solutions:
    """The SVMs of several folds at one C. The next C overwrites the arrays."""

    targets: NDArray[np.float64]  # folds × samples: y, and 0 outside the training part
    beta: NDArray[np.float64]
    residuals: NDArray[np.float64]  # targets − Kβ
    intercepts: NDArray[np.float64]
    unconverged: int

    def decisions(self, folds: NDArray[np.intp], samples: NDArray[np.intp]) -> NDArray[np.float64]:
        """The decision value of each of `samples`, from the SVM of the fold beside it."""
        places = folds * self.targets.shape[1] + samples
        return self.targets.take(places) - self.residuals.take(places) + self.intercepts[folds]


def solve_c_path(
    kernel: Kernel,
    scratch: Scratch,
    signs: NDArray[np.float64],
    weights: NDArray[np.float64],
    penalties: Sequence[float],
    warm_starts: WarmStarts | None = None,
) -> Iterator[Solutions]:
    """Solve for each penalty in turn. `weights` is folds × samples, each a factor on C.

    A fold starts from its solution at the penalty before, which needs no step once nothing is at
    its bound. While much is, a guess from the `warm_starts` of earlier λ is nearer.
    """
    gamma = -float(kernel.factor) if kernel.gaussian else None
    beta = np.zeros_like(weights)
    targets = np.where(weights > 0, signs, 0.0)  # no held-out label gets past this line
    residual = targets.copy()
    unit_bound = weights * targets
    far = np.ones(len(weights), np.bool_)
    for before, penalty in pairwise([0.0, *penalties]):
        bound = unit_bound * penalty
        if before:
            far = stretch(beta, residual, targets, weights, before, penalty)
        guess = (
            warm_starts.guess(penalty, gamma, bound)
            if warm_starts and gamma and far.any()
            else None
        )
        if guess is not None:
            guess[~far] = beta[~far]
            subtract_rows(residual, guess, beta, kernel)
            beta = guess
        intercepts, unconverged = solve(kernel, scratch, beta, residual, bound)
        if warm_starts and gamma:
            warm_starts.record(penalty, gamma, beta)
        yield Solutions(targets, beta, residual, intercepts, unconverged)
