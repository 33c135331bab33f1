"""Samples that are sets of points, such as cells, as histograms over a codebook."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.encoders.base import Encoder, Labels
from hilbertian.encoders.depth import common_depth, differ, seeded
from hilbertian.pairwise.strips import one_blas_thread

Points = NDArray[np.float32]

MOST_POINTS = 10_000
"""Of one set. A larger one is represented by a random draw of so many."""

CENTRES, CLUSTERS = 256, 50
QUANTILES = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)
_POOL, _BLOCK, _FEW = 10_000, 512, 100


@dataclass(frozen=True, eq=False)
class PointSets:
    """A set for each sample. `sets[rows]` shares the points, so it costs no memory."""

    points: Points
    starts: NDArray[np.intp]
    sizes: NDArray[np.intp]

    @classmethod
    def of(cls, sets: Sequence[NDArray], channels: int) -> "PointSets":
        sets = [at_most(each, MOST_POINTS) for each in sets]
        sizes = np.array([len(each) for each in sets], np.intp)
        points = np.concatenate([np.empty((0, channels)), *sets], dtype=np.float32)
        return cls(points, sizes.cumsum() - sizes, sizes)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.sizes), self.points.shape[1]

    @property
    def nnz(self) -> int:
        return int(self.sizes.sum()) * self.points.shape[1]

    def moments(self) -> csr_array:
        """A row for each set: its channels' means, then their spreads."""
        return csr_array(np.array([np.append(x.mean(axis=0), x.std(axis=0)) for x in self], float))

    def __getitem__(self, rows: Any) -> "PointSets":
        return PointSets(self.points, self.starts[rows], self.sizes[rows])

    def __iter__(self) -> Iterator[Points]:
        return (self.points[a : a + n] for a, n in zip(self.starts, self.sizes, strict=True))


