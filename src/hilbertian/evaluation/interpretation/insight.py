"""A close look at the winning method, for the report: a map, and near twins.

Each costs about as much as one Gram matrix at most, and far less than n² for large n.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from hilbertian.cache.gram import GramMatrix
from hilbertian.evaluation.interpretation.importance import at_most
from hilbertian.evaluation.results import TEST
from hilbertian.learning.method import MethodSpec
from hilbertian.learning.training import Indices, Training
from hilbertian.progress import counted

Between = Callable[[Indices, Indices], NDArray]

_LANDMARKS = 500
# A near twin is closer than this share of the median d² from a test sample to its nearest.
_TWIN_SHARE = 0.1
_TWIN_DIMENSIONS = 12
_BLOCK = 20_000  # samples whose distances are held at a time


def examine(
    winner: MethodSpec, gram: GramMatrix | None, samples: Training, folds: Indices, threads: int
) -> tuple[NDArray[np.float64], Indices]:
    """The coordinates and twins of `Insight`, on the split `folds`."""
    train, test = np.flatnonzero(folds != TEST), np.flatnonzero(folds == TEST)
    # With weights from the labels, the map would part the classes even where they are noise.
    distance = winner.distance.without_labels().fit(samples[train])
    measures = distance.measures(samples.views)

    def between(rows: Indices, columns: Indices) -> NDArray:
        if gram:
            return gram.blocks([rows], columns)[0][0]
        return distance.between(measures[rows], measures[columns], threads)

    coordinates = landmark_mds(between, len(folds), at_most(np.arange(len(folds)), _LANDMARKS))
    if winner.learner.solver == "exact":
        return coordinates[:, :2], near_twins(between(test, train), train)
    return coordinates[:, :2], twins_by_map(coordinates, between, train, test)


def landmark_mds(between: Between, samples: int, landmarks: Indices) -> NDArray[np.float64]:
    """Classical MDS of the landmarks, with every other sample placed by its d² to them."""
    among = between(landmarks, landmarks).astype(np.float64)
    means = among.mean(axis=0)
    values, vectors = eigh(-(among - means - means[:, None] + means.mean()) / 2)
    values, vectors = values[::-1][:_TWIN_DIMENSIONS], vectors[:, ::-1][:, :_TWIN_DIMENSIONS]
    real = values > 1e-6 * max(values[0], 0)
    axes = np.where(real, vectors / np.sqrt(np.where(real, values, 1)), 0)
    blocks = counted(_blocks(np.arange(samples), _BLOCK), "parts of the map")
    return np.vstack([(means @ axes - between(rows, landmarks) @ axes) / 2 for rows in blocks])


def near_twins(test_to_train: NDArray, train: Indices) -> Indices:
    nearest = test_to_train.min(axis=1)
    is_twin = nearest <= _TWIN_SHARE * np.median(nearest)
    return np.where(is_twin, train[test_to_train.argmin(axis=1)], -1)


def twins_by_map(
    coordinates: NDArray[np.float64], between: Between, train: Indices, test: Indices
) -> Indices:
    """Without a Gram matrix: a twin is also near on the map, so only that neighbour is checked."""
    from scipy.spatial import KDTree

    some = at_most(test, 200)
    nearest = [between(rows, some).min(axis=0) for rows in _blocks(train, _BLOCK)]
    typical = np.median(np.min(nearest, axis=0))
    # Within a factor of two of the nearest is enough to find a twin, and far quicker.
    candidates = train[KDTree(coordinates[train]).query(coordinates[test], eps=1)[1]]
    pairs = zip(_blocks(test, 256), _blocks(candidates, 256), strict=True)
    squared = np.concatenate([between(*pair).diagonal() for pair in pairs])
    return np.where(squared <= _TWIN_SHARE * typical, candidates, -1)


def _blocks(samples: Indices, size: int) -> list[Indices]:
    return np.split(samples, range(size, len(samples), size))
