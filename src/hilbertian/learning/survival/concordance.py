"""Harrell's C-index: the share of comparable pairs in which the higher risk had the earlier event.

A pair is comparable if one sample had its event while the other was still followed. Two events at
one time are not comparable, and equal risks count a half.
"""

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
Ranks = NDArray[np.intp]


def c_index(time: Doubles, event: NDArray[np.bool_], risk: Doubles) -> float:
    """Return the C-index, or NaN if no pair is comparable."""
    order, ranks = _order(time, event), _ranks(risk)
    concordant, pairs = _later_and_lower(order[event], ranks[event], order, ranks)
    return float(concordant.sum() / pairs.sum()) if pairs.any() else np.nan


def pairs_by_sample(
    time: Doubles, event: NDArray[np.bool_], risk: Doubles
) -> tuple[Doubles, Doubles]:
    """Count the concordant and the comparable pairs that each sample is in, on either side."""
    order, ranks = _order(time, event), _ranks(risk)
    backwards, falling = order.max() - order, ranks.max() - ranks
    counts = np.array(_later_and_lower(backwards, falling, backwards[event], falling[event]))
    counts[:, event] += _later_and_lower(order[event], ranks[event], order, ranks)
    return counts[0], counts[1]


def _ranks(values: Doubles) -> Ranks:
    return np.unique(values, return_inverse=True)[1]


def _order(time: Doubles, event: NDArray[np.bool_]) -> Ranks:
    """Rank the times, so that a sample that was censored outlasts an event at the same time."""
    return 2 * _ranks(time) + ~event


def _later_and_lower(
    order: Ranks, ranks: Ranks, other_order: Ranks, other_ranks: Ranks
) -> tuple[Doubles, Doubles]:
    """Count for each sample the later others that rank lower, and all the later others.

    The ranks below a bound fall into one block for each bit that is set in the bound, as in a
    Fenwick tree. So each bit takes one sort, and no pair is ever formed.
    """
    width = max(order.max(initial=0), other_order.max(initial=0)) + 1
    bounds, orders = np.concatenate([ranks, ranks + 1]), np.tile(order, 2)
    lower = np.zeros(len(bounds))
    for bit in range(int(bounds.max(initial=0)).bit_length()):
        keys, blocks = np.sort((other_ranks >> bit) * width + other_order), bounds >> bit
        first = keys.searchsorted((blocks - 1) * width + orders, "right")
        lower += (blocks & 1) * (keys.searchsorted(blocks * width) - first)
    later = len(other_order) - np.sort(other_order).searchsorted(order, "right")
    return lower.reshape(2, -1).mean(axis=0), later.astype(np.float64)
