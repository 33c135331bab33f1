"""What a finished experiment holds: the input of the statistics, the tables and the report."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hilbertian.readers.dataset import Dataset

TEST = -1
"""The fold number of a test sample."""


def class_numbers(dataset: Dataset) -> tuple[NDArray[np.str_], NDArray[np.intp]]:
    """The classes in sorted order, and each sample's place among them."""
    return np.unique(dataset.labels, return_inverse=True)


def fold_indices(folds: NDArray[np.intp]) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """(training samples, held-out samples) for each fold. TEST samples are in neither."""
    return [
        (np.flatnonzero((folds != fold) & (folds != TEST)), np.flatnonzero(folds == fold))
        for fold in range(folds.max() + 1)
    ]


@dataclass(frozen=True)
class Method:
    """A cell of the table. A baseline has its name as `metric`, and the transform `none`."""

    similarity: str  # `plain` where there is none
    metric: str
    transform: str  # direct, gaussian or none

    @property
    def is_baseline(self) -> bool:
        return self.transform == "none"


@dataclass(frozen=True)
class Evaluation:
    """One method on one split: its cross-validation, and its refit's answers on the test part.

    Classes are numbered in sorted order of their names. Test samples keep the data set's order.
    """

    penalties: NDArray[np.float64]  # the grid of C, ascending; [nan] for a baseline
    lambda_factors: NDArray[np.float64]  # ascending; [nan] unless gaussian
    cv_errors: NDArray[np.float64]  # penalties × lambda_factors, measured by `scoring`
    chosen: tuple[int, int]  # the winning point of cv_errors
    gamma: float  # λ; nan unless gaussian
    scale: float  # the factor of d²; nan for a baseline
    predicted: NDArray[np.intp]  # the class of each test sample
    decision: NDArray[np.float64]  # test samples × classes; the largest wins
    unconverged: int  # how many fits stopped at the solver's iteration limit
    seconds: float  # wall time of the cross-validation and refit

    @property
    def cv_error(self) -> float:
        return float(self.cv_errors[self.chosen])


@dataclass(frozen=True)
class Insight:
    """The winning method, looked at closely on the first split."""

    coordinates: NDArray[np.float64]  # samples × 2: classical MDS of the winner's distances
    influence: NDArray[np.float64]  # classes × bins; see insight.py
    twin: NDArray[np.intp]  # for each test sample, its near twin in the training part, or -1


@dataclass(frozen=True)
class DatasetResults:
    """Everything that was learnt about one data set."""

    name: str
    format: str
    dataset: Dataset
    scoring: str  # error or balanced_error
    class_weight: str | None
    approximate: bool  # `solver: features`
    outer_folds: bool  # the repeats are the folds of one partition, not independent splits
    folds: NDArray[np.intp]  # repeats × samples: the fold, or TEST
    duplicates: int  # samples whose histogram equals an earlier one's
    evaluations: dict[Method, list[Evaluation]]  # in the config's order; one for each repeat
    distance_seconds: dict[tuple[str, str], float]  # by (similarity, metric)
    # Schoenberg's test, by (similarity, metric), for metrics with no guarantee:
    # whether it passed, and the least eigenvalue as a share of the largest.
    schoenberg: dict[tuple[str, str], tuple[bool, float]]
    insight: Insight

    @property
    def classes(self) -> NDArray[np.str_]:
        return class_numbers(self.dataset)[0]

    @property
    def y(self) -> NDArray[np.intp]:
        """The class number of each sample."""
        return class_numbers(self.dataset)[1]
