"""Outlying points: which to keep of a large set, and the centres that a codebook needs for them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.encoders.depth import seeded
from hilbertian.pairwise.strips import one_blas_thread

MOST_POINTS = 10_000
"""The size of the random draw that stands for the dense part of a larger set."""

OUTLYING_SHARE = 0.01
"""A large set keeps this share of its points, the most outlying, whether or not they are drawn.

It is a share and not a count, so that a set that is cut to a common size is like one that always
had that size. Any commoner population has a hundred points in the draw.
"""

RARE_CENTRES = 32

# A set's dense part is outlined by k-means. A centre with fewer points may itself be outlying.
_OUTLINE_POINTS, _OUTLINE_CENTRES, _FEWEST_MEMBERS = 2000, 64, 5
# Rare centres are chosen among so many candidates, for so many points, in a matrix of 40 MB.
_CANDIDATES, _POOL, _MOST_OF_ONE_SET = 1000, 10_000, 100
_BLOCK = 4096  # points whose distances are held at once


@dataclass(frozen=True, eq=False)
class Selection:
    """Each point that is kept of a large set is in its draw, is outlying, or both."""

    is_drawn: NDArray[np.bool_]
    is_outlying: NDArray[np.bool_]
    total: int  # the number of points in the whole set

    @property
    def weights(self) -> NDArray[np.float64]:
        """An outlying point stands for itself, and the drawn ones share the rest alike."""
        outlying = int(self.is_outlying.sum())
        dense = max(len(self.is_outlying) - outlying, 1)
        return np.where(self.is_outlying, 1.0, (self.total - outlying) / dense)

    def __getitem__(self, rows: NDArray) -> "Selection":
        """Select some rows. The total loses the points for which the others stood."""
        total = round(self.weights[rows].sum())
        return Selection(self.is_drawn[rows], self.is_outlying[rows], total)


def drawn_rows(points: NDArray | csr_array, most: int = MOST_POINTS) -> NDArray[np.intp]:
    """Draw rows with a seed from the points, so that the same set always gets the same answer."""
    if (count := points.shape[0]) <= most:
        return np.arange(count)
    some = points[:: count // 100 + 1].astype(np.float32)
    random = seeded(some.toarray() if isinstance(some, csr_array) else some)
    return np.sort(random.choice(count, most, replace=False))


def at_most(points: NDArray, most: int) -> NDArray:
    """Return the points if they are so few, and otherwise a seeded draw of them."""
    return points if len(points) <= most else points[drawn_rows(points, most)]


def select(
    points: NDArray, drawn: NDArray[np.intp] | None = None, scaled: NDArray | None = None
) -> tuple[NDArray, Selection | None]:
    """Keep a small set whole, and of a large one a draw and the outlying points, in order.

    `drawn` has the rows of a draw that is made already. `scaled` has the same points on the scale
    on which their distances count, if that is another.
    """
    if len(points) <= MOST_POINTS:
        return points, None
    is_drawn, is_outlying = np.zeros((2, len(points)), bool)
    is_drawn[drawn_rows(points) if drawn is None else drawn] = True
    distances = _distances_from_outline(points if scaled is None else scaled)
    count = round(OUTLYING_SHARE * len(points))
    is_outlying[np.argpartition(distances, -count)[-count:]] = True
    is_kept = is_drawn | is_outlying
    return points[is_kept], Selection(is_drawn[is_kept], is_outlying[is_kept], len(points))


def _distances_from_outline(points: NDArray) -> NDArray:
    """Return each point's d² from the dense part of its set. A missing value counts as the mean."""
    z = points.astype(np.float32)
    is_missing = ~np.isfinite(z)
    z[is_missing] = 0
    z -= z.sum(axis=0, dtype=float) / (len(z) - is_missing.sum(axis=0)).clip(1)
    z[is_missing] = 0
    spreads = np.sqrt(np.einsum("ij,ij->j", z, z, dtype=float) / len(z))
    z /= np.where(spreads > 0, spreads, 1)
    with one_blas_thread():
        outline = k_means(at_most(z, _OUTLINE_POINTS), _OUTLINE_CENTRES, _FEWEST_MEMBERS)
        return least_squared_distances(z, outline)


def rare_centres(outliers: Sequence[NDArray], centres: NDArray) -> NDArray:
    """Return further centres for the sets' outlying points, which `centres` describe badly.

    They are chosen greedily, as in the first phase of k-medoids. A candidate is credited only with
    the points of other sets that it brings nearer, so one sample's debris gets no centre.
    """
    quota = min(max(_POOL // len(outliers), 1), _MOST_OF_ONE_SET)
    furthest = [own[np.argsort(-least_squared_distances(own, centres))[:quota]] for own in outliers]
    pool = np.concatenate(furthest)
    owners = np.repeat(np.arange(len(furthest)), [len(own) for own in furthest])
    gaps = np.sqrt(least_squared_distances(pool, centres))
    candidates = np.random.default_rng(0).permutation(len(pool))[:_CANDIDATES]
    distances = np.sqrt(squared_distances(pool[candidates], pool))
    distances[owners[candidates, None] == owners] = np.inf
    members, work = np.full(len(pool), -1), np.empty_like(distances)
    for number in range(min(RARE_CENTRES, len(candidates))):
        best = np.minimum(distances, gaps, out=work).sum(axis=1).argmin()
        is_nearer = distances[best] < gaps
        members[is_nearer], gaps[is_nearer] = number, distances[best, is_nearer]
    groups = (pool[members == number] for number in range(RARE_CENTRES))
    found = [group.mean(axis=0) for group in groups if len(group) > 1]
    return np.array(found, np.float32).reshape(-1, centres.shape[1])


def nearest_centres(points: NDArray, centres: NDArray) -> NDArray[np.intp]:
    """Return the number of each point's nearest centre."""
    return np.concatenate([squared_distances(b, centres).argmin(axis=1) for b in _blocks(points)])


def least_squared_distances(points: NDArray, centres: NDArray) -> NDArray:
    """Return each point's d² from its nearest centre."""
    doubled, norms = -2 * centres, (centres**2).sum(axis=1)[:, None]
    least = np.concatenate([(doubled @ block.T + norms).min(axis=0) for block in _blocks(points)])
    return np.maximum(least + np.einsum("ij,ij->i", points, points), 0)


def _blocks(points: NDArray) -> list[NDArray]:
    return np.split(points, range(_BLOCK, len(points), _BLOCK))


def squared_distances(points: NDArray, centres: NDArray) -> NDArray:
    squared = points @ (-2 * centres.T)
    squared += (centres**2).sum(axis=1)
    squared += (points**2).sum(axis=1)[:, None]
    return np.maximum(squared, 0, out=squared)


def k_means(pool: NDArray, most: int, fewest_members: int = 2) -> NDArray:
    """Take Lloyd's steps from random points. A centre of one point would be a training point."""
    distinct = np.unique(pool, axis=0)
    centres = np.random.default_rng(0).permutation(distinct)[: min(most, len(pool) // 3 + 1)]
    for _ in range(10):
        nearest = squared_distances(pool, centres).argmin(axis=1)
        members = csr_array((np.ones(len(pool), np.float32), (nearest, np.arange(len(pool)))))
        sizes = members.sum(axis=1)
        centres = (members @ pool)[sizes > 0] / sizes[sizes > 0, None]
    return centres[sizes[sizes > 0] >= min(fewest_members, sizes.max())]
