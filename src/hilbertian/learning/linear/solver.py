"""Cross-validation and the final fit of an SVM, in time and memory linear in the samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.learning.kernel_machine import KernelMachine
from hilbertian.learning.linear.descent import Hyperplane, Rows, solve_c_path
from hilbertian.learning.linear.feature_map import FeatureMap, feature_map
from hilbertian.learning.linear.nystroem import Projection, choose_landmarks, project
from hilbertian.learning.one_vs_all import ClassWeight, by_class, class_signs, training_weights
from hilbertian.learning.training import HeldOut, Split
from hilbertian.metrics.base import BinwiseMetric, Metric
from hilbertian.pairwise.distances import measure_distances, measure_strips
from hilbertian.threads import Pool

CV_TOLERANCE, REFIT_TOLERANCE = 1e-2, 1e-3


@dataclass(frozen=True)
class Mapped:
    """The training samples under the metric's own feature map, for the direct kernel."""

    map: FeatureMap
    rows: Rows
    largest: float  # d² among the landmarks
    mean: float


@dataclass(frozen=True)
class Landmarked:
    """The training samples by their distances to landmarks, for any kernel."""

    landmarks: NDArray[np.intp]
    squared: NDArray[np.float32]  # samples × landmarks, unscaled
    largest: float
    mean: float

    def project(self, gamma: float | None, scale: float, threads: int) -> Projection:
        return project(self.squared, self.landmarks, gamma, scale, threads)


Embedding = Mapped | Landmarked


@dataclass(frozen=True)
class LinearMachine:
    """A one-vs-all SVM on a feature map, as plain arrays."""

    frequencies: NDArray[np.float64]
    weights: NDArray[np.float64]
    power: float
    normals: NDArray[np.float64]  # features × classes
    intercepts: NDArray[np.float64]
    unconverged: int  # two-class fits that were stopped at the limit of work

    support = None

    def decide(self, measures: csr_array) -> NDArray[np.float64]:
        """Samples × classes. Further columns are unseen bins, which only keep their mass."""
        mapping = FeatureMap(self.frequencies, self.weights, self.power)
        seen = measures[:, : len(self.normals) // mapping.width]
        return mapping(seen) @ self.normals + self.intercepts


def embed(
    measures: csr_array, metric: Metric, similarity: Any, *, landmarks_only: bool, threads: int = 1
) -> Embedding:
    """Prepare the training samples. `similarity`, if any, is known to be definite."""
    landmarks = choose_landmarks(measures.shape[0])
    if isinstance(metric, BinwiseMetric) and similarity is None and not landmarks_only:
        mapping = feature_map(metric)
        among = measure_distances(measures[landmarks], None, metric, threads=threads)
        rows = Rows.of(mapping(measures, np.float32))
        return Mapped(mapping, rows, float(among.max()), float(among.mean()))
    squared = np.empty((measures.shape[0], len(landmarks)), np.float32)
    for first, strip in measure_strips(
        measures, measures[landmarks], metric, similarity=similarity, threads=threads
    ):
        squared[first : first + len(strip)] = strip
    return Landmarked(landmarks, squared, float(squared.max()), squared.mean(dtype=float).item())


def held_out_decisions(
    embedding: Embedding,
    y: NDArray[np.intp],
    splits: Sequence[Split],
    penalties: Sequence[float],
    gammas: Sequence[float | None],
    *,
    scale: float = 1.0,
    classes: int | None = None,
    class_weight: ClassWeight = None,
    sample_weight: NDArray[np.float64] | None = None,
    threads: int = 1,
) -> Iterator[HeldOut]:
    """Train one-vs-all SVMs on each split and ascending penalty; yield once for each of `gammas`.

    The result does not depend on `threads`, to the bit.
    """
    signs = class_signs(y, classes)
    starts = np.cumsum([0, *(len(held_out) for _, held_out in splits)])

    def validate(rows: Rows, factor: float, decisions: NDArray, task: tuple[int, int]) -> int:
        problem, fold = task
        train, held_out = splits[fold]
        weights = training_weights(y, train, class_weight, sample_weight)
        path = solve_c_path(
            rows, signs[problem], weights, [factor * C for C in penalties], CV_TOLERANCE
        )
        unconverged = 0
        for at_penalty, plane in zip(decisions, path, strict=True):
            at_penalty[starts[fold] : starts[fold + 1], problem] = plane.decisions[held_out]
            unconverged += not plane.converged
        return unconverged

    def cross_validate(gamma: float | None) -> HeldOut:
        if isinstance(embedding, Mapped):
            rows, factor = embedding.rows, _penalty_factor(gamma, scale)
        else:
            projection = embedding.project(gamma, scale, threads)
            rows, factor = Rows.of(projection.features), 1.0
        decisions = np.empty((len(penalties), starts[-1], len(signs)))
        tasks = product(range(len(signs)), range(len(splits)))
        with Pool(threads) as pool:
            unconverged = sum(pool.map(partial(validate, rows, factor, decisions), tasks))
        return HeldOut(by_class(decisions, axis=2), unconverged)

    return map(cross_validate, gammas)


def fit_approximate(
    embedding: Embedding,
    y: NDArray[np.intp],
    penalty: float,
    gamma: float | None,
    *,
    scale: float = 1.0,
    classes: int | None = None,
    class_weight: ClassWeight = None,
    sample_weight: NDArray[np.float64] | None = None,
    threads: int = 1,
) -> LinearMachine | KernelMachine:
    """Train on all samples. A `KernelMachine` has the landmarks as its support."""
    weights = training_weights(y, np.arange(len(y)), class_weight, sample_weight)

    def fit(rows: Rows, penalty: float) -> tuple[NDArray[np.float64], NDArray[np.float64], int]:
        def separate(signs: NDArray[np.float64]) -> Hyperplane:
            return next(solve_c_path(rows, signs, weights, [penalty], REFIT_TOLERANCE))

        with Pool(threads) as pool:
            planes = list(pool.map(separate, class_signs(y, classes)))
        return (
            by_class(np.column_stack([plane.normal for plane in planes]), axis=1),
            by_class(np.array([plane.intercept for plane in planes]), axis=0),
            sum(not plane.converged for plane in planes),
        )

    if isinstance(embedding, Mapped):
        mapping = embedding.map
        fitted = fit(embedding.rows, _penalty_factor(gamma, scale) * penalty)
        return LinearMachine(mapping.frequencies, mapping.weights, mapping.power, *fitted)
    projection = embedding.project(gamma, scale, threads)
    return projection.machine(*fit(Rows.of(projection.features), penalty))


def _penalty_factor(gamma: float | None, scale: float) -> float:
    """K = −scale·d² acts as 2·scale·⟨φ, φ⟩, and a factor on the kernel is a factor on C."""
    if gamma is not None:
        raise ValueError("The Gaussian transform needs an embedding on landmarks.")
    return 2 * scale
