"""One file's cells, added up by sample and type. Their matrix is read in blocks."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from hilbertian.engines.layout import with_values
from hilbertian.readers.names import folded
from hilbertian.readers.points.channels import Channels
from hilbertian.readers.points.sets import MOST_MARKERS
from hilbertian.readers.tables.cells import is_missing

UNTYPED = "(no type)"
LIBRARY_SIZE = 10_000  # raw counts are scaled to this total, as is usual for single cells

_BLOCK = 2**22  # values of a matrix at a time


@dataclass(frozen=True)
class CellTypes:
    """Each row is the cells of one type in one sample."""

    samples: list[str]
    names: list[str]  # of the types
    cells: NDArray[np.intp]  # how many there are
    channels: Channels
    means: NDArray[np.float64]  # rows × channels; NaN where no cell has a value
    are_counts: bool  # whether the values were raw counts of genes, and so have been scaled


def by_type(
    ids: list[str], types: list[str], channels: Channels, X: Any, is_averaged: NDArray[np.bool_]
) -> CellTypes:
    """Count all cells, and average the marked ones. `X` may still be in an AnnData file."""
    spelt = usual_spellings(types) | dict.fromkeys(filter(is_missing, set(types)), UNTYPED)
    pairs = zip(ids, map(spelt.__getitem__, types), strict=True)
    row_of: dict[tuple[str, str], int] = {}
    rows = np.array([row_of.setdefault(pair, len(row_of)) for pair in pairs], np.intp)
    shape = len(row_of), len(channels.names)
    members = csc_array((1.0 * is_averaged, rows, np.arange(len(rows) + 1)), (shape[0], len(rows)))
    sizes = np.bincount(rows, minlength=shape[0])

    means, known = np.zeros(shape), np.empty(shape, np.int32)
    known[:] = np.bincount(rows[is_averaged], minlength=shape[0])[:, None]
    is_whole = np.ones(shape[1], bool)
    for cells, columns, block in _blocks(X) if channels.names else ():
        values, block_members = csr_array(block, dtype=float), csr_array(members[:, cells])
        is_known = np.isfinite(values.data)
        numbers = np.where(is_known, values.data, 0)
        is_whole[columns][values.indices[numbers != np.abs(np.rint(numbers))]] = False
        sums = (block_members @ with_values(values, numbers)).tocoo()
        means[:, columns][sums.coords] += sums.data
        if not is_known.all():
            gaps = (block_members @ with_values(values, 1.0 * ~is_known)).tocoo()
            known[:, columns][gaps.coords] -= gaps.data.astype(np.int32)

    genes = channels.measured
    are_counts = len(genes) > MOST_MARKERS and bool(is_whole[genes].all())
    for row, counts in zip(means, known, strict=True):
        row /= np.where(counts > 0, counts, np.nan)
        if are_counts:
            row[:] = np.log1p(LIBRARY_SIZE * row.clip(0) / (np.nansum(row[genes]) or np.nan))
    samples, names = [sample for sample, _ in row_of], [name for _, name in row_of]
    return CellTypes(samples, names, sizes, channels, means, are_counts)


def usual_spellings(types: Iterable[str]) -> dict[str, str]:
    """Return the commonest of each type's spellings, which differ only in case or spacing."""
    usual: dict[str, str] = {}
    return {name: usual.setdefault(folded(name), name) for name, _ in Counter(types).most_common()}


def genes_per_cell(X: Any) -> NDArray[np.float64]:
    """Count each cell's values other than 0, which show its depth under any usual normalisation."""
    counts = np.zeros(X.shape[0])
    for cells, _, block in _blocks(X):
        counts[cells] += (block != 0).sum(axis=1)
    return counts


def _blocks(X: Any) -> Iterator[tuple[slice, slice, Any]]:
    """Yield rows, columns and their values. A sparse matrix is cut along its stored axis."""
    if hasattr(X, "group"):  # it is in a file, and anndata's own slicing fails with recent SciPy
        data, indices, starts = X.group["data"], X.group["indices"], X.group["indptr"][:]
    elif hasattr(X, "indptr"):
        data, indices, starts = X.data, X.indices, X.indptr
    else:
        step = max(_BLOCK // X.shape[1], 1)
        for first in range(0, X.shape[0], step):
            yield slice(first, first + step), slice(None), X[first : first + step]
        return
    is_by_gene = X.format == "csc"
    cuts = starts.searchsorted(range(_BLOCK, starts[-1], _BLOCK))
    for first, last in pairwise(sorted({0, *cuts.tolist(), len(starts) - 1})):
        stored, lines = slice(starts[first], starts[last]), slice(first, last)
        parts = data[stored], indices[stored], starts[first : last + 1] - starts[first]
        block = csr_array(parts, shape=(last - first, X.shape[0 if is_by_gene else 1]))
        block.check_format()
        yield (slice(None), lines, block.T) if is_by_gene else (lines, slice(None), block)
