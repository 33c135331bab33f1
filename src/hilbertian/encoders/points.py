"""Samples that are sets of points, such as cells, as histograms over a codebook."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.encoders.base import Encoder, Labels
from hilbertian.encoders.depth import common_depth, differ, seeded
from hilbertian.encoders.merging import merge_centres
from hilbertian.encoders.outliers import (
    MOST_POINTS,
    Selection,
    at_most,
    k_means,
    rare_centres,
    select,
    squared_distances,
)
from hilbertian.pairwise.strips import one_blas_thread
from hilbertian.threads import Pool

Points = NDArray[np.float32]

Kept = tuple[NDArray, Selection | None]
"""The points that are kept of a set, and how they were selected if they are not all."""

CENTRES, CLUSTERS = 256, 50
POPULATIONS, RARE_POPULATIONS = 20, 8  # about as many as a panel is gated to
MARKED = 0.5  # so many standard deviations from the mean, a channel is called high or low
QUANTILES = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)
_POOL, _BLOCK, _FEW = 10_000, 512, 100


@dataclass(frozen=True, eq=False)
class PointSets:
    """A set for each sample. `sets[rows]` shares the points, so it costs no memory.

    Iterating gives each set, or a uniform draw of a large one. `kept` adds its outlying points.
    """

    points: Points
    starts: NDArray[np.intp]
    sizes: NDArray[np.intp]  # of the draws, each of which is followed by its set's other points
    selections: Sequence[Selection | None] = ()  # for each set, or empty if none is large

    @classmethod
    def of(cls, sets: Sequence[NDArray], channels: int) -> "PointSets":
        """Gather whole sets, of any size."""
        return cls.of_kept(((each, None) for each in sets), channels)

    @classmethod
    def of_kept(cls, sets: Iterable[Kept], channels: int) -> "PointSets":
        """Gather sets, of which some may have been reduced by `select` already."""
        parts, sizes, selections = [], [], []
        for given, known in sets:
            points, selection = (given, known) if known else select(given)
            if selection:
                drawn_first = np.argsort(~selection.is_drawn, kind="stable")
                points, selection = points[drawn_first], selection[drawn_first]
            parts.append(points)
            sizes.append(selection.is_drawn.sum() if selection else len(points))
            selections.append(selection)
        lengths = np.array([len(each) for each in parts], np.intp)
        return cls(
            np.concatenate([np.empty((0, channels)), *parts], dtype=np.float32),
            lengths.cumsum() - lengths,
            np.array(sizes, np.intp),
            selections if any(selections) else (),
        )

    def kept(self) -> Iterator[Kept]:
        """Yield all the points that are kept of each set, with their selection."""
        for start, size, selection in zip_longest(self.starts, self.sizes, self.selections):
            length = len(selection.is_drawn) if selection else size
            yield self.points[start : start + length], selection

    @property
    def totals(self) -> NDArray[np.intp]:
        """The number of points that each whole set had."""
        return np.array([own.total if own else len(points) for points, own in self.kept()], np.intp)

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
        numbers = np.arange(len(self.selections))[rows] if self.selections else ()
        selections = [self.selections[number] for number in numbers]
        return PointSets(self.points, self.starts[rows], self.sizes[rows], selections)

    def __iter__(self) -> Iterator[Points]:
        return (self.points[a : a + n] for a, n in zip(self.starts, self.sizes, strict=True))


class EqualSizes(Encoder):
    """As `Thinning`: a larger set has more extreme points, and less noise."""

    learns = uses_labels = True

    depth: int = 0

    @property
    def is_idle(self) -> bool:
        return not self.depth

    def fit(self, sets: PointSets, labels: Labels) -> Self:
        fitted = replace(self, depth=common_depth(sets.totals.astype(float), labels))
        if not 0 < fitted.depth < _FEW:
            return fitted
        # To cut a small set loses most of it, so not where the sets differ at that size anyway.
        return self if differ(fitted.transform(sets).moments(), labels) else fitted

    def transform(self, sets: PointSets) -> PointSets:
        if self.is_idle:
            return sets
        if self.depth <= MOST_POINTS:
            return PointSets.of([at_most(each, self.depth) for each in sets], sets.shape[1])
        return PointSets.of_kept((self._cut(*each) for each in sets.kept()), sets.shape[1])

    def _cut(self, points: NDArray, selection: Selection | None) -> Kept:
        """Keep the draw, and those other points that a draw of `depth` around it would hold."""
        if selection is None or selection.total <= self.depth:
            return points, selection
        is_kept, others = selection.is_drawn.copy(), np.flatnonzero(~selection.is_drawn)
        drawn = len(points) - len(others)
        places = seeded(points[others]).choice(selection.total - drawn, len(others), replace=False)
        is_kept[others] = places < self.depth - drawn
        return points[is_kept], replace(selection[is_kept], total=self.depth)


class Codebook(Encoder):
    """k-means centres of the standardised points, and several views of each set.

    The main one shares each point among its nearest centres. `kernel mean` is the set's embedding
    under a Gaussian similarity of points, by Nyström's method on the centres: its Euclidean
    distance is the paper's structural one. `nearest` has each centre's distance to the set, which
    shows a rare population, and `clusters` the plain shares of a few coarse clusters.

    Large sets add rare centres for their outlying points, and `outlying` is `nearest` for those.
    """

    learns = True
    private = True  # a centre may be a few points of one subject
    cost = 1e-7

    means: Any = None
    spreads: Any = None
    centres: Any = None
    clusters: Any = None
    width: float = 1.0  # of the similarity exp(−d² / width)
    rare: int = 0  # how many of the centres, the last ones, are for outlying points
    uses_outliers: bool = False  # if it was fitted on no large set, it reads only a set's draw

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
            centres, clusters = k_means(pool, CENTRES), k_means(pool, CLUSTERS)
            width = float(squared_distances(centres, centres).mean()) / 2 or 1.0
            book = type(self)(means, spreads, centres, clusters, width)
            outliers = [book.standardised(x[own.is_outlying]) for x, own in sets.kept() if own]
            if not outliers:
                return book
            rare = rare_centres(outliers, centres)
        return replace(book, centres=np.vstack([centres, rare]), rare=len(rare), uses_outliers=True)

    def standardised(self, points: NDArray) -> Points:
        """Put points on the scale of the centres."""
        return ((points - self.means) / self.spreads).clip(-1e6, 1e6).astype(np.float32)

    def weighted(self, sets: PointSets) -> Iterator[tuple[NDArray, NDArray[np.float64]]]:
        """Yield the points that it reads of each set, and for how many points each one stands."""
        for draw, (points, selection) in zip(sets, sets.kept(), strict=True):
            if selection and self.uses_outliers:
                yield points, selection.weights
            else:
                yield draw, np.ones(len(draw))

    def transform(self, sets: PointSets) -> dict[str, csr_array]:
        return self.transform_on(sets, 1)

    def transform_on(self, sets: PointSets, threads: int) -> dict[str, csr_array]:
        with one_blas_thread(), Pool(threads) as pool:
            described = pool.map(lambda each: self._described(*each), self.weighted(sets))
            parts = zip(*described, strict=True)
            shares, means, nearest, clusters, summaries = map(np.array, parts)
            exact = self.centres.astype(float)
            values, vectors = np.linalg.eigh(np.exp(-squared_distances(exact, exact) / self.width))
            # The root of the inverse, which unlike the eigenvectors is the same on any machine
            means = means @ (vectors / np.sqrt(values.clip(0) + 1e-4) @ vectors.T)
        views = {"": shares, "kernel mean": means, "nearest": nearest, "clusters": clusters}
        views["summaries"] = summaries
        views["outlying"] = nearest[:, -self.rare :] if self.rare else nearest
        return {name: csr_array(values, dtype=float) for name, values in views.items()}

    def merged(self) -> NDArray[np.intp]:
        """Number each centre's population. Rare centres are merged only with each other."""
        dense, rare = np.split(self.centres, [len(self.centres) - self.rare])
        numbers = merge_centres(dense, POPULATIONS)
        return np.append(numbers, numbers.max() + 1 + merge_centres(rare, RARE_POPULATIONS))

    def names(self, channels: Sequence[str]) -> list[str]:
        """Name each centre, with its population and the channels in which it stands out most."""
        names = []
        for number, (centre, population) in enumerate(
            zip(self.centres, self.merged(), strict=True)
        ):
            marked = [c for c in np.argsort(-abs(centre))[:3] if abs(centre[c]) > MARKED]
            levels = ", ".join(
                f"{channels[c]} {'high' if centre[c] > 0 else 'low'}" for c in marked
            )
            names.append(
                f"centre {number + 1} of population {population + 1} ({levels or 'average'})"
            )
        return names

    def _described(self, points: NDArray, weights: NDArray[np.float64]) -> tuple[NDArray, ...]:
        from hilbertian.engines.centres import FAR, share_out  # which loads numba

        z, total = self.standardised(points), weights.sum()
        shares, means = np.zeros((2, len(self.centres)))
        nearest = np.full(len(shares), FAR)
        doubled, norms = -2 * self.centres.T, (self.centres**2).sum(axis=1)
        for start in range(0, len(z), _BLOCK):
            block, masses = z[start : start + _BLOCK], weights[start : start + _BLOCK]
            squared = block @ doubled
            share_out(squared, (block**2).sum(axis=1), norms, masses, shares, nearest)
            squared *= np.float32(-1 / self.width)
            means += masses.astype(np.float32) @ np.exp(squared, out=squared)
        scores = z @ self.clusters.T - (self.clusters**2).sum(axis=1) / 2
        clusters = np.bincount(scores.argmax(axis=1), weights, len(self.clusters))
        summaries = _summaries(z, weights).ravel()
        return shares / total, means / total, np.sqrt(nearest), clusters / total, summaries


def _summaries(points: Points, weights: NDArray[np.float64]) -> NDArray:
    """Return a row for each channel, with its mean, its spread and its quantiles."""
    channels = points.T.copy()
    if (weights == 1).all():
        channels.sort()
        ordered = channels[:, np.rint(np.multiply(QUANTILES, len(points) - 1)).astype(int)]
        return np.column_stack([channels.mean(axis=1), channels.std(axis=1), ordered])
    shares = weights / weights.sum()
    means = channels @ shares
    spreads = np.sqrt((channels - means[:, None]) ** 2 @ shares)
    quantiles = []
    for values in channels:  # as numpy's `inverted_cdf`, which takes twice as long
        order = values.argsort()
        below = weights[order].cumsum()
        quantiles.append(values[order[below.searchsorted(np.multiply(QUANTILES, below[-1]))]])
    return np.column_stack([means, spreads, quantiles])
