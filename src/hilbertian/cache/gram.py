"""The n × n matrix of squared distances, written and read a strip of rows at a time."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from time import perf_counter

import h5py
import numpy as np
from numpy.typing import NDArray

from hilbertian.cache.hdf5 import opened
from hilbertian.engines.layout import HEIGHT

_CHUNK = HEIGHT  # a strip that filled half a chunk would have to read it back


def write_gram(
    file: h5py.File, strips: Iterable[tuple[int, NDArray[np.float64]]], ids: Sequence[str]
) -> None:
    """Fill `file` from strips of the lower triangle: rows a to b, with columns 0 to b."""
    started = perf_counter()
    n = len(ids)
    chunk = min(_CHUNK, n)
    matrix = file.create_dataset(
        "squared_distances", (n, n), np.float64, chunks=(chunk, chunk), fletcher32=True
    )
    for start, strip in strips:
        stop = start + len(strip)
        matrix[start:stop, :stop] = strip
        for left in range(0, start, chunk):
            right = min(left + chunk, start)
            matrix[left:right, start:stop] = strip[:, left:right].T
    # HDF5's strings cannot hold NUL.
    text = [name.replace("\0", "\\0").encode(errors="backslashreplace") for name in ids]
    file.create_dataset("sample_ids", data=text, dtype=h5py.string_dtype())
    file.attrs["seconds"] = perf_counter() - started


def record_schoenberg_test(file: h5py.File) -> None:
    from hilbertian.metrics.schoenberg import check_hilbertian

    test = check_hilbertian(file["squared_distances"].astype(np.float32)[()])
    file.attrs["is_hilbertian"] = test.is_hilbertian
    file.attrs["eigenvalue_ratio"] = test.min_eigenvalue / (test.max_eigenvalue or 1)


def gram_rows(path: Path) -> Iterator[tuple[int, NDArray[np.float64]]]:
    """(first row, strip of whole rows), in order."""
    with opened(path, "gram") as file:
        matrix = file["squared_distances"]
        for start in range(0, len(matrix), _CHUNK):
            yield start, matrix[start : start + _CHUNK]


def read_blocks(
    path: Path, row_sets: Sequence[NDArray[np.intp]], columns: NDArray[np.intp]
) -> tuple[list[NDArray[np.float32]], float]:
    """For each ascending set of rows, its block with `columns`, rounded as the solver takes it.

    Also the largest value in the first block, before rounding.
    """
    blocks = [np.empty((len(rows), len(columns)), np.float32) for rows in row_sets]
    largest = 0.0
    for start, strip in gram_rows(path):
        narrow = strip.take(columns, axis=1)
        for rows, block in zip(row_sets, blocks, strict=True):
            first, last = np.searchsorted(rows, [start, start + len(strip)])
            block[first:last] = part = narrow[rows[first:last] - start]
            if block is blocks[0]:
                largest = max(largest, float(part.max(initial=0)))
    return blocks, largest
