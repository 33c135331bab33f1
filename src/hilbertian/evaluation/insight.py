"""A close look at the winning method, for the report: a map, the bins that matter, near twins.

Each costs about as much as one Gram matrix at most, and far less than n² for large n.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.sparse import csr_array, vstack

from hilbertian.cache.gram import read_blocks
from hilbertian.evaluation.results import TEST, Insight, class_numbers
from hilbertian.evaluation.winner import Winner
from hilbertian.learning.predictor import Member
from hilbertian.learning.training import Indices
from hilbertian.pairwise.histograms import as_histograms
from hilbertian.readers.dataset import Dataset

Between = Callable[[Indices, Indices], NDArray]

_LANDMARKS = 500
# A near twin is closer than this share of the median d² from a test sample to its nearest.
_TWIN_SHARE = 0.1
_TWIN_DIMENSIONS = 12
_BINS_PER_CLASS = 20
_MOST_EMPTIED = 6000


def examine(winner: Winner, dataset: Dataset, folds: Indices, threads: int) -> Insight:
    counts, is_test = dataset.counts, folds == TEST
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    candidate = winner.candidate
    backend, _ = candidate.backend(dataset, train, train[:0], threads)
    point = candidate.grid.at(winner.evaluations[0].chosen)
    machine = backend.fit(point.penalties[0], point.gammas(backend.sigma)[0])
    member = Member.of(candidate.distance, machine, backend.training.counts)
    del backend

    def between(rows: Indices, columns: Indices) -> NDArray:
        if candidate.gram:
            return read_blocks(candidate.gram, [rows], columns)[0][0]
        return candidate.distance.between(counts[rows], counts[columns], threads)

    landmarks = _spread(np.arange(len(folds)), _LANDMARKS)
    coordinates = landmark_mds(between(np.arange(len(folds)), landmarks), landmarks)
    if candidate.gram:
        twin = near_twins(between(test, train), train)
    else:
        twin = twins_by_map(coordinates, between, train, test)
    y = class_numbers(dataset)[1]
    return Insight(coordinates[:, :2], influence(member, counts, y, is_test, threads), twin)


def landmark_mds(to_landmarks: NDArray, landmarks: Indices) -> NDArray[np.float64]:
    """Classical MDS of the landmarks, with every other sample placed by its d² to them."""
    among = to_landmarks[landmarks].astype(np.float64)
    means = among.mean(axis=0)
    values, vectors = eigh(-(among - means - means[:, None] + means.mean()) / 2)
    values, vectors = values[::-1][:_TWIN_DIMENSIONS], vectors[:, ::-1][:, :_TWIN_DIMENSIONS]
    real = values > 1e-6 * max(values[0], 0)
    axes = np.where(real, vectors / np.sqrt(np.where(real, values, 1)), 0)
    return (means @ axes - to_landmarks @ axes) / 2


def near_twins(test_to_train: NDArray, train: Indices) -> Indices:
    nearest = test_to_train.min(axis=1)
    is_twin = nearest <= _TWIN_SHARE * np.median(nearest)
    return np.where(is_twin, train[test_to_train.argmin(axis=1)], -1)


def twins_by_map(
    coordinates: NDArray[np.float64], between: Between, train: Indices, test: Indices
) -> Indices:
    """Without a Gram matrix: a twin is also near on the map, so only that neighbour is checked."""
    from scipy.spatial import KDTree

    typical = np.median(between(_spread(test, 200), train).min(axis=1))
    # Within a factor of two of the nearest is enough to find a twin, and far quicker.
    candidates = train[KDTree(coordinates[train]).query(coordinates[test], eps=1)[1]]
    blocks = [slice(start, start + 256) for start in range(0, len(test), 256)]
    squared = np.concatenate([between(test[b], candidates[b]).diagonal() for b in blocks])
    return np.where(squared <= _TWIN_SHARE * typical, candidates, -1)


def influence(
    member: Member,
    counts: csr_array,
    y: Indices,
    is_test: NDArray[np.bool_],
    threads: int,
) -> NDArray[np.float64]:
    """Classes × bins: the mean fall of a class's decision, on its test samples, without the bin.

    The bins examined for a class are those that it fills most above the other classes, in the
    training part. The others have 0.
    """
    classes = y.max() + 1
    roots = as_histograms(counts).sqrt()
    # Each emptied sample meets every support vector, so n of them cost a Gram matrix or two.
    budget = min(len(y), _MOST_EMPTIED) if member.distance.structure is not None else _MOST_EMPTIED
    per_class = max(budget // (classes * _BINS_PER_CLASS), 3)

    originals, emptied, cells = [], [], []
    for c in range(classes):
        own, others = ~is_test & (y == c), ~is_test & (y != c)
        excess = (own / own.sum() - others / others.sum()) @ roots
        examined = np.argsort(-excess, kind="stable")[:_BINS_PER_CLASS]
        samples = _spread(np.flatnonzero(is_test & (y == c)), per_class)
        part = counts[samples]
        rows, places = part[:, examined].nonzero()
        keep = np.diff(part.indptr)[rows] > 1  # emptying its only bin leaves no histogram
        rows, bins = rows[keep], examined[places[keep]]
        copies = part[rows]
        copies.data[copies.indices == np.repeat(bins, np.diff(copies.indptr))] = 0
        originals.append(samples[rows])
        emptied.append(copies)
        cells.append((np.full(len(rows), c), bins, np.full(len(rows), 1 / max(len(samples), 1))))

    result = np.zeros((classes, counts.shape[1]))
    distinct, place = np.unique(np.concatenate(originals), return_inverse=True)
    if len(distinct):
        decisions = member.decide(vstack([counts[distinct], *emptied], format="csr"), threads)
        fall = decisions[place] - decisions[len(distinct) :]
        owner, bins, share = (np.concatenate(column) for column in zip(*cells, strict=True))
        np.add.at(result, (owner, bins), share * fall[np.arange(len(fall)), owner])
    return result


def _spread(samples: Indices, most: int) -> Indices:
    """At most `most` of `samples`, ascending: the same ones in every run."""
    if len(samples) <= most:
        return samples
    return np.sort(np.random.default_rng(0).choice(samples, most, replace=False))
