"""Harrell's C-index: the share of comparable pairs in which the higher risk had the earlier event.

A pair is comparable if one sample had its event while the other was still followed. Two events at
one time are not comparable, and equal risks count a half.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

Doubles = NDArray[np.float64]
Ranks = NDArray[np.intp]

_CHUNK = 2**14  # stored values at a time, which stay in the processor's cache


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


def gehan_scores(time: Doubles, event: NDArray[np.bool_]) -> tuple[Doubles, float]:
    """Return in how many more pairs each sample is the earlier than the later, and all pairs."""
    order = _order(time, event)
    outlasted_by = event * (len(order) - np.sort(order).searchsorted(order, "right"))
    outlasts = np.sort(order[event]).searchsorted(order)
    return 1.0 * (outlasted_by - outlasts), float(outlasted_by.sum())


def c_index_by_column(time: Doubles, event: NDArray[np.bool_], risks: csr_array) -> Doubles:
    """Return the C-index of each column, in a time that grows with the stored values alone.

    A pair with a zero is decided by the other value's sign, so those pairs need no sorting.
    """
    (scores, pairs), order = gehan_scores(time, event), _order(time, event)
    table = csc_array(risks, copy=True)
    table.eliminate_zeros()
    surplus = scores @ table.sign()  # of concordant over discordant pairs
    step = max(_CHUNK * table.shape[1] // max(table.nnz, 1), 1)
    for start in range(0, table.shape[1], step):
        part = table[:, start : start + step]
        surplus[start : start + step] += _surplus_among_stored(order, event, part)
        if (part.data < 0).any():  # a pair of opposite signs has been counted twice already
            surplus[start : start + step] -= 2 * _surplus_among_stored(order, event, part.sign())
    return 0.5 + surplus / (2 * pairs or np.nan)


def _surplus_among_stored(order: Ranks, event: NDArray[np.bool_], table: csc_array) -> Doubles:
    """Count the concordant less the discordant pairs among each column's stored values."""
    column = np.repeat(np.arange(table.shape[1]), np.diff(table.indptr))
    # Each column comes after the last in time and in rank, so no pair of two columns is concordant.
    order = column * (order.max() + 1) + order[table.indices]
    ranks, event = _ranks(column * float(table.nnz) + _ranks(table.data)), event[table.indices]
    concordant, later = _later_and_lower(order[event], ranks[event], order, ranks)
    pairs = later - (table.nnz - table.indptr[column[event] + 1])
    return np.bincount(column[event], 2 * concordant - pairs, table.shape[1]).astype(np.float64)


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
