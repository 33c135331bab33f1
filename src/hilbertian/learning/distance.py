"""A distance between samples: a view, its encoders, and a metric with the bins' structure."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import block_diag, csr_array, eye_array

from hilbertian.encoders.base import Encoder, encode, fit_chain
from hilbertian.encoders.proportions import Proportions
from hilbertian.learning.training import ALL, MAIN, Training, Views
from hilbertian.metrics.base import Metric
from hilbertian.metrics.parameters import traits
from hilbertian.metrics.registry import MetricLike, resolve
from hilbertian.pairwise.distances import measure_distances, measure_strips


@dataclass(frozen=True, eq=False)
class Distance:
    spec: MetricLike
    structure: Any = None  # what a named metric's `Traits.needs` names, or the bins' similarity
    encoders: tuple[Encoder, ...] = (Proportions(),)  # the last one gives positive measures
    view: str = MAIN

    @cached_property
    def metric(self) -> Metric:
        return resolve(self.spec, self.structure)

    @property
    def similarity(self) -> Any:
        taken = isinstance(self.spec, str) and self.metric.traits.needs
        return None if taken else self.structure

    @property
    def learns(self) -> bool:
        """Then it belongs to a split, and has no Gram file."""
        return traits(self.spec).learns or any(encoder.learns for encoder in self.encoders)

    @property
    def uses_labels(self) -> bool:
        return any(encoder.uses_labels for encoder in self.encoders)

    @property
    def is_additive(self) -> bool:
        """Whether its direct kernel gives a model that is one curve for each bin."""
        name = "aitchison" if traits(self.spec).learns else self.spec
        if name == "tv":
            return self.structure is None and any(encoder.stepped for encoder in self.encoders)
        return self.structure is None and name in ("hellinger", "euclidean", "aitchison")

    def without_labels(self) -> "Distance":
        return replace(self, encoders=tuple(e for e in self.encoders if not e.uses_labels))

    def fit(self, training: Training) -> "Distance":
        """With what the encoders and the metric learn from the training samples."""
        values, spec = self._values(training.views), self.spec
        encoders = fit_chain(self.encoders, values, training.task)
        if self.metric.traits.learns:
            spec = self.metric.fit(encode(encoders, values)).spec()
        return replace(self, spec=spec, encoders=encoders)

    def measures(self, views: Views) -> csr_array:
        return encode(self.encoders, self.metric.known(self._values(views)))

    def _values(self, views: Views) -> Any:
        return views if self.view == ALL else views[self.view]

    def strips(
        self, measures: csr_array, threads: int, rows: range | None = None
    ) -> Iterator[tuple[int, NDArray[np.float64]]]:
        """The lower triangle of d² among `measures`, a few rows at a time."""
        return measure_strips(
            measures, None, self.metric, similarity=self.similarity, threads=threads, rows=rows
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
