"""A metric together with the bins' structure."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import block_diag, csr_array, eye_array

from hilbertian.cache.hdf5 import load
from hilbertian.metrics.base import Metric
from hilbertian.metrics.registry import MetricLike, resolve


@dataclass(frozen=True)
class Distance:
    spec: MetricLike
    structure: Any = None  # the bins' similarity or else what the metric's `Traits.needs` names

    @classmethod
    def load(cls, spec: str | dict[str, Any], structure: Path | None) -> "Distance":
        return cls(spec, load(structure, "similarity")["matrix"] if structure else None)

    @cached_property
    def metric(self) -> Metric:
        return resolve(self.spec, self.structure)

    @property
    def similarity(self) -> Any:
        return None if self.metric.traits.needs else self.structure

    def strips(self, counts: csr_array, threads: int) -> Iterator[tuple[int, NDArray[np.float64]]]:
        """The lower triangle of d² among `counts`, a few rows at a time."""
        from hilbertian.pairwise.distances import distance_strips

        return distance_strips(
            counts, None, self.metric, similarity=self.similarity, n_jobs=threads
        )

    def between(self, new: csr_array, known: csr_array, threads: int = 1) -> NDArray[np.float64]:
        """d², where `new` may have further columns: bins that are similar only to themselves."""
        from hilbertian.pairwise.distances import filled_distances

        new, similarity = self.metric.known(new), self.similarity
        if unseen := new.shape[1] - known.shape[1]:
            arrays = (known.data, known.indices, known.indptr)
            known = csr_array(arrays, shape=(known.shape[0], new.shape[1]))
            if similarity is not None:
                similarity = block_diag([csr_array(similarity), eye_array(unseen)], format="csr")
        return filled_distances(new, known, self.metric, similarity=similarity, n_jobs=threads)
