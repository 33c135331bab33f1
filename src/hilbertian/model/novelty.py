"""How unlike the training data new samples are, whatever metric the model uses.

A sample's distance from its nearest training samples is set against the same distance of
training samples from each other. docs/association.md gives the method and its figures.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.engines.layout import in_bins, row_sums, with_values

_REFERENCES, _ENTRIES = 500, 1000  # samples, and bins of each: at most 8 MB in all
_CALIBRATION = 2000
_NEIGHBOURS = 5
_BLOCK = 4096
_TAIL = 10  # how many of the largest training figures show how the tail falls off
_UNIT = 0.95  # the quantile of the training samples whose figure is 1

# A batch is unlike if over this share of it lies among this share of the farthest training
# samples, or beyond them, and chance explains that with a probability of at most _LEVEL.
_RULES = ((0.5, 0.05), (0.25, 0.01))
_LEVEL = 0.0025

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Novelty:
    bins: NDArray[np.intp]  # those that the references fill, ascending
    references: csr_array  # some training samples' `directions`, in those bins
    unit: float  # the distance whose figure is 1
    training: Floats  # ascending: training samples' figures, each taken as if it were new
    group_size: float  # how many samples count as one independent draw

    @classmethod
    def fit(
        cls,
        counts: csr_array,
        groups: Sequence[Any] | NDArray | None = None,
        cohorts: Sequence[Any] | NDArray | None = None,
    ) -> "Novelty":
        """A training sample is never compared with its own group or cohort, as a new one is not."""
        n = counts.shape[0]
        rows = np.random.default_rng(0).permutation(n)[:_CALIBRATION]
        points = directions(counts[rows])
        references = _largest_entries(points[:_REFERENCES])
        bins = np.unique(references.indices if references.nnz else [0]).astype(np.intp)
        references = in_bins(references, bins)
        cosines = (in_bins(points, bins) @ references.T).toarray()
        related = rows[:, None] == rows[:_REFERENCES]
        for given in (groups, cohorts):
            if given is not None:
                codes = np.unique(given, return_inverse=True)[1][rows]
                wider = related | (codes[:, None] == codes[:_REFERENCES])
                related = related if wider.all(axis=1).any() else wider
        distances = np.sort(_distances(np.where(related, 0, cosines)))
        unit = max(float(np.quantile(distances, _UNIT)), 1e-6)
        sizes = np.ones(n) if groups is None else np.unique(groups, return_counts=True)[1]
        return cls(bins, references, unit, distances / unit, float(sizes @ sizes / n))

    def figures(self, counts: csr_array) -> Floats:
        """For each sample: above 1, it is farther from the training data than 95% of them are.

        Further columns, for bins that training never saw, keep their mass.
        """
        points = in_bins(directions(counts), self.bins)
        figures = np.empty(points.shape[0])
        for start in range(0, len(figures), _BLOCK):
            cosines = (points[start : start + _BLOCK] @ self.references.T).toarray()
            figures[start : start + _BLOCK] = _distances(cosines) / self.unit
        return figures

    def is_unlike(self, figures: Floats) -> bool:
        """Whether a batch is unlike the training data. Give the figures of all its pieces, once.

        A batch from the training population is so in under 1% of cases, at any size.
        """
        if not len(figures):
            return False
        known = max(len(self.training) / self.group_size, 1)
        draws = math.ceil(len(figures) / self.group_size)
        descending = np.sort(figures)[::-1]
        for share, farthest in _RULES:
            place = int(share * len(figures))
            figure, before = descending[place], math.ceil((place + 1) / self.group_size) - 1
            if figure > np.quantile(self.training, 1 - farthest):
                from scipy.stats import betabinom  # slow to import, and seldom needed

                # The precedence test: the population's share beyond a training sample is beta.
                beyond = self._rank(figure, known)
                if betabinom.sf(before, draws, beyond, known + 1 - beyond) <= _LEVEL:
                    return True
        return False

    def _rank(self, figure: float, known: float) -> float:
        """The figure's place from the top among `known` independent training samples, from 1.

        Past them all it falls below 1, as an exponential tail predicts. Otherwise no single sample
        could be unlike fewer than 400 training samples, however far away it was.
        """
        if figure <= self.training[-1]:
            return min(1 + known * float(np.mean(self.training >= figure)), known)
        top = self.training[-_TAIL - 1 :]
        excess = max(float((top - top[0]).sum()), 1e-6)
        return (1 + (figure - top[-1]) / excess) ** (1 - len(top))


def directions(counts: csr_array) -> csr_array:
    """The counts' fourth roots, in rows of length 1: rare bins tell most of a sample's origin."""
    roots = counts.data**0.25
    lengths = np.sqrt(row_sums(with_values(counts, roots**2)))
    return with_values(counts, roots / np.repeat(lengths, np.diff(counts.indptr)))


def _distances(cosines: Floats) -> Floats:
    """1 − cosine, averaged over each row's nearest references."""
    return np.maximum(1 - np.sort(cosines, axis=1)[:, -_NEIGHBOURS:].mean(axis=1), 0)


def _largest_entries(points: csr_array) -> csr_array:
    kept = points.copy()
    for row in np.split(kept.data, kept.indptr[1:-1]):
        row[row.argsort()[:-_ENTRIES]] = 0
    kept.eliminate_zeros()
    return kept
