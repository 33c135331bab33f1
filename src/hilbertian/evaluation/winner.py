"""The method that cross-validation chose for a data set, and the model that is made from it."""

from dataclasses import dataclass

import numpy as np

from hilbertian.evaluation.results import Evaluation, Method, class_numbers, fold_indices
from hilbertian.evaluation.selection import Candidate
from hilbertian.learning.scoring import best_point
from hilbertian.learning.search import search
from hilbertian.learning.training import Indices
from hilbertian.model.predictions import Trained
from hilbertian.readers.dataset import Dataset


@dataclass(frozen=True)
class Winner:
    method: Method
    candidate: Candidate
    evaluations: list[Evaluation]  # one for each repeat


def refit(winner: Winner, dataset: Dataset, folds: Indices, threads: int) -> Trained:
    """Train on all samples but those of a fixed test part.

    C and λ are the point with the lowest CV error, as a mean over the repeats. The probabilities
    are calibrated on the held-out decisions of `folds`, at that point.
    """
    train = np.flatnonzero(~np.array(dataset.is_test or [False] * len(folds)))
    backend, _ = winner.candidate.backend(dataset, train, train[:0], threads)
    mean_errors = np.mean([run.cv_errors for run in winner.evaluations], axis=0)
    point = winner.candidate.grid.at(best_point(mean_errors))
    splits = fold_indices(folds[train])
    found = search(backend, splits, point)
    return Trained(
        classes=class_numbers(dataset)[0].tolist(),
        bins=dataset.bins,
        seen=dataset.counts[train].sum(axis=0) > 0,
        preprocessing=dataset.preprocessing,
        predictor=found.predictor(backend.training, splits),
        settings={
            **vars(winner.method),
            "C": point.penalties[0],
            "gamma": found.gammas[0],
            "scale": backend.scale,
            "class_weight": winner.candidate.class_weight,
            "approximate": winner.candidate.gram is None,
            "n_train": len(train),
        },
    )
