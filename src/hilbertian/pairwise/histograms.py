"""Any matrix of counts, to checked histograms of mass 1."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array, issparse

from hilbertian.engines.layout import row_chunks
from hilbertian.errors import InputError
from hilbertian.metrics.base import Metric


def as_histograms(X: Any, name: str = "X", metric: Metric | None = None) -> csr_array:
    """A copy of X with rows of mass 1: float64, sorted indices, no duplicates or stored zeros.

    X is samples × bins: an array, a SciPy sparse matrix or a DataFrame. Messages call it `name`.
    An all-zero row stays the zero measure, with a warning, unless `metric` needs mass 1.
    """
    counts = as_counts(X, name)
    check_empty_rows(counts, X, name, metric)
    return scale_to_unit_mass(counts)


def check_empty_rows(
    counts: csr_array, X: Any, name: str = "X", metric: Metric | None = None
) -> None:
    if len(empty := np.flatnonzero(np.diff(counts.indptr) == 0)):
        others = f" (like {len(empty) - 1} more)" if len(empty) > 1 else ""
        fault = f"In {name}, sample {_label(X, 'index', empty[0])}{others} is all zero"
        if metric and metric.traits.unit_mass:
            raise InputError(f"{fault}, but {metric.name} needs mass 1. Leave out empty samples.")
        warnings.warn(f"{fault}. It is taken as the zero measure.", stacklevel=3)


def as_counts(X: Any, name: str = "X") -> csr_array:
    """`as_sparse`, once every count is known to be finite and at least 0."""
    counts = as_sparse(X, name)
    valid = (counts.data > 0) & (counts.data < np.inf)
    if not valid.all():
        entry = valid.argmin()
        row = np.searchsorted(counts.indptr, entry, side="right") - 1
        value = counts.data[entry]
        fault = "NaN" if np.isnan(value) else "infinite" if value > 0 else f"negative ({value:g})"
        raise InputError(
            f"{'Negative values in data. ' if value < 0 else ''}"
            f"The count in {name} at sample {_label(X, 'index', row)}, "
            f"bin {_label(X, 'columns', counts.indices[entry])} is {fault}. "
            "Counts must be finite and at least 0."
        )
    return counts


def scale_to_unit_mass(counts: csr_array) -> csr_array:
    """Scale each row that is not empty, in place."""
    all_sizes = np.diff(counts.indptr)
    for rows, entries in row_chunks(counts):
        masses, filled = counts.data[entries], all_sizes[rows] > 0
        starts, sizes = counts.indptr[rows][filled] - entries.start, all_sizes[rows][filled]
        # Scaling by a power of two is exact, and keeps the total from overflowing.
        exponents = np.frexp(np.maximum.reduceat(masses, starts))[1]
        if (exponents > 960).any():
            np.ldexp(masses, np.repeat(np.minimum(960 - exponents, 0), sizes), out=masses)
        masses /= np.repeat(np.add.reduceat(masses, starts), sizes)
    counts.eliminate_zeros()
    return counts


def as_sparse(matrix: Any, name: str) -> csr_array:
    """A canonical float64 copy of any real matrix."""
    kinds = getattr(matrix, "dtypes", ()) if hasattr(matrix, "columns") else ()
    if any(hasattr(kind, "fill_value") for kind in kinds):
        matrix = _from_sparse_frame(matrix, name)
    if not issparse(matrix):
        matrix = _as_array(matrix, name)
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {matrix.dtype}.")
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(
            f"{name} must be a matrix with at least one row and one column, but its shape is "
            f"{matrix.shape}.{' For a single histogram, pass [x].' if matrix.ndim == 1 else ''}"
        )
    if not issparse(matrix):
        filled = matrix != 0
        columns = np.broadcast_to(np.arange(matrix.shape[1], dtype=np.int32), matrix.shape)
        starts = np.append(0, np.count_nonzero(filled, axis=1).cumsum())
        starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
        values = matrix[filled].astype(np.float64, copy=False)
        return csr_array((values, columns[filled], starts), shape=matrix.shape)
    # SciPy's own astype sums duplicates in the caller's matrix, and in its narrow type.
    entries = matrix.tocoo()
    copy = csr_array((entries.data.astype(np.float64), entries.coords), shape=matrix.shape)
    copy.eliminate_zeros()
    return copy


def _from_sparse_frame(frame: Any, name: str) -> csc_array:
    """A fill value of NaN stands for 0: it is what pandas gives the zeros of a sparse matrix."""
    from pandas import isna

    rows, values = [], []
    for _, column in frame.items():
        fill = column.dtype.fill_value if hasattr(column.dtype, "fill_value") else 1
        if column.dtype.kind in "biuf" and (isna(fill) or fill == 0):
            rows.append(column.array.sp_index.indices)
            values.append(column.array.sp_values)
        else:
            dense = _as_array(column, name)
            rows.append(np.flatnonzero(dense))
            values.append(dense[rows[-1]])
    starts = np.cumsum([0, *map(len, rows)])
    return csc_array((np.concatenate(values), np.concatenate(rows), starts), shape=frame.shape)


def check_array_like(X: Any, name: str) -> None:
    """Refuse a container that is neither an array nor a list, even as the first item of a list.

    NumPy would index it down to single numbers. A slice of an AnnData is again an AnnData, so that
    never ends.
    """
    while isinstance(X, list | tuple) and X:
        X = X[0]
    is_container = hasattr(X, "__getitem__") and hasattr(X, "__len__")
    is_known = isinstance(X, Sequence | dict) or issparse(X) or hasattr(type(X), "__array__")
    if is_container and not is_known:
        raise InputError(
            f"{name} cannot be read from the type {type(X).__name__}. Give an array, a sparse "
            "matrix or a DataFrame, with a row for each sample."
        )


def _as_array(matrix: Any, name: str) -> np.ndarray:
    check_array_like(matrix, name)
    try:
        if np.ma.isMaskedArray(matrix):
            return np.ma.filled(matrix.astype(np.float64), np.nan)
        array = np.asarray(matrix)
        if array.dtype.kind != "O":
            return array
        if hasattr(matrix, "isna"):
            array = np.where(matrix.isna(), np.nan, array)
        return array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must hold only numbers, in rows of equal length: {error}"
        ) from None


def _label(X: Any, axis: str, place: int | np.integer) -> str:
    """A row's or column's number from 0 and, in a DataFrame, its name."""
    if hasattr(X, "columns") and hasattr(X, axis):
        label = str(getattr(X, axis)[int(place)])
        if label != str(place):
            return f"{place} ({label!r})"
    return str(place)
