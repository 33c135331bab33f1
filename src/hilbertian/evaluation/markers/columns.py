"""Ranks and summaries of each column of a sparse table, which never make the whole of it dense."""

import numpy as np
from scipy.sparse import csc_array, csr_array

from hilbertian.engines.layout import with_values
from hilbertian.evaluation.interpretation.exchange import Floats


def column_ranks(values: csr_array) -> csr_array:
    """Return each value's mid-rank in its column, on a scale of 0 to 1, less the rank of zero.

    Zeros so stay zeros. A missing value takes the middle rank, which speaks for no label.
    """
    table, (samples, width) = csc_array(values), values.shape
    columns = np.repeat(np.arange(width), np.diff(table.indptr))
    data = table.data
    known = samples - np.bincount(columns[np.isnan(data)], minlength=width)
    negatives = np.bincount(columns[data < 0], minlength=width)
    zeros = known - negatives - np.bincount(columns[data > 0], minlength=width)

    filled = np.flatnonzero((data < 0) | (data > 0))
    filled = filled[np.lexsort((data[filled], columns[filled]))]
    column, value = columns[filled], data[filled]
    starts = np.flatnonzero((np.diff(column, prepend=-1) != 0) | (np.diff(value, prepend=0) != 0))
    ties = np.diff(starts, append=len(filled))
    below = np.repeat(starts + ties / 2, ties) - column.searchsorted(np.arange(width))[column]

    of_zero = negatives + zeros / 2
    ranks = np.where(np.isnan(data), (known / 2 - of_zero)[columns], 0.0)
    ranks[filled] = below + zeros[column] * (value > 0) - of_zero[column]
    ranks /= known.clip(1)[columns]
    return csr_array(csc_array((ranks, table.indices, table.indptr), table.shape))


def prevalences_and_medians(values: csr_array) -> tuple[Floats, Floats]:
    """Return each column's share of values that are not zero, and its median, among the known."""
    known = values.shape[0] - with_values(values, 1.0 * np.isnan(values.data)).sum(axis=0)
    filled = with_values(values, 1.0 * (abs(values.data) > 0)).sum(axis=0)
    prevalences = np.divide(filled, known, out=np.full(len(known), np.nan), where=known > 0)
    medians = np.where(known > 0, 0.0, np.nan)
    if len(common := np.flatnonzero(prevalences >= 0.5)):
        ordered = np.sort(values[:, common].toarray(), axis=0)  # the missing come last
        count, place = known[common].astype(np.intp), np.arange(len(common))
        medians[common] = (ordered[(count - 1) // 2, place] + ordered[count // 2, place]) / 2
    return prevalences, medians
