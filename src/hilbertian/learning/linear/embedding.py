"""The training samples as vectors whose inner products approximate the kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.engines.layout import without_empty_bins
from hilbertian.learning.linear.descent import Rows
from hilbertian.learning.linear.feature_map import MAX_ENTRIES, FeatureMap, feature_map
from hilbertian.learning.linear.nystroem import (
    Projection,
    choose_landmarks,
    linear_factors,
    project,
)
from hilbertian.metrics.base import BinwiseMetric, Metric
from hilbertian.pairwise.distances import measure_distances, measure_strips
from hilbertian.progress import counted


@dataclass(frozen=True)
class Mapped:
    """The samples in the bins that they fill, for the metric's own feature map."""

    map: FeatureMap
    bins: NDArray[np.intp]
    measures: csr_array
    norms: NDArray[np.float64]  # ‖φ‖²

    @classmethod
    def of(cls, measures: csr_array, metric: Metric) -> "Mapped":
        mapping, (narrow, _, bins) = feature_map(metric), without_empty_bins(measures, measures)
        return cls(mapping, bins, narrow, mapping.squared_norms(narrow))

    @property
    def width(self) -> int:
        return len(self.bins) * self.map.width


@dataclass(frozen=True)
class Embedding:
    """The feature map holds the kernel's linear term, and the landmarks all else."""

    mapped: Mapped | None
    landmarks: NDArray[np.intp]
    squared: NDArray[np.float32] | None  # samples × landmarks, unscaled
    largest: float  # of d² to the landmarks or, without `squared`, among them
    mean: float

    def project(self, gamma: float | None, scale: float, threads: int) -> Projection:
        if self.squared is None:
            raise ValueError("The Gaussian transform needs an embedding on landmarks.")
        norms = self.mapped.norms if self.mapped else None
        return project(self.squared, self.landmarks, gamma, scale, norms, threads)

    def rows(
        self, gamma: float | None, scale: float, threads: int
    ) -> tuple[Rows, Projection | None]:
        sparse = None
        if mapped := self.mapped:
            factors = linear_factors(mapped.norms, gamma, scale)
            sparse = mapped.map(mapped.measures, np.float32, factors)
            if gamma is None:
                return Rows.of(sparse=sparse), None
        projection = self.project(gamma, scale, threads)
        return Rows.of(projection.features, sparse, projection.residuals), projection


def embed(
    measures: csr_array,
    metric: Metric,
    similarity: Any,
    *,
    gaussian: bool,
    dense: bool = False,
    threads: int = 1,
) -> Embedding:
    """On landmarks alone, if `dense`. `similarity`, if any, is known to be definite."""
    samples, landmarks = measures.shape[0], choose_landmarks(measures.shape[0])
    has_map = isinstance(metric, BinwiseMetric) and similarity is None and not dense
    if has_map and not gaussian:
        among = measure_distances(measures[landmarks], None, metric, threads=threads)
        mapped = Mapped.of(measures, metric)
        return Embedding(mapped, landmarks, None, float(among.max()), float(among.mean()))

    # Landmarks that can span the samples, or the map, need no help with the linear term.
    linear = Mapped.of(measures, metric) if has_map and samples > len(landmarks) else None
    if linear and (linear.width <= len(landmarks) or linear.map.width * measures.nnz > MAX_ENTRIES):
        linear = None
    squared = np.empty((samples, len(landmarks)), np.float32)
    strips = measure_strips(
        measures, measures[landmarks], metric, similarity=similarity, threads=threads
    )
    for first, strip in counted(strips, "strips of distances", -(-samples // metric.strip_height)):
        squared[first : first + len(strip)] = strip
    mean = float(squared.mean(dtype=float))
    return Embedding(linear, landmarks, squared, float(squared.max()), mean)
