"""How far new samples are from the training data, whatever metric the model uses.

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
from hilbertian.model.ranges import Floats, Range, one_of_each
from hilbertian.readers.assembly.prevalence import FEWEST_SUBJECTS

_SAMPLES, _BINS, _CLUSTERS = 2000, 5000, 50  # at most
_SUBJECTS_PER_CLUSTER = 2 * FEWEST_SUBJECTS  # on average, so that most clusters are large enough
_UNIT_CHANCE, _LIMIT_CHANCE = 0.05, 0.003  # of an ordinary sample's lying farther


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
    def of(cls, values: csr_array, signed: bool, groups: Any, cohorts: Any) -> "Novelty | None":
        scaling = fit_scaling(values, groups) if signed else None
        points = scaling.transform(values) if scaling else directions(values)
        novelty = cls.fit(points, groups, cohorts)
        return novelty and replace(novelty, scaling=scaling)

    def __call__(self, values: csr_array) -> Floats:
        return self.figures(self.scaling.transform(values) if self.scaling else directions(values))

    @classmethod
    def fit(cls, points: csr_array, groups: Any = None, cohorts: Any = None) -> "Novelty | None":
        """Return None if the subjects are too few to hide each other.

        One sample stands for each subject, so that nobody's visits make a cluster. It is never
        compared with its own cohort, as a new sample is not.
        """
        rows = one_of_each(groups, points.shape[0])[:_SAMPLES]
        if len(rows) < FEWEST_SUBJECTS:
            return None
        points, folds = points[rows], np.arange(len(rows)) % 5
        if cohorts is not None and len(set(cohorts := np.array(cohorts)[rows])) > 1:
            folds = np.unique_inverse(cohorts)[1] % 5
        filled, places, sizes = np.unique(points.indices, return_inverse=True, return_counts=True)
        heaviest = np.argsort(-np.bincount(places, points.data**2, len(filled)), kind="stable")
        heaviest = heaviest[sizes[heaviest] >= FEWEST_SUBJECTS]
        if not len(heaviest):
            return None
        bins = np.sort(filled[heaviest[:_BINS]]).astype(np.intp)
        narrow = in_bins(points, bins)
        held_out = np.concatenate(
            [
                cls(bins, _centres(narrow[folds != f])).figures(points[folds == f])
                for f in set(folds)
            ]
        )
        # No distance is over 1, so a bound stays halfway between that and the farthest subjects.
        ceiling = (1 + np.sort(held_out)[-FEWEST_SUBJECTS:].mean()) / 2
        unit, limit = (
            float(min(Range.of(held_out, 1e-6, chance).high, ceiling))
            for chance in (_UNIT_CHANCE, _LIMIT_CHANCE)
        )
        return cls(bins, _centres(narrow), unit, limit / unit)

    def figures(self, points: csr_array) -> Floats:
        """1 − cosine, in units. Further columns, for bins that training never saw, count too."""
        cosines = csr_array(in_bins(points, self.bins) @ self.centres.T).toarray()
        return (1 - np.sort(cosines)[:, -self.neighbours :].mean(axis=1)).clip(0) / self.unit


def fit_scaling(values: csr_array, groups: Any) -> Standardised:
    """Standardise by one sample of each subject, without the columns that few subjects have."""
    table = values[one_of_each(groups, values.shape[0])[:_SAMPLES]].toarray()
    table[:, (np.nan_to_num(table) != 0).sum(axis=0) < FEWEST_SUBJECTS] = np.nan
    return Standardised().fit(csr_array(table))


def directions(counts: csr_array) -> csr_array:
    """The counts' fourth roots, in rows of length 1: rare bins tell most of a sample's origin."""
    roots = counts.data**0.25
    lengths = np.sqrt(row_sums(with_values(counts, roots**2)))
    return with_values(counts, roots / np.repeat(lengths, np.diff(counts.indptr)))


def _centres(points: csr_array) -> Floats:
    """Run spherical k-means from the first rows, and keep the clusters of several subjects."""
    centres = points[: np.clip(points.shape[0] // _SUBJECTS_PER_CLUSTER, 1, _CLUSTERS)].toarray()
    for _ in range(6):
        members = (points @ centres.T).argmax(axis=1)[:, None] == np.arange(len(centres))
        large = members.sum(axis=0) >= min(FEWEST_SUBJECTS, members.sum(axis=0).max())
        centres = 1.0 * members[:, large].T @ points
        centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-12)
    return centres
