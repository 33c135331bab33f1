"""The compiled loops of the mismatch kernel.

They take one sample at a time, so that its value for every k-mer stays in the processor's cache.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hilbertian.engines.layout import Lists, Strip
from hilbertian.hardware import KEEP_COMPILED

_options: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_compiled = njit(cache=KEEP_COMPILED, nogil=True, **_options)


class Similarity(NamedTuple):
    """Two k-mers are as similar as `rho` to the power of their mismatches."""

    letters: int
    k: int
    rho: float
    other_strand: NDArray[np.intp]  # each k-mer's reverse complement; empty for protein


@_compiled
def scale_to_unit_length(rows: Lists, similarity: Similarity, start: int, stop: int) -> None:
    """Divide each of these rows, in place, by the root of its kernel with itself."""
    smoothed = np.empty(similarity.letters**similarity.k)
    for row in range(start, stop):
        _smooth(rows, row, similarity, smoothed)
        length = np.sqrt(_dot(rows, row, smoothed))
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            rows.values[entry] /= length


@_compiled
def distances(
    P: Lists, Q: Lists, similarity: Similarity, start: int, stop: int, width: int
) -> Strip:
    """Return d² from these rows of P to the first `width` of Q, which must have length 1."""
    smoothed, strip = np.empty(similarity.letters**similarity.k), np.empty((stop - start, width))
    for row in range(start, stop):
        _smooth(P, row, similarity, smoothed)
        length = np.sqrt(_dot(P, row, smoothed)) or 1.0
        for column in range(width):
            strip[row - start, column] = max(2 - 2 * _dot(Q, column, smoothed) / length, 0.0)
    return strip


@_compiled
def _dot(rows: Lists, row: int, dense: NDArray[np.float64]) -> float:
    total = 0.0
    for entry in range(rows.starts[row], rows.starts[row + 1]):
        total += rows.values[entry] * dense[rows.indices[entry]]
    return total


@_compiled
def _smooth(rows: Lists, row: int, similarity: Similarity, smoothed: NDArray[np.float64]) -> None:
    """Fill `smoothed` with the similarity times one row, a position at a time from the last.

    A position mixes only k-mers that agree in all the letters before it. They lie in one block,
    and most of the small blocks of a short sequence are empty.
    """
    letters, k, rho, other_strand = similarity
    smoothed.fill(0)
    is_filled = np.zeros(len(smoothed) // letters, np.bool_)
    for entry in range(rows.starts[row], rows.starts[row + 1]):
        kmer = np.intp(rows.indices[entry])
        smoothed[kmer] += rows.values[entry]
        is_filled[kmer // letters] = True
        if len(other_strand):
            smoothed[other_strand[kmer]] += rows.values[entry]
            is_filled[other_strand[kmer] // letters] = True
    blocks = np.flatnonzero(is_filled)
    for position in range(k):
        stride = letters**position
        for block in blocks:
            _mix(smoothed, block * letters * stride, stride, letters, rho)
        blocks = _enclosing(blocks, letters)


@njit(forceinline=True, **_options)
def _mix(values: NDArray[np.float64], first: int, stride: int, letters: int, rho: float) -> None:
    """Give each value of a block ρ times those that differ from it in this one letter."""
    start, step = np.uint64(first), np.uint64(stride)  # unsigned, so that the loops vectorise
    if letters == 4:  # several times as quick without the inner loops
        second, third, fourth = start + step, start + step + step, start + step + step + step
        for j in range(step):
            a, c = values[start + j], values[second + j]
            g, t = values[third + j], values[fourth + j]
            shared = rho * (a + c + g + t)
            values[start + j] = shared + (1 - rho) * a
            values[second + j] = shared + (1 - rho) * c
            values[third + j] = shared + (1 - rho) * g
            values[fourth + j] = shared + (1 - rho) * t
        return
    for j in range(start, start + step):
        shared = 0.0
        for letter in range(np.uint64(letters)):
            shared += rho * values[j + letter * step]
        for letter in range(np.uint64(letters)):
            values[j + letter * step] = shared + (1 - rho) * values[j + letter * step]


@_compiled
def _enclosing(blocks: NDArray[np.intp], letters: int) -> NDArray[np.intp]:
    """Return the blocks of the next position that hold these ascending blocks, each once."""
    larger, count = np.empty_like(blocks), 0
    for block in blocks:
        if count == 0 or block >= (larger[count - 1] + 1) * letters:
            larger[count] = block // letters
            count += 1
    return larger[:count]
