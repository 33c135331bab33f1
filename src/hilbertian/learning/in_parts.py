"""A method whose distances, cross-validation or both were computed beforehand, in parts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.backends import Backend, Gammas, Gram
from hilbertian.learning.method import MethodSpec
from hilbertian.learning.predictor import Member
from hilbertian.learning.training import HeldOut, Split, Training


@dataclass(frozen=True)
class InParts(MethodSpec):
    """It gives the same results as the plain `MethodSpec`, and can be used once."""

    strips: Iterable[tuple[int, NDArray[np.float64]]] | None = None  # of d² in training
    folds: Sequence[Iterable[HeldOut]] = ()  # for each part: its decisions at each λ, or none

    def backend(self, training: Training, threads: int, gram: Gram | None = None) -> Backend:
        distance = self.distance
        # The strips' distance is fitted on all of `training`, so no fold may use it with labels.
        if self.strips is not None and (self.folds or not distance.uses_labels):
            distance, gram = distance.fit(training), Gram.of(self.strips, len(training.y))
        backend = MethodSpec(distance, self.learner, self.grid).backend(training, threads, gram)
        return _Validated(backend, self.folds) if self.folds else backend


class _Validated(Backend):
    """It joins the parts' held-out decisions, and leaves the refit to another backend."""

    def __init__(self, backend: Backend, folds: Sequence[Iterable[HeldOut]]) -> None:
        self.problem, self.training = backend.problem, backend.training
        self.scale, self.sigma = backend.scale, backend.sigma
        self._backend, self._folds = backend, folds

    def cross_validate(
        self, splits: Sequence[Split], penalties: Sequence[float], gammas: Gammas
    ) -> Iterator[HeldOut]:
        for column in zip_longest(*self._folds):
            parts = [part for part in column if part is not None]
            decisions = np.concatenate([part.decisions for part in parts], axis=1)
            yield HeldOut(decisions, sum(part.unconverged for part in parts))

    def fit(self, penalty: float, gamma: float | None) -> Member:
        member = self._backend.fit(penalty, gamma)
        self.scale = self._backend.scale
        return member
