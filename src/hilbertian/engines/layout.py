"""Sparse matrices, as the compiled engines read them."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

HEIGHT = 128  # the rows of a strip
_CHUNK = 2**22  # entries at a time, where a temporary array of them all would be large

Strip = NDArray[np.float64]

Engine = Callable[[int, int, int], Strip]
"""(start, stop, width) -> the rows start..stop of a matrix, in its first `width` columns."""


class Pairs(NamedTuple):
    """What an engine is made for: each row of P with each row of Q."""

    P: csr_array
    Q: csr_array  # P itself, if the matrix is symmetric: then only its lower triangle is read
    similarity: csr_array | None = None
    threads: int = 1

    def mapped(self, function: Callable[[csr_array], csr_array]) -> "Pairs":
        """The same pairs, of other measures."""
        P = function(self.P)
        return self._replace(P=P, Q=P if self.Q is self.P else function(self.Q))


class Lists(NamedTuple):
    """List i holds the entries starts[i]..starts[i + 1], in ascending order of index.

    Unsigned types spare the test for a negative index in every inner loop. They are also fixed:
    two jobs that compile one function for different types can mix up its entries in numba's cache.
    """

    starts: NDArray[np.uint64]
    indices: NDArray[np.uint32]
    values: NDArray[np.float64]


def by_row(matrix: csr_array) -> Lists:
    """The bins of each sample."""
    return Lists(matrix.indptr.astype(np.uint64), _unsigned(matrix.indices), matrix.data)


def by_column(matrix: csr_array) -> Lists:
    """The inverted index: the samples of each bin."""
    return by_row(matrix.T.tocsr())


def _unsigned(indices: NDArray) -> NDArray[np.uint32]:
    return indices.astype(np.int32, copy=False).view(np.uint32)


def aligned_zeros(*shape: int) -> NDArray[np.float64]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    room = np.zeros(math.prod(shape) + 7)
    return room[-room.ctypes.data % 64 // 8 :][: math.prod(shape)].reshape(shape)


def row_chunks(matrix: csr_array) -> Iterator[tuple[slice, slice]]:
    """Runs of rows with a few million entries each, and those entries."""
    starts, top = matrix.indptr, 0
    while top < matrix.shape[0]:
        end = min(int(starts[top]) + _CHUNK, int(starts[-1]))
        bottom = max(int(starts.searchsorted(end, "right")) - 1, top + 1)
        yield slice(top, bottom), slice(starts[top], starts[bottom])
        top = bottom


def bin_sizes(matrix: csr_array) -> NDArray[np.intp]:
    """How many rows fill each bin."""
    sizes = np.zeros(matrix.shape[1], np.intp)
    for _, entries in row_chunks(matrix):
        sizes += np.bincount(matrix.indices[entries], minlength=len(sizes))
    return sizes


def without_empty_bins(P: csr_array, Q: csr_array) -> tuple[csr_array, csr_array, NDArray[np.intp]]:
    """P and Q in the bins that either fills, and those bins. Q stays P if it was P."""
    both = [P] if Q is P else [P, Q]
    if P.shape[1] > sum(M.nnz for M in both):  # an array as long as the width may not even fit
        bins = np.unique(np.concatenate([M.indices for M in both]))
    else:
        bins = np.flatnonzero(sum(map(bin_sizes, both)))
    bins = bins if len(bins) else np.zeros(1, np.intp)  # the engines need one
    if len(bins) == P.shape[1]:
        return P, Q, bins

    def narrowed(matrix: csr_array) -> csr_array:
        indices = _places(matrix, bins)
        return csr_array((matrix.data, indices, matrix.indptr), (matrix.shape[0], len(bins)))

    narrow = narrowed(P)
    return narrow, narrow if Q is P else narrowed(Q), bins


def in_bins(matrix: csr_array, bins: NDArray[np.intp]) -> csr_array:
    """`matrix[:, bins]` for ascending bins, without SciPy's array as long as a row.

    It may share the values' memory.
    """
    places = _places(matrix, bins)
    if (kept := bins.take(places, mode="clip") == matrix.indices).all():
        return csr_array((matrix.data, places, matrix.indptr), (matrix.shape[0], len(bins)))
    starts = np.append(0, kept.cumsum())[matrix.indptr]
    return csr_array((matrix.data[kept], places[kept], starts), (matrix.shape[0], len(bins)))


def _places(matrix: csr_array, bins: NDArray[np.intp]) -> NDArray:
    """Where each entry's bin is among `bins`, or would be."""
    places, is_wide = np.empty_like(matrix.indices), matrix.shape[1] > matrix.nnz
    table = None if is_wide else np.searchsorted(bins, np.arange(matrix.shape[1]))
    for _, entries in row_chunks(matrix):
        indices = matrix.indices[entries]
        places[entries] = np.searchsorted(bins, indices) if table is None else table[indices]
    return places


def with_values(matrix: csr_array, values: NDArray[np.float64]) -> csr_array:
    """The same entries with other values."""
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def row_sums(matrix: csr_array) -> NDArray[np.float64]:
    """As `matrix.sum(axis=1)`, which would first make an array as long as a row."""
    sums, filled = np.zeros(matrix.shape[0]), np.diff(matrix.indptr) > 0
    sums[filled] = np.add.reduceat(matrix.data, matrix.indptr[:-1][filled])
    return sums
