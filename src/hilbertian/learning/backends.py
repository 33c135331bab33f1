"""A common interface to the exact and approximate solvers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.distance import Distance
from hilbertian.learning.predictor import Machine
from hilbertian.learning.scaling import scale_and_sigma
from hilbertian.learning.svm.machine import fit_machine
from hilbertian.learning.svm.path import held_out_decisions
from hilbertian.learning.training import HeldOut, Split, Training


class Backend(ABC):
    """A solver, bound to a distance and to training samples.

    The kernel is −scale·d² where gamma is None, and else exp(−gamma·scale·d²). A grid gives gamma
    as a factor over `sigma`.
    """

    def __init__(self, distance: Distance, training: Training, largest: float, threads: int):
        self.distance, self.training, self.threads = distance, training, threads
        structural = distance.similarity is not None
        self.scale, self.sigma = scale_and_sigma(distance.metric, structural, largest)

    @abstractmethod
    def cross_validate(
        self, splits: Sequence[Split], penalties: Sequence[float], gammas: Sequence[float | None]
    ) -> Iterator[HeldOut]:
        """The held-out decisions at all (ascending) penalties, for one gamma after another."""

    @abstractmethod
    def fit(self, penalty: float, gamma: float | None) -> Machine:
        """Train on all the samples."""

    @property
    def _options(self) -> dict[str, Any]:
        weights = {name: getattr(self.training, name) for name in ("class_weight", "sample_weight")}
        return {"scale": self.scale, "threads": self.threads, **weights}


class ExactSVM(Backend):
    """On all training d², which are rounded to float32. `largest` is their unrounded maximum."""

    def __init__(
        self,
        distance: Distance,
        training: Training,
        squared: NDArray[np.float32],
        largest: float,
        threads: int,
    ) -> None:
        super().__init__(distance, training, largest, threads)
        self._problem = squared, training.y

    def cross_validate(
        self, splits: Sequence[Split], penalties: Sequence[float], gammas: Sequence[float | None]
    ) -> Iterator[HeldOut]:
        return held_out_decisions(*self._problem, splits, penalties, gammas, **self._options)

    def fit(self, penalty: float, gamma: float | None) -> Machine:
        return fit_machine(*self._problem, penalty, gamma, **self._options)


class ApproximateSVM(Backend):
    """On the metric's feature map or on Nyström's, in memory that is linear in the samples."""

    def __init__(self, distance: Distance, training: Training, gaussian: bool, threads: int):
        from hilbertian.learning.linear import learner

        metric, similarity = distance.metric, distance.similarity
        rows = learner.embed(
            training.counts, metric, similarity, gaussian=gaussian, threads=threads
        )
        super().__init__(distance, training, rows.largest, threads)
        self._solver, self._problem = learner, (rows, training.y)

    def cross_validate(
        self, splits: Sequence[Split], penalties: Sequence[float], gammas: Sequence[float | None]
    ) -> Iterator[HeldOut]:
        return self._solver.held_out_decisions(
            *self._problem, splits, penalties, gammas, **self._options
        )

    def fit(self, penalty: float, gamma: float | None) -> Machine:
        return self._solver.fit_approximate(*self._problem, penalty, gamma, **self._options)
