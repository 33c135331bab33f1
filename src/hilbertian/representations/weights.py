"""A weight for each bin. A bin that no training sample fills gets 0."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import rel_entr

Weights = NDArray[np.float64]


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
    cells = classes.repeat(np.diff(measures.indptr)), measures.indices
    own = csr_array((np.ones(measures.nnz), cells), (len(priors), len(filled))).tocoo()
    # A class that never fills a bin adds its prior times this, so only the others are visited.
    absent = -np.log1p(filled) / (filled + 1)
    prior, bins = priors[own.row], own.col
    terms = rel_entr((own.data + prior) / (filled[bins] + 1), prior) - prior * absent[bins]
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


def balance(measures: csr_array, parts: tuple[int, ...]) -> Weights:
    """1 over the mean Hellinger d² within each part, so that all parts count alike."""
    samples = measures.shape[0]
    variances = measures.sum(axis=0) / samples - (measures.sqrt().sum(axis=0) / samples) ** 2
    spreads = np.add.reduceat(variances, np.cumsum([0, *parts[:-1]]))
    weights = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-12)
    return np.repeat(weights, parts)
