"""The n × n matrix of squared distances, written and read a strip of rows at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import h5py
import numpy as np
from numpy.typing import NDArray

from hilbertian.cache.hdf5 import opened
from hilbertian.engines.layout import HEIGHT

_CHUNK = HEIGHT  # a strip that filled half a chunk would have to read it back

Strips = Iterable[tuple[int, NDArray[np.float64]]]
"""The lower triangle of a matrix: each strip's first row a, and rows a to b, columns 0 to b."""


@dataclass(frozen=True)
class GramMatrix:
    """d² among all the samples of a data set, in memory or in a file."""

    source: Sequence[tuple[int, NDArray[np.float64]]] | Path  # in memory, the lower triangle alone
    # For a metric that no theorem vouches for: whether it passed Schoenberg's test, and the least
    # eigenvalue as a share of the largest
    schoenberg: tuple[bool, float] | None = None

    @classmethod
    def in_memory(cls, strips: Strips, samples: int, test: bool) -> Self:
        triangle = list(strips)
        if not test:
            return cls(triangle)
        everyone = np.arange(samples)
        (matrix,), _ = cls(triangle).blocks([everyone], everyone)
        return cls(triangle, _schoenberg_test(matrix))

    @classmethod
    def in_file(cls, path: Path) -> Self:
        with opened(path, "gram") as file:
            if "is_hilbertian" not in file.attrs:
                return cls(path)
            passed, ratio = file.attrs["is_hilbertian"], file.attrs["eigenvalue_ratio"]
            return cls(path, (bool(passed), float(ratio)))

    def blocks(
        self, row_sets: Sequence[NDArray[np.intp]], columns: NDArray[np.intp]
    ) -> tuple[list[NDArray[np.float32]], float]:
        """For each set of rows, return its block with `columns`, in the solver's float32.

        Rows and columns ascend. Also return the largest value in the first block, before rounding.
        """
        blocks = [np.empty((len(rows), len(columns)), np.float32) for rows in row_sets]
        largest = 0.0
        for start, strip in self._strips():
            ends = [start, start + len(strip)]
            left, right = np.searchsorted(columns, ends)
            for rows, block in zip(row_sets, blocks, strict=True):
                top, bottom = np.searchsorted(rows, ends)
                lower = strip[rows[top:bottom] - start].take(columns[:right], axis=1)
                upper = strip[columns[left:right] - start].take(rows[:top], axis=1).T
                block[top:bottom, :right], block[:top, left:right] = lower, upper
                if block is blocks[0]:
                    largest = float(max(lower.max(initial=largest), upper.max(initial=largest)))
        return blocks, largest

    def _strips(self) -> Iterator[tuple[int, NDArray[np.float64]]]:
        if not isinstance(self.source, Path):
            yield from self.source
            return
        with opened(self.source, "gram") as file:
            matrix = file["squared_distances"]
            for start in range(0, len(matrix), _CHUNK):
                yield start, matrix[start : start + _CHUNK, : start + _CHUNK]


def write_gram(file: h5py.File, strips: Strips, ids: Sequence[str], test: bool = False) -> None:
    """Fill `file` with the matrix, its samples' ids and, if asked, Schoenberg's test of it."""
    n = len(ids)
    chunk = min(_CHUNK, n)
    matrix = file.create_dataset(
        "squared_distances", (n, n), np.float64, chunks=(chunk, chunk), fletcher32=True
    )
    _fill(matrix, strips)
    # HDF5's strings cannot hold NUL.
    text = [name.replace("\0", "\\0").encode(errors="backslashreplace") for name in ids]
    file.create_dataset("sample_ids", data=text, dtype=h5py.string_dtype())
    if test:
        passed, ratio = _schoenberg_test(matrix.astype(np.float32)[()])
        file.attrs["is_hilbertian"], file.attrs["eigenvalue_ratio"] = passed, ratio


def _fill(matrix: h5py.Dataset, strips: Strips) -> None:
    for start, strip in strips:
        stop = start + len(strip)
        matrix[start:stop, :stop] = strip
        for left in range(0, start, _CHUNK):
            right = min(left + _CHUNK, start)
            matrix[left:right, start:stop] = strip[:, left:right].T


def _schoenberg_test(squared: NDArray[np.float32]) -> tuple[bool, float]:
    from hilbertian.metrics.schoenberg import check_hilbertian

    test = check_hilbertian(squared)
    return bool(test.is_hilbertian), float(test.min_eigenvalue / (test.max_eigenvalue or 1))
