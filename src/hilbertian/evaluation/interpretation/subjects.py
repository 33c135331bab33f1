"""Which column of the metadata looks like the subject, judged by the data and not by its name."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from hilbertian.evaluation.interpretation.exchange import Codes, codes_of
from hilbertian.model.novelty import directions
from hilbertian.readers.samples import Samples

# A mate is a sample with the same value. Its rank is the share of comparable strangers that are
# closer than it: about ½ in a column that means nothing, ⅓ for a family, and near 0 for a subject.
_FAR_CLOSER = 0.36
_STANDARD_ERRORS = 3.5

_LEAST_VALUES = 6
_LARGEST_SUBJECT = 50  # samples on average, where each value has one label
_VALUES, _MATES, _STRANGERS = 80, 3, 100  # how many are looked at, whatever the data's size


@dataclass(frozen=True)
class _Samples:
    counts: csr_array
    labels: Codes  # classes, or the quartiles of a number
    strata: Codes  # one label in one cohort
    groups: Codes


def find_subjects(dataset: Samples) -> str | None:
    """The annotation whose samples that share a value are far closer than the label explains.

    Samples that `groups` already keeps together count as one. Of several such columns, it is the
    one whose samples are closest.
    """
    n = len(dataset.ids)
    labels = codes_of(dataset.labels)
    if dataset.task == "regression":
        numbers = np.array(dataset.labels, float)
        labels = np.searchsorted(np.quantile(numbers, [0.25, 0.5, 0.75]), numbers)
    strata = labels + (labels.max() + 1) * codes_of(dataset.cohorts or [""] * n)
    groups = codes_of(dataset.groups) if dataset.groups else np.arange(n)
    samples = _Samples(dataset.counts, labels, strata, groups)
    used = {name for key, names in dataset.roles.items() for name in names if key != "where"}
    ranks = {
        name: _rank_of_mates(cells, samples)
        for name, cells in dataset.obs.items()
        if name not in used
    }
    found = {name: rank for name, rank in ranks.items() if rank is not None}
    return min(found, key=found.__getitem__, default=None)


def _rank_of_mates(cells: Sequence[str], samples: _Samples) -> float | None:
    """Their mean rank, if the column looks like a subject."""
    values = _ordered_codes(cells)
    if not _has_many_small_values(values, samples.labels):
        return None
    rows = _chosen_rows(values, samples.groups)
    values, strata, groups = values[rows], samples.strata[rows], samples.groups[rows]
    points = directions(samples.counts[rows])
    closeness = (points @ points.T).toarray()

    among_all, among_adjacent = defaultdict(list), defaultdict(list)
    for i in np.flatnonzero(values >= 0):
        apart = groups != groups[i]
        strangers = np.flatnonzero(apart & (values != values[i]))
        for mate in np.flatnonzero(apart & (values == values[i])):
            comparable = strangers[strata[strangers] == strata[mate]]
            closer = (1 + np.sign(closeness[i, comparable] - closeness[i, mate])) / 2
            # Infants of one age are alike, but no more so than those a week apart.
            steps = np.where(values[comparable] < 0, np.inf, abs(values[comparable] - values[i]))
            if len(comparable):
                among_all[values[i]].append(closer.mean())
                among_adjacent[values[i]].append(closer[steps.argsort(kind="stable")[:4]].mean())
    if not among_all:
        return None
    rank, adjacent = (
        np.mean([*map(np.mean, each.values())]) for each in (among_all, among_adjacent)
    )
    # A rank is uniform by chance, and a mean of one value's ranks varies no more than one does.
    significant = (0.5 - rank) * np.sqrt(12 * len(among_all)) >= _STANDARD_ERRORS
    is_subject = significant and max(rank, adjacent) <= _FAR_CLOSER
    return float(rank) if is_subject else None


def _has_many_small_values(values: Codes, labels: Codes) -> bool:
    """Cohorts and body sites are also close within, but they are few and large."""
    given = values >= 0
    count = values.max() + 1
    if count < _LEAST_VALUES:
        return False
    one_label_each = len(np.unique(values[given] + count * labels[given])) == count
    return given.sum() / count <= max(count, _LARGEST_SUBJECT if one_label_each else 0)


def _chosen_rows(values: Codes, groups: Codes) -> Codes:
    """A few samples, from different groups, of some values that repeat; and some of any value."""
    random = np.random.default_rng(0)
    rows = random.permutation(np.flatnonzero(values >= 0))
    rows = rows[np.sort(np.unique(values[rows] * len(values) + groups[rows], return_index=True)[1])]
    repeated = random.permutation(np.flatnonzero(np.bincount(values[rows]) > 1))[:_VALUES]
    mates = [rows[values[rows] == value][:_MATES] for value in repeated]
    return np.unique(np.concatenate([*mates, rows[:_STRANGERS]]))


def _ordered_codes(cells: Sequence[str]) -> Codes:
    """Each value's place in ascending order, as numbers if all are; −1 where it is missing."""
    distinct = sorted(set(cells) - {""})
    with suppress(ValueError):
        distinct = sorted(distinct, key=float)
    places = {value: place for place, value in enumerate(distinct)}
    return np.array([places.get(cell, -1) for cell in cells])
