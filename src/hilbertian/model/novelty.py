"""How unlike the training data new samples are, whatever metric the model uses.

A sample's distance from the nearest cluster of training samples is set against the same distance
of held-out training samples. docs/models.md gives the method.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.encoders.joined import Standardised
from hilbertian.engines.layout import in_bins, row_sums, with_values

_SAMPLES, _BINS, _CLUSTERS = 2000, 5000, 50  # at most
_LEAST_CLUSTER = 5  # so that no centre gives a sample away

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Novelty:
    """`fit` and `figures` take samples as rows of length 1, and `of` and a call as they come."""

    bins: NDArray[np.intp]  # ascending
    centres: Any  # rows of length 1 at most, in those bins
    unit: float = 1.0  # the distance of the 95th percentile
    limit: float = 1.0  # in that unit: the distance beyond which a sample is `unlike`
    neighbours: int = 1  # the centres that a sample's distance is averaged over
    scaling: Standardised | None = None  # for numbers, in place of `directions`

    @classmethod
    def of(cls, values: csr_array, signed: bool, groups: Any, cohorts: Any) -> "Novelty":
        scaling = Standardised().fit(values) if signed else None
        points = scaling.transform(values) if scaling else directions(values)
        return replace(cls.fit(points, groups, cohorts), scaling=scaling)

    def __call__(self, values: csr_array) -> Floats:
        return self.figures(self.scaling.transform(values) if self.scaling else directions(values))

    @classmethod
    def fit(cls, points: csr_array, groups: Any = None, cohorts: Any = None) -> "Novelty":
        """A training sample is never compared with its own group or cohort, as a new one is not."""
        rows = np.random.default_rng(0).permutation(points.shape[0])[:_SAMPLES]
        points, folds = points[rows], np.arange(len(rows)) % 5
        for given in (groups, cohorts):
            if given is not None and len(set(given := np.array(given)[rows])) > 1:
                folds = np.unique_inverse(given)[1] % 5
        filled, places = np.unique_inverse(np.append(points.indices, 0))
        heaviest = np.argsort(-np.bincount(places[:-1], points.data**2, len(filled)), kind="stable")
        bins = np.sort(filled[heaviest[:_BINS]]).astype(np.intp)
        narrow = in_bins(points, bins)
        held_out = np.concatenate(
            [
                cls(bins, _centres(narrow[folds != f])).figures(points[folds == f])
                for f in set(folds)
            ]
        )
        high, unit, highest = np.quantile(held_out, [0.9, 0.95, 0.99]).clip(1e-6).tolist()
        limit = highest + min(highest - high, 1 - highest) / 2
        return cls(bins, _centres(narrow), unit, limit / unit)

    def figures(self, points: csr_array) -> Floats:
        """1 − cosine, in units. Further columns, for bins that training never saw, count too."""
        cosines = csr_array(in_bins(points, self.bins) @ self.centres.T).toarray()
        return (1 - np.sort(cosines)[:, -self.neighbours :].mean(axis=1)).clip(0) / self.unit


def directions(counts: csr_array) -> csr_array:
    """The counts' fourth roots, in rows of length 1: rare bins tell most of a sample's origin."""
    roots = counts.data**0.25
    lengths = np.sqrt(row_sums(with_values(counts, roots**2)))
    return with_values(counts, roots / np.repeat(lengths, np.diff(counts.indptr)))


def _centres(points: csr_array) -> Floats:
    """Spherical k-means, from the first rows."""
    centres = points[: np.clip(points.shape[0] // 10, 1, _CLUSTERS)].toarray()
    for _ in range(6):
        members = (points @ centres.T).argmax(axis=1)[:, None] == np.arange(len(centres))
        large = members.sum(axis=0) >= min(_LEAST_CLUSTER, members.sum(axis=0).max())
        centres = 1.0 * members[:, large].T @ points
        centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-12)
    return centres