def at_most(points: NDArray, most: int) -> NDArray:
    """A draw that is seeded by the points, so the same set always gets the same answer."""
    if len(points) <= most:
        return points
    random = seeded(points[:: len(points) // 100 + 1].astype(np.float32))
    return points[np.sort(random.choice(len(points), most, replace=False))]


class EqualSizes(Encoder):
    """As `Thinning`: a larger set has more extreme points, and less noise."""

    learns = uses_labels = True

    depth: int = 0

    @property
    def is_idle(self) -> bool:
        return not self.depth

    def fit(self, sets: PointSets, labels: Labels) -> Self:
        fitted = replace(self, depth=common_depth(sets.sizes.astype(float), labels))
        if not 0 < fitted.depth < _FEW:
            return fitted
        # To cut a small set loses most of it, so not where the sets differ at that size anyway.
        return self if differ(fitted.transform(sets).moments(), labels) else fitted

    def transform(self, sets: PointSets) -> PointSets:
        if self.is_idle:
            return sets
        return PointSets.of([at_most(each, self.depth) for each in sets], sets.shape[1])


class Codebook(Encoder):
    """k-means centres of the standardised points, and several views of each set.

    The main one shares each point among its nearest centres. `kernel mean` is the set's embedding
    under a Gaussian similarity of points, by Nyström's method on the centres: its Euclidean
    distance is the paper's structural one. `nearest` has each centre's distance to the set, which
    shows a rare population, and `clusters` the plain shares of a few coarse clusters.
    """

    learns = True
    private = True  # a centre may be a few points of one subject
    cost = 1e-7

    means: Any = None
    spreads: Any = None
    centres: Any = None
    clusters: Any = None
    width: float = 1.0  # of the similarity exp(−d² / width)

    def fit(self, sets: PointSets, labels: Any = None) -> Self:
        # Each sample gives the pool as many points as any other, if it has them.
        quotas = np.unique(np.append(sets.sizes, np.geomspace(1, _POOL, 80).astype(int)))
        fit = [quota for quota in quotas if np.minimum(sets.sizes, quota).sum() <= _POOL]
        pool = np.concatenate([at_most(each, max(fit, default=1)) for each in sets], dtype=float)
        pool = at_most(pool, _POOL)
        means, spreads = pool.mean(axis=0), pool.std(axis=0)
        spreads[spreads <= 1e-7 * abs(means)] = np.inf
        pool = ((pool - means) / spreads).astype(np.float32)
        with one_blas_thread():
            centres, clusters = _k_means(pool, CENTRES), _k_means(pool, CLUSTERS)
        width = float(_squared(centres, centres).mean()) / 2 or 1.0
        return type(self)(means, spreads, centres, clusters, width)

    def transform(self, sets: PointSets) -> dict[str, csr_array]:
        with one_blas_thread():
            parts = zip(*map(self._described, sets), strict=True)
            shares, means, nearest, clusters, summaries = map(np.array, parts)
            exact = self.centres.astype(float)
            values, vectors = np.linalg.eigh(np.exp(-_squared(exact, exact) / self.width))
            # The root of the inverse, which unlike the eigenvectors is the same on any machine
            means = means @ (vectors / np.sqrt(values.clip(0) + 1e-4) @ vectors.T)
        views = {"": shares, "kernel mean": means, "nearest": nearest, "clusters": clusters}
        return {k: csr_array(v, dtype=float) for k, v in (views | {"summaries": summaries}).items()}

    def names(self, channels: Sequence[str]) -> list[str]:
        """Name each centre, with the channels in which it stands out most."""
        names = []
        for number, centre in enumerate(self.centres, 1):
            marked = [c for c in np.argsort(-abs(centre))[:3] if abs(centre[c]) > 0.5]
            levels = ", ".join(
                f"{channels[c]} {'high' if centre[c] > 0 else 'low'}" for c in marked
            )
            names.append(f"population {number} ({levels or 'average'})")
        return names

    def _described(self, points: Points) -> tuple[NDArray, ...]:
        from hilbertian.engines.centres import FAR, share_out  # which loads numba

        z = ((points - self.means) / self.spreads).clip(-1e6, 1e6).astype(np.float32)
        shares, means = np.zeros((2, len(self.centres)))
        nearest = np.full(len(shares), FAR)
        doubled, norms = -2 * self.centres.T, (self.centres**2).sum(axis=1)
        for block in np.split(z, range(_BLOCK, len(z), _BLOCK)):
            share_out(squared := block @ doubled, (block**2).sum(axis=1), norms, shares, nearest)
            squared *= np.float32(-1 / self.width)
            means += np.ones(len(block), np.float32) @ np.exp(squared, out=squared)
        scores = z @ self.clusters.T - (self.clusters**2).sum(axis=1) / 2
        clusters = np.bincount(scores.argmax(axis=1), None, len(self.clusters))
        (channels := z.T.copy()).sort()
        ordered = channels[:, np.rint(np.multiply(QUANTILES, len(z) - 1)).astype(int)]
        summaries = np.column_stack([channels.mean(axis=1), channels.std(axis=1), ordered]).ravel()
        return shares / len(z), means / len(z), np.sqrt(nearest), clusters / len(z), summaries


def _squared(points: NDArray, centres: NDArray) -> NDArray:
    squared = points @ (-2 * centres.T)
    squared += (centres**2).sum(axis=1)
    squared += (points**2).sum(axis=1)[:, None]
    return np.maximum(squared, 0, out=squared)


def _k_means(pool: Points, most: int) -> Points:
    """Lloyd's steps from random points. A centre of one point would be a training point."""
    distinct = np.unique(pool, axis=0)
    centres = np.random.default_rng(0).permutation(distinct)[: min(most, len(pool) // 3 + 1)]
    for _ in range(10):
        nearest = _squared(pool, centres).argmin(axis=1)
        members = csr_array((np.ones(len(pool), np.float32), (nearest, np.arange(len(pool)))))
        sizes = members.sum(axis=1)
        centres = (members @ pool)[sizes > 0] / sizes[sizes > 0, None]
    return centres[sizes[sizes > 0] >= min(2, sizes.max())]
