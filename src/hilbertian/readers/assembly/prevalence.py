"""How many subjects have each bin or value. A subject is a group, or else a sample."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.engines.layout import with_values

FEWEST_SUBJECTS = 5
"""What fewer subjects have is not shared. It is the usual least cell of a published table."""


def subjects_per_bin(values: csr_array, groups: Any) -> NDArray[np.intp]:
    """Count the subjects that have a value in each bin, other than zero or a missing one."""
    filled = with_values(values, (values.data != 0) & ~np.isnan(values.data))
    if groups is not None:
        codes = np.unique_inverse(groups).inverse_indices
        filled = csr_array((np.ones(len(codes), bool), (codes, np.arange(len(codes))))) @ filled
    return np.bincount(filled.indices[filled.data], minlength=values.shape[1])


def rare_values(cells: Sequence[Any], groups: Sequence[str] | None) -> set[Any]:
    """Return the values of a column that fewer than `FEWEST_SUBJECTS` subjects have."""
    pairs = set(zip(cells, groups or range(len(cells)), strict=True))
    subjects = Counter(cell for cell, _ in pairs)
    return {cell for cell, count in subjects.items() if count < FEWEST_SUBJECTS}
