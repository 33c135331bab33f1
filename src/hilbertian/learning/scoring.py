"""Errors of predictions, and the grid point that wins by them."""

import numpy as np
from numpy.typing import NDArray

SCORINGS = ("error", "balanced_error")

# Errors that are equal as fractions can differ in the last bits as sums of floats.
DECIMALS = 12


def sample_shares(
    y: NDArray[np.intp], scoring: str, sample_weight: NDArray[np.float64] | None = None
) -> NDArray[np.float64]:
    """What a mistake on each sample adds to the error. The shares sum to 1."""
    weight = np.ones(len(y)) if sample_weight is None else sample_weight
    if scoring == "error":
        return weight / weight.sum()
    sizes = np.bincount(y, weight)
    return weight / (np.where(sizes > 0, sizes, 1)[y] * np.count_nonzero(sizes))


def error_rate(y: NDArray[np.intp], predicted: NDArray, scoring: str = "error") -> NDArray:
    """The share of mistakes along the last axis, or its mean over the classes."""
    wrong = predicted != y
    if scoring == "error":
        return wrong.mean(axis=-1)
    return np.mean([wrong[..., y == c].mean(axis=-1) for c in np.unique(y)], axis=0)


def best_point(cv_errors: NDArray[np.float64]) -> tuple[int, int]:
    """The lowest of a C × λ grid, both ascending; ties go to the smallest C, then λ."""
    row, column = np.unravel_index(cv_errors.round(DECIMALS).argmin(), cv_errors.shape)
    return int(row), int(column)
