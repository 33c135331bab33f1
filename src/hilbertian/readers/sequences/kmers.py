"""Counting k-mers. A k-mer's column spells it in the base of the alphabet's size.

Both strands of DNA count as one, under the lesser of their two numbers.
"""

from functools import cache
from itertools import product

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.hardware import KEEP_COMPILED
from hilbertian.metrics.mismatch import reverse_complements

DNA, PROTEIN = "ACGT", "ACDEFGHIKLMNPQRSTVWY"
OTHER = 255
_CHUNK = 2**16  # letters at a time, whose columns stay in the processor's cache


def spelt(text: str, letters: str) -> NDArray[np.uint8]:
    """Each letter's number, or `OTHER`."""
    return np.frombuffer(text.encode("ascii", "replace").translate(_numbers(letters)), np.uint8)


@cache
def _numbers(letters: str) -> bytes:
    known = {letter: number for number, letter in enumerate(letters)}
    known |= {"U": 3} if letters == DNA else {}
    return bytes(known.get(chr(code).upper(), OTHER) for code in range(256))


@njit(
    "int32[::1](Array(uint8, 1, 'C', readonly=True), int64, int64)", cache=KEEP_COMPILED, nogil=True
)
def kmer_columns(text: NDArray[np.uint8], base: int, k: int) -> NDArray[np.int32]:
    """That of the k-mer which ends at each place, or base^k where none does."""
    none = base**k
    columns, top = np.empty(len(text), np.int32), 2 * (k - 1)
    forward = backward = run = 0
    for place in range(len(text)):
        letter = int(text[place])
        run = 0 if letter == OTHER else run + 1
        if base == 4:
            forward = (forward << 2 | letter & 3) & (none - 1)
            backward = backward >> 2 | (3 - (letter & 3)) << top
            columns[place] = min(forward, backward) if run >= k else none
        else:
            forward = (forward * base + letter % base) % none
            columns[place] = forward if run >= k else none
    return columns


def total_counts(text: NDArray[np.uint8], base: int, k: int, start: int = 0) -> NDArray[np.intp]:
    """Of the k-mers that end at `start` or later."""
    totals = np.zeros(base**k + 1, np.intp)
    for first in range(start, len(text), _CHUNK):
        lead = min(first, k - 1)
        _add(kmer_columns(text[first - lead : first + _CHUNK], base, k)[lead:], totals)
    return totals[:-1]


@njit("void(int32[::1], intp[::1])", cache=KEEP_COMPILED, nogil=True)
def _add(columns: NDArray[np.int32], totals: NDArray[np.intp]) -> None:
    for column in columns:
        totals[np.uint32(column)] += 1


def counts_by_sequence(
    text: NDArray[np.uint8], lengths: NDArray[np.intp], base: int, k: int
) -> csr_array:
    """In `text`, one `OTHER` follows each of them."""
    ends = np.append(0, np.cumsum(lengths + 1))
    if len(text) > len(lengths) * base**k / 4:  # then a table is quicker than sorting
        return csr_array(
            np.array([total_counts(part, base, k) for part in np.split(text, ends[1:-1])], float)
        )
    columns = kmer_columns(text, base, k)
    kept = columns < base**k
    starts = np.append(0, kept.cumsum())[ends].astype(np.int32)
    counts = csr_array((np.ones(starts[-1]), columns[kept], starts), (len(lengths), base**k))
    counts.sum_duplicates()
    return counts.copy()  # without the room that the duplicates took


@cache
def named_kmers(letters: str, k: int) -> tuple[NDArray[np.intp], list[str]]:
    """The columns that can be filled, and their k-mers."""
    columns = np.arange(len(letters) ** k)
    if letters == DNA:
        columns = columns[columns <= reverse_complements(columns, k)]
    names = ["".join(word) for word in product(letters, repeat=k)]
    return columns, [names[column] for column in columns]
