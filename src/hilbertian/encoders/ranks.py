"""Ranks with ties, without the cost of importing scipy.stats."""

import numpy as np
from numpy.typing import NDArray


def mid_ranks(values: NDArray, among: NDArray | None = None) -> NDArray[np.float64]:
    """Count, for each value, the items of `among` below it, and half of those that equal it.

    By default the values are ranked among themselves, which gives their average ranks less ½.
    """
    ordered = np.sort(values if among is None else among)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2


def score_ranks(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rank the samples from 0 to 1 by each output, less what all of a sample's outputs share."""
    if scores.shape[1] > 1:
        scores = scores - scores.mean(axis=1, keepdims=True)
    return np.column_stack([mid_ranks(column) for column in scores.T]) / len(scores)
