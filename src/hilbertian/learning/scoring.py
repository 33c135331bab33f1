"""The losses that `scoring` names, and the grid point that wins by them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hilbertian.encoders.ranks import mid_ranks

ERROR_RATES = ("error", "balanced_error")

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


def auc_loss(y: NDArray[np.intp], decisions: NDArray, sizes: Sequence[int]) -> float:
    """Return 1 − the mean AUC of each class against the rest, for splits of these `sizes` in turn.

    Each AUC is taken within a split, since the intercepts of two splits' SVMs differ.
    """
    ends = np.cumsum(sizes)[:-1]
    areas = [
        area_under_roc(scores[labels == c, c], scores[labels != c, c])
        for labels, scores in zip(np.split(y, ends), np.split(decisions, ends), strict=True)
        for c in np.unique(labels)
        if (labels != c).any()
    ]
    return 1 - float(np.mean(areas or [0.5]))


def area_under_roc(positive: NDArray, negative: NDArray) -> float:
    return float(mid_ranks(positive, among=negative).mean() / len(negative))


def best_point(cv_errors: NDArray[np.float64]) -> tuple[int, int]:
    """The lowest of a C × λ grid, both ascending; ties go to the smallest C, then λ."""
    row, column = np.unravel_index(lowest(cv_errors).argmax(), cv_errors.shape)
    return int(row), int(column)


def lowest(losses: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which tie for the least, whatever the labels' unit."""
    return losses <= losses.min() + losses[np.isfinite(losses)].max(initial=0) / 10**DECIMALS
