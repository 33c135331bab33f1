"""Columns of metadata, as features for the baseline that knows nothing else."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray


def design_matrix(columns: Mapping[str, Sequence[str]], train: NDArray[np.intp]) -> NDArray:
    """Numbers, standardised on `train`, and an indicator for each category or missing value."""
    return np.hstack([_encoded(np.array(cells), train) for cells in columns.values()])


def _encoded(cells: NDArray[np.str_], train: NDArray[np.intp]) -> NDArray[np.float64]:
    missing = cells == ""
    try:
        numbers = np.where(missing, "0", cells).astype(np.float64)
    except ValueError:
        return (cells[:, None] == np.unique(cells[train])).astype(np.float64)
    known = numbers[train][~missing[train]]
    if len(known):
        numbers = (numbers - known.mean()) / (known.std() or 1)
    return np.column_stack([np.where(missing, 0, numbers), missing])
