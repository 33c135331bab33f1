"""Errors of predictions, and the grid point that wins by them."""

import numpy as np
from numpy.typing import NDArray

SCORINGS = ("error", "balanced_error")

# Errors that are equal as fractions can differ in the last bits as sums of floats.
DECIMALS = 12


def error_rate(
    y: NDArray[np.intp], predicted: NDArray, scoring: str = "error", weights: NDArray | None = None
) -> NDArray:
    """The (weighted) share of mistakes along the last axis, or its mean over the classes."""
    wrong = predicted != y
    if scoring == "error":
        return np.average(wrong, axis=-1, weights=weights)
    weights = np.ones(len(y)) if weights is None else weights
    classes = [y == c for c in np.unique(y[weights > 0])]
    return np.mean([np.average(wrong[..., c], -1, weights[c]) for c in classes], axis=0)


def best_point(cv_errors: NDArray[np.float64]) -> tuple[int, int]:
    """The lowest of a C × λ grid, both ascending; ties go to the smallest C, then λ."""
    row, column = np.unravel_index(cv_errors.round(DECIMALS).argmin(), cv_errors.shape)
    return int(row), int(column)
