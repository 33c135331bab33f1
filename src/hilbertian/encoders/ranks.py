"""Ranks with ties, without the cost of importing scipy.stats."""

import numpy as np
from numpy.typing import NDArray


def mid_ranks(values: NDArray, among: NDArray | None = None) -> NDArray[np.float64]:
    """Count, for each value, the items of `among` below it, and half of those that equal it.

    By default the values are ranked among themselves, which gives their average ranks less ½.
    """
    ordered = np.sort(values if among is None else among)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2
