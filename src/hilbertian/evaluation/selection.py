"""One method on one split: search the grid, refit, and evaluate on the test set."""

from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from hilbertian.cache.gram import read_blocks
from hilbertian.evaluation.results import TEST, Evaluation, class_numbers, fold_indices
from hilbertian.learning.backends import ApproximateSVM, Backend, ExactSVM
from hilbertian.learning.distance import Distance
from hilbertian.learning.grids import Grid
from hilbertian.learning.search import search
from hilbertian.learning.training import Indices, Training
from hilbertian.readers.dataset import Dataset


@dataclass(frozen=True)
class Candidate:
    """How one method learns: from its cached Gram matrix or, without one, approximately."""

    distance: Distance
    gram: Path | None
    grid: Grid
    class_weight: str | None

    def backend(
        self, dataset: Dataset, train: Indices, test: Indices, threads: int
    ) -> tuple[Backend, NDArray[np.float32] | None]:
        """Also d² from `test` to `train`, where the cache holds it."""
        y = class_numbers(dataset)[1][train]
        training = Training(dataset.counts[train], y, "balanced" if self.class_weight else None)
        if self.gram is None:
            gaussian = self.grid.lambda_factors is not None
            return ApproximateSVM(self.distance, training, gaussian, threads), None
        (squared, from_test), largest = read_blocks(self.gram, [train, test], train)
        return ExactSVM(self.distance, training, squared, largest, threads), from_test


def evaluate(
    candidate: Candidate, dataset: Dataset, folds: Indices, scoring: str, threads: int
) -> Evaluation:
    """`folds` gives each sample's fold, or TEST."""
    train, test = np.flatnonzero(folds != TEST), np.flatnonzero(folds == TEST)
    backend, from_test = candidate.backend(dataset, train, test, threads)
    started = perf_counter()
    found = search(backend, fold_indices(folds[train]), candidate.grid, scoring)
    machine = found.member.machine
    if from_test is None:
        decision = found.member.decide(dataset.counts[test], threads)
    else:
        decision = machine.decide(from_test[:, machine.support])
    return Evaluation(
        penalties=np.array(candidate.grid.penalties),
        lambda_factors=np.array(candidate.grid.lambda_factors or [np.nan]),
        cv_errors=found.errors,
        chosen=found.chosen,
        gamma=found.gammas[found.chosen[1]] or np.nan,
        scale=backend.scale,
        predicted=decision.argmax(axis=1),
        decision=decision,
        unconverged=found.unconverged + machine.unconverged,
        seconds=perf_counter() - started,
    )
