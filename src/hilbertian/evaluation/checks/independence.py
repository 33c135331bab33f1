"""Keeping each test part independent of its training part: no shared subject, and no copy."""

import numpy as np

from hilbertian.errors import InputError
from hilbertian.evaluation.interpretation.exchange import Codes, codes_of
from hilbertian.evaluation.splits import first_copies
from hilbertian.readers.samples import MOST_COPIES, Samples

COPY, SHARED = "copy", "shared_subject"
"""The codes of the samples that are left out here."""

_REASONS = {
    COPY: "it is a copy of a sample that is held out from it",
    SHARED: "its subject, or a close relative, is held out from it",
}


def without_copies(dataset: Samples) -> Samples:
    """Leave out each sample that has a copy in a part that is held out from it."""
    if not (dataset.cohorts or dataset.is_test):
        return dataset
    copies = first_copies(dataset.identifying_values)
    cells = codes_of(copies * len(copies) + _sides(dataset))
    is_common = np.bincount(cells)[cells] > MOST_COPIES
    return _one_side_each(dataset, np.where(is_common, -1, copies), COPY)


def without_shared_subjects(dataset: Samples) -> Samples:
    """Leave out each sample whose group is also in a part that is held out from it."""
    apart = _one_side_each(dataset, codes_of(dataset.groups), SHARED)
    if 2 * len(apart.trainable) < len(dataset.trainable):
        raise InputError(
            f"Most of the samples have a subject or a close relative on both sides of the test "
            f"({dataset.grouped_by}), so it would show only that the model knows them again. Put "
            "each on one side or, if that is the test that you mean, set `group: none`."
        )
    return apart


def _sides(dataset: Samples) -> Codes:
    """The test part comes first, and cohorts in their order."""
    return codes_of(
        dataset.cohorts or np.logical_not(dataset.is_test or [False] * len(dataset.ids))
    )


def _one_side_each(dataset: Samples, keys: Codes, code: str) -> Samples:
    """Of the samples with one key, only those on its first side. −1 is no key."""
    sides, reason = _sides(dataset), _REASONS[code]
    first = np.full(keys.max() + 2, sides.max())
    np.minimum.at(first, keys, sides)
    later = np.flatnonzero((sides > first[keys]) & (keys >= 0))
    kept = dataset.without(dict.fromkeys(later.tolist(), reason), code)
    if not len(kept.trainable):
        raise InputError(f"No sample is left to train on: for each, {reason}. Check `test_path`.")
    return kept
