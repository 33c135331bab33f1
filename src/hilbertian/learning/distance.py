"""A distance between samples: a representation, and a metric with the bins' structure."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import block_diag, csr_array, eye_array

from hilbertian.learning.training import Training
from hilbertian.metrics.base import Metric
from hilbertian.metrics.registry import MetricLike, resolve
from hilbertian.pairwise.distances import measure_distances, measure_strips
from hilbertian.representations.representation import Representation


@dataclass(frozen=True, eq=False)
class Distance:
    spec: MetricLike
    structure: Any = None  # what a named metric's `Traits.needs` names, or the bins' similarity
    representation: Representation = field(default_factory=Representation)

    @cached_property
    def metric(self) -> Metric:
        return resolve(self.spec, self.structure)

    @property
    def similarity(self) -> Any:
        taken = isinstance(self.spec, str) and self.metric.traits.needs
        return None if taken else self.structure

    @property
    def uses_labels(self) -> bool:
        return self.representation.bin_weights == "relevance"

    def fit(self, training: Training) -> "Distance":
        """With what the representation and the metric learn from the training samples."""
        representation = self.representation.fit(training.counts, training.task)
        spec = self.spec
        if self.metric.traits.learns:
            spec = self.metric.fit(representation(training.counts)).spec()
        return replace(self, spec=spec, representation=representation)

    def measures(self, counts: csr_array) -> csr_array:
        return self.representation(self.metric.known(counts))

    def strips(
        self, counts: csr_array, threads: int, rows: range | None = None
    ) -> Iterator[tuple[int, NDArray[np.float64]]]:
        """The lower triangle of d² among `counts`, a few rows at a time."""
        measures, similarity = self.measures(counts), self.similarity
        return measure_strips(
            measures, None, self.metric, similarity=similarity, threads=threads, rows=rows
        )

    def between(self, new: csr_array, known: csr_array, threads: int = 1) -> NDArray[np.float64]:
        """d² of `measures`. `new` may have further bins, which are similar only to themselves."""
        similarity = self.similarity
        if unseen := new.shape[1] - known.shape[1]:
            arrays = (known.data, known.indices, known.indptr)
            known = csr_array(arrays, shape=(known.shape[0], new.shape[1]))
            if similarity is not None:
                similarity = block_diag([csr_array(similarity), eye_array(unseen)], format="csr")
        return measure_distances(new, known, self.metric, similarity=similarity, threads=threads)
