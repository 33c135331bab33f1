"""Telling apart the objects that may stand for a file, without importing their libraries."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import issparse

from hilbertian.errors import InputError
from hilbertian.readers.points.sets import are_sets
from hilbertian.readers.source import Source


def is_frame(data: Any) -> bool:
    return _is_instance(data, "pandas", "DataFrame")


def is_anndata(data: Any) -> bool:
    return _is_instance(data, "anndata", "AnnData")


def is_matrix(data: Any) -> bool:
    is_array = issparse(data) or isinstance(data, np.ndarray | list | tuple)
    return is_array and not are_sets(data)


def are_named_sets(data: Any) -> bool:
    return isinstance(data, Mapping) and are_sets(list(data.values()))


def has_default_index(frame: Any) -> bool:
    """Whether its rows have only the numbers that pandas gives them."""
    index = frame.index
    is_numbered = index.names == [None] and index.dtype.kind in "iu"
    return is_numbered and np.array_equal(index, np.arange(len(index)))


def row_ids(source: Source, count: int) -> list[str]:
    """Name samples that have only their order: as the metadata's rows, or else by number."""
    assert source.in_memory is not None
    if (ids := source.in_memory.ids) is None:
        return [str(row) for row in range(count)]
    if len(ids) != count:
        raise InputError(
            f"{source.path} has {count} samples, and the metadata has {len(ids)} rows. The samples "
            "have no ids, so the metadata needs a row for each, in the same order."
        )
    return list(ids)


def unsuited(source: Source, wanted: str) -> InputError:
    """Return the error for an object that is not what the source's format reads."""
    assert source.in_memory is not None
    return InputError(
        f"{source.path} is of the type {type(source.in_memory.data).__name__}, but the format "
        f"{source.format} takes {wanted}. Give that, or another `format`."
    )


def _is_instance(data: Any, module: str, name: str) -> bool:
    """If the library has not been imported, then nothing can be of its type."""
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))
