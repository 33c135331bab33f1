"""Fuglede's theorem as a feature map: a mass x becomes √w·x^(γ + iλ) for each atom (λ, w)."""

import warnings
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import bsr_array, csr_array

from hilbertian.engines.layout import row_sums, with_values
from hilbertian.errors import InputError
from hilbertian.metrics.base import BinwiseMetric, Metric
from hilbertian.metrics.named import Euclidean, Hellinger
from hilbertian.metrics.spectral import Spectral

# Unless one is given, the order is the least whose error is this share of the greatest d².
DEFAULT_ERROR, MAX_DEFAULT_ORDER = 0.005, 8
MAX_ORDER = 32
MAX_ENTRIES = 2**31 - 1  # of the mapped matrix: 9 GB in float32

_ROUGH_ERROR = 0.05
_CHUNK = 1 << 13  # masses mapped at a time, so that no temporary array is large


@dataclass(frozen=True)
class FeatureMap:
    """φ, with ‖φ(P) − φ(Q)‖² ≈ d²(P, Q) and ⟨φ(P), φ(Q)⟩ ≈ K(P, Q). An empty bin maps to zeros."""

    frequencies: NDArray[np.float64]
    weights: NDArray[np.float64]
    power: float = 0.5  # γ
    error: float = 0.0  # the most by which ‖φ(P) − φ(Q)‖² differs from d²(P, Q)

    @property
    def width(self) -> int:
        """Features of each bin: a cosine for each frequency, then a sine for each but 0."""
        return len(self.frequencies) + int(np.count_nonzero(self.frequencies))

    def squared_norms(self, measures: csr_array) -> NDArray[np.float64]:
        """‖φ‖² of each row."""
        powers = with_values(measures, measures.data ** (2 * self.power))
        return self.weights.sum() * row_sums(powers)

    def __call__(
        self, histograms: csr_array, dtype: DTypeLike = np.float64, factors: NDArray | None = None
    ) -> bsr_array:
        """Samples × (bins · width), bin after bin, for masses with no stored zero.

        `factors` scale the rows.
        """
        (samples, bins), width = histograms.shape, self.width
        if (entries := width * max(histograms.nnz, bins)) > MAX_ENTRIES:
            raise InputError(
                f"With {width} features a bin, the mapped data would hold {entries:,} numbers, and "
                f"the limit is {MAX_ENTRIES:,}. Use fewer samples, bins or frequencies."
            )
        values = np.empty((histograms.nnz, width), dtype)
        turning, roots = self.frequencies > 0, np.sqrt(self.weights)[:, None].astype(dtype)
        rows = np.arange(samples, dtype=np.int32).repeat(np.diff(histograms.indptr))
        for start in range(0, histograms.nnz, _CHUNK):
            chunk = slice(start, start + _CHUNK)
            masses = histograms.data[chunk]
            sizes = masses**self.power * (1 if factors is None else factors[rows[chunk]])
            sizes = roots * sizes.astype(dtype)
            angles = np.outer(self.frequencies, np.log(masses)).astype(dtype)
            parts = sizes * np.cos(angles), sizes[turning] * np.sin(angles[turning])
            values[chunk] = np.vstack(parts).T
        blocks = values[:, None], histograms.indices, histograms.indptr
        return bsr_array(blocks, shape=(samples, bins * width), blocksize=(1, width))


def feature_map(metric: Metric, order: int | None = None) -> FeatureMap:
    """The map of at most 2·order + 1 features a bin or, whatever the order, an exact one."""
    if order is not None and not (isinstance(order, Integral) and 0 <= order <= MAX_ORDER):
        raise InputError(f"order must be None or a whole number, 0 to {MAX_ORDER}, not {order!r}.")
    if not isinstance(metric, BinwiseMetric):
        raise InputError(
            f"The {metric.name} distance is not a sum over the bins, so it has no feature map. "
            "Use chi2, hellinger, js, tv, euclidean, AlphaBeta or Spectral."
        )
    if isinstance(metric, Euclidean):
        return FeatureMap(np.zeros(1), np.ones(1), power=1.0)
    if isinstance(metric, Hellinger):
        return FeatureMap(np.zeros(1), metric.scalar([1], [0]))
    if isinstance(metric, Spectral):
        return _from_atoms(np.array(metric.frequencies), np.array(metric.weights), 0.0)

    from hilbertian.learning.linear.quadrature import fit_measure  # predicting needs no optimiser

    for tried in range(MAX_DEFAULT_ORDER + 1) if order is None else [order]:
        (frequencies, weights), error = fit_measure(metric, tried)
        share = error / (2 * weights.sum())
        if share <= DEFAULT_ERROR:
            break
    if order is None and share > _ROUGH_ERROR:
        warnings.warn(
            f"The feature map of {metric.name} is rough: a squared distance can be off by "
            f"{share:.0%} of the greatest. A smoother metric, such as js or chi2, maps closely.",
            stacklevel=2,
        )
    return _from_atoms(frequencies, weights, error)


def _from_atoms(
    frequencies: NDArray[np.float64], weights: NDArray[np.float64], error: float
) -> FeatureMap:
    return FeatureMap(frequencies[weights > 0], weights[weights > 0], error=error)
