"""A weight for each bin. A bin that no training sample fills gets 0."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.encoders.base import Encoder, Labels
from hilbertian.engines.layout import with_values

Weights = NDArray[np.float64]


class Weighted(Encoder):
    """Each bin times its weight. Subclasses learn the weights."""

    learns = True

    weights: Weights | None = None

    def transform(self, measures: csr_array) -> csr_array:
        assert self.weights is not None
        weighted = measures.copy()
        weighted.data *= np.append(self.weights, 0).take(weighted.indices, mode="clip")
        weighted.eliminate_zeros()
        return weighted

    def step_sizes(self, before: NDArray | None) -> NDArray | None:
        return None if before is None else before * self.weights


class Prevalence(Weighted):
    """Keeps the bins that at least the share `least` of the training samples fill."""

    least: float = 0.0

    def fit(self, counts: csr_array, labels: Labels) -> Self:
        return replace(self, weights=(frequencies(counts) / counts.shape[0] >= self.least) * 1.0)


class Idf(Weighted):
    def fit(self, measures: csr_array, labels: Labels) -> Self:
        return replace(self, weights=idf(measures) ** 3)


class Relevance(Weighted):
    """Favours the bins whose presence tells the classes apart."""

    uses_labels = True

    def fit(self, counts: csr_array, labels: Labels) -> Self:
        divergence = class_divergence(counts, labels.strata())
        return replace(self, weights=idf(counts) * (0.02 + divergence))


class RankRelevance(Weighted):
    """Favours the bins whose ranks go with the labels."""

    uses_labels = True

    def fit(self, ranks: csr_array, labels: Labels) -> Self:
        return replace(self, weights=(explained(ranks, labels.basis()) + 0.5) ** 2)


class Balance(Weighted):
    """For histograms side by side, as colours and texture: 1 over each one's mean Hellinger d²."""

    starts: tuple[int, ...] = (0,)  # the first bin of each

    def fit(self, measures: csr_array, labels: Labels) -> Self:
        samples, bins = measures.shape
        variances = measures.sum(axis=0) / samples - (measures.sqrt().sum(axis=0) / samples) ** 2
        spreads = np.add.reduceat(variances, self.starts)
        weights = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-12)
        return replace(self, weights=np.repeat(weights, np.diff([*self.starts, bins])))


class Without(Encoder):
    """Empties some columns."""

    columns: tuple[int, ...] = ()

    def transform(self, counts: csr_array) -> csr_array:
        kept = counts.copy()
        kept.data[np.isin(kept.indices, self.columns)] = 0
        kept.eliminate_zeros()
        return kept


def frequencies(measures: csr_array) -> NDArray[np.intp]:
    """How many samples fill each bin."""
    return np.bincount(measures.indices, minlength=measures.shape[1])


def idf(measures: csr_array) -> Weights:
    filled = frequencies(measures)
    return np.where(filled > 0, 1 + np.log((1 + measures.shape[0]) / (1 + filled)), 0)


def class_divergence(measures: csr_array, classes: NDArray[np.intp]) -> Weights:
    """KL divergence of the class shares among the samples that fill a bin, from those among all.

    One imaginary sample with the overall shares smooths them.
    """
    filled, priors = frequencies(measures), np.bincount(classes) / len(classes)
    members = csr_array((np.ones(len(classes)), (classes, np.arange(len(classes)))))
    own = (members @ with_values(measures, np.ones(measures.nnz))).tocoo()
    # A class that never fills a bin adds its prior times this, so only the others are visited.
    absent = -np.log1p(filled) / (filled + 1)
    prior, bins = priors[own.row], own.col
    shares = (own.data + prior) / (filled[bins] + 1)
    terms = shares * np.log(shares / prior) - prior * absent[bins]
    return absent + np.bincount(bins, terms, len(filled))


def explained(measures: csr_array, targets: csr_array) -> Weights:
    """n·r² for each bin, over its degrees of freedom: about 1 where the bin says nothing.

    `targets` has orthonormal columns, which span the constant and what the labels can explain.
    On quantiles and classes, this is Kruskal and Wallis's statistic.
    """
    samples = measures.shape[0]
    constant = measures.sum(axis=0) ** 2 / samples
    total = measures.power(2).sum(axis=0) - constant
    fitted = (targets.T @ measures).power(2).sum(axis=0) - constant
    varies = total > 1e-9 * constant
    shares = np.divide(fitted, total, out=np.zeros_like(total), where=varies)
    return samples * shares.clip(0, 1) / max(targets.shape[1] - 1, 1)
