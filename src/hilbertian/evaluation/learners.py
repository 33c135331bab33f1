"""The two solvers behind one face, each bound to a set of training samples."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertian.cache.gram import read_blocks
from hilbertian.evaluation.results import class_numbers
from hilbertian.learning.distance import Classifier, Distance
from hilbertian.learning.scaling import scale_and_sigma
from hilbertian.learning.svm.machine import fit_machine
from hilbertian.learning.svm.path import HeldOut, held_out_decisions
from hilbertian.readers.dataset import Dataset

Numbers = NDArray[np.intp]


class Learner:
    """Exact, on the cached Gram matrix; or, where `gram` is None, through a feature map."""

    def __init__(
        self,
        distance: Distance,
        gram: str | None,
        dataset: Dataset,
        is_test: NDArray[np.bool_],
        *,
        gaussian: bool,
        class_weight: str | None,
        threads: int,
    ) -> None:
        train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
        self.y = class_numbers(dataset)[1][train]
        self._distance, self._threads = distance, threads
        self._training, self._test = dataset.counts[train], dataset.counts[test]
        self._test_block: NDArray[np.float32] | None = None
        self._data: Any
        self._held_out: Any
        self._fit: Any
        if gram:
            (self._data, self._test_block), largest = read_blocks(Path(gram), [train, test], train)
            self._held_out, self._fit = held_out_decisions, fit_machine
        else:
            from hilbertian.learning.linear import learner
            from hilbertian.pairwise.histograms import as_histograms

            self._data = learner.embed(
                as_histograms(self._training),
                distance.metric,
                distance.similarity,
                gaussian=gaussian,
                threads=threads,
            )
            self._held_out, self._fit = learner.held_out_decisions, learner.fit_approximate
            largest = self._data.largest
        structural = distance.similarity is not None
        self.scale, self.sigma = scale_and_sigma(distance.metric, structural, largest)
        self._options = {"scale": self.scale, "class_weight": class_weight, "threads": threads}

    def held_out(
        self,
        splits: Sequence[tuple[Numbers, Numbers]],
        penalties: Sequence[float],
        gammas: Sequence[float | None],
    ) -> Iterator[HeldOut]:
        """For each gamma, the decisions on the held-out samples. Indices count training samples."""
        return self._held_out(self._data, self.y, splits, penalties, gammas, **self._options)

    def fit(self, penalty: float, gamma: float | None) -> Classifier:
        machine = self._fit(self._data, self.y, penalty, gamma, **self._options)
        return Classifier.of(self._distance, machine, self._training)

    def decide_test(self, classifier: Classifier) -> NDArray[np.float64]:
        machine: Any = classifier.machine
        if self._test_block is None:
            return classifier.decide(self._test, self._threads)
        return machine.decide(self._test_block[:, machine.support])
