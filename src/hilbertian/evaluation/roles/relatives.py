"""Samples that belong together though nothing says so: the data alone show it."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from hilbertian.evaluation.interpretation.exchange import Codes, codes_of
from hilbertian.evaluation.results import task_of
from hilbertian.evaluation.roles.subjects import LEAST_VALUES, can_divide, cosines, points_of
from hilbertian.learning.ridge import centre
from hilbertian.model.novelty import directions
from hilbertian.readers.samples import Samples

_MOST_SAMPLES, _MOST_SEQUENCES, _LARGEST_CLUMP = 3000, 50_000, 100
_GAP, _GAP_OF_A_PAIR = 1.1, 1.3  # the next neighbour's distance, over the last mate's
_SAME, _TWIN = 1e-6, 0.1  # a distance; a share of the usual one to the nearest neighbour


def alike(dataset: Samples) -> Codes | None:
    """Repeats of one subject or, among documents and photos, near copies."""
    n = len(dataset.ids)
    if not 2 * LEAST_VALUES <= n <= _MOST_SAMPLES or dataset.values.nnz < 15 * n:
        return None
    products = cosines(points_of(dataset, np.arange(n)))
    centred = centre(products)  # without what all samples have in common
    found = list(_clumps(_angles(centred)))
    # Two samples of taxa may be as close by nature, but hardly two texts or photos.
    if dataset.plan.declared_kind.twins_are_copies:
        found += _near_twins(_angles(products))
    return next((each for each in found if can_divide(dataset, each)), None)


def _angles(products: np.ndarray) -> np.ndarray:
    """1 − cosine, which is 0 on the diagonal alone."""
    lengths = np.sqrt(products.diagonal().clip(1e-12))
    distances = (1 - products / lengths / lengths[:, None]).clip(_SAME / 10)
    np.fill_diagonal(distances, 0)
    return distances


def _near_twins(distances: np.ndarray) -> Iterator[Codes]:
    is_twin = distances <= _TWIN * np.median(np.partition(distances, 1, axis=1)[:, 1])
    if (distances[is_twin] > _SAME).any():
        yield connected_components(is_twin, directed=False)[1]


def _clumps(distances: np.ndarray) -> Iterator[Codes]:
    """Sets whose members all have each other, and no one else, as their nearest neighbours.

    Chance makes a few such sets. Where they hold a third of the samples, they are repeats, and
    so are any other samples that are as close.
    """
    n = len(distances)
    order = distances.argsort(axis=1)[:, : min(n // LEAST_VALUES, _LARGEST_CLUMP) + 1]
    near = np.take_along_axis(distances, order, axis=1)[:, 1:]
    if np.median(near[:, 0]) < _SAME:  # copies, which stay together anyway
        return
    gaps = near[:, 1:] / near[:, :-1]
    gaps[:, 0] *= _GAP / _GAP_OF_A_PAIR
    sizes = np.where(gaps.max(axis=1) >= _GAP, gaps.argmax(axis=1) + 2, 1)
    sets = [frozenset(row[:size].tolist()) for row, size in zip(order, sizes, strict=True)]
    found = np.array(
        [min(own) if all(sets[i] == own for i in own) else row for row, own in enumerate(sets)]
    )
    members = np.bincount(found)
    if members[members > 1].sum() >= n / 3 and np.sum(members > 1) >= LEAST_VALUES:
        are_mates = found == found[:, None]
        usual = np.quantile(distances[are_mates & (distances > 0)], 0.9)
        yield connected_components(are_mates | (distances <= usual), directed=False)[1]
        yield found


def related_sequences(dataset: Samples) -> Codes | None:
    """Those that share far more long k-mers than two of one class usually do, and their chains."""
    view, n = dataset.others.get("/12-mers") or dataset.others.get("/3-mers"), len(dataset.ids)
    if view is None or n > _MOST_SEQUENCES:
        return None
    points, classes = directions(view.counts), task_of(dataset).strata()
    order = np.lexsort((np.random.default_rng(0).random(n), classes))
    products = (points[order] * points[np.roll(order, 1)]).sum(axis=1)
    usual = np.array([np.median(products[classes[order] == c]) for c in range(classes.max() + 1)])
    least = (usual + np.maximum(usual, 0.15) * (1 - usual))[classes]
    # A k-mer that most sequences have would join every pair, and tells nothing of any.
    kmers, columns, uses = np.unique(points.indices, return_inverse=True, return_counts=True)
    narrow = csr_array(
        (points.data * (uses <= 2000)[columns], columns, points.indptr), (n, len(kmers))
    )
    narrow.eliminate_zeros()
    across, links = narrow.T.tocsr(), []
    for start in range(0, n, 500):
        block = (narrow[start : start + 500] @ across).tocoo()
        rows = block.row + start
        is_close = block.data >= np.maximum(least[rows], least[block.col])
        links.append((block.data[is_close], rows[is_close], block.col[is_close]))
    shared, rows, columns = map(np.concatenate, zip(*links, strict=True))
    for share in (0, 0.3, 0.5, 0.7, 0.9):  # closer ties only, while chains take over a class
        kept = shared >= share
        graph = coo_array((shared[kept], (rows[kept], columns[kept])), (n, n))
        found = connected_components(graph, directed=False)[1]
        largest = np.bincount(codes_of(found * len(usual) + classes))[
            codes_of(found * len(usual) + classes)
        ]
        if (2 * largest <= np.bincount(classes)[classes] + 1).all() and can_divide(dataset, found):
            return found if found.max() + 1 < n else None
    return None
