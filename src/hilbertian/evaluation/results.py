"""What a finished experiment holds: the input of the statistics, the tables and the report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.errors import InputError, suggestion
from hilbertian.learning.method import Method
from hilbertian.learning.tasks import TASKS, Task
from hilbertian.learning.training import MAIN, Training
from hilbertian.readers.dataset import Dataset

TEST = -1
"""The fold number of a test sample."""


def task_of(dataset: Dataset) -> Task:
    return TASKS[dataset.task].of(dataset.labels)


def samples_of(dataset: Dataset, class_weight: str | None) -> Training:
    return Training({MAIN: dataset.counts}, task_of(dataset), "balanced" if class_weight else None)


def check_positive(positive: str | None, dataset: Dataset) -> None:
    if positive is not None and positive not in dataset.labels:
        raise InputError(
            f"`positive` names {positive!r}, which is not one of the classes. "
            + suggestion(positive, sorted(set(dataset.labels)))
        )


def fold_indices(folds: NDArray[np.intp]) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """(training samples, held-out samples) for each fold. TEST samples are in neither."""
    return [
        (np.flatnonzero((folds != fold) & (folds != TEST)), np.flatnonzero(folds == fold))
        for fold in range(folds.max() + 1)
    ]


@dataclass(frozen=True)
class Evaluation:
    """One method on one split: its cross-validation, and its refit's answers on the test part.

    Classes are numbered in sorted order of their names. Test samples keep the data set's order.
    In regression, `decision` has one column, which is the prediction.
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
    # What selection minimised, where that is a smooth loss and not `cv_errors`. The same shape.
    cv_losses: NDArray[np.float64] | None = None
    held_out: NDArray[np.float64] | None = None  # training samples × classes, at the chosen point
    probabilities: NDArray[np.float64] | None = None  # test samples × classes; None in regression

    @property
    def cv_error(self) -> float:
        return float(self.cv_errors[self.chosen])

    @property
    def cv_loss(self) -> float:
        """What methods are ranked by."""
        return self.cv_error if self.cv_losses is None else float(self.cv_losses[self.chosen])


@dataclass(frozen=True)
class Selected:
    """What the saved model's procedure does on one split: the ensemble, or that split's winner."""

    weights: dict[Method, float]  # they sum to 1
    predicted: NDArray
    decision: NDArray[np.float64]
    probabilities: NDArray[np.float64] | None


@dataclass(frozen=True)
class Importance:
    """Each array is classes × bins. Regression has one row."""

    importance: csr_array  # at least 0; bins with 0 are not listed
    direction: csr_array  # 1 where more of the bin speaks for the class, else −1
    stability: csr_array  # the share of splits in which the bin is among the top

    def ranked(self, row: int) -> list[tuple[int, float, int, float]]:
        """Column, importance, direction and stability of the bins that matter for one class."""
        columns = np.sort(self.importance[[row]].nonzero()[1])
        if not len(columns):
            return []
        figures = (each[np.full(len(columns), row), columns] for each in vars(self).values())
        listed = zip(*(each.tolist() for each in (columns, *figures)), strict=True)
        return sorted(listed, key=lambda entry: -entry[1])

    def rows(self, classes: Sequence[Any], bins: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
        """Class, bin, rank, importance, direction and stability, for each bin that matters."""
        for row, name in enumerate(classes):
            for rank, (column, *figures) in enumerate(self.ranked(row), 1):
                yield name, bins[column], rank, *figures


@dataclass(frozen=True)
class Association:
    """PERMANOVA for one distance. The omnibus test has the metric `omnibus`, and no R²."""

    similarity: str
    metric: str
    representation: str
    r2: float
    p_value: float


@dataclass(frozen=True)
class Insight:
    """The winning method, looked at closely on the first split."""

    coordinates: NDArray[np.float64]  # samples × 2: classical MDS of the winner's distances
    influence: csr_array  # classes × bins, and dense in format version 1; see importance.py
    twin: NDArray[np.intp]  # for each test sample, its near twin in the training part, or -1
    subjects: str | None = None  # see subjects.py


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
    selected: list[Selected] = field(default_factory=list)  # one for each repeat
    protocol: str = "paper"  # or recommended
    learner: str = "svm"  # or ridge
    ensemble: bool = False
    min_prevalence: float = 0.0
    positive: str | None = None  # the config's key, if it was given
    importance: Importance | None = None
    associations: list[Association] = field(default_factory=list)
    subjects: str | None = None  # a column that looks like the samples' subjects, but is no `group`

    @cached_property
    def task(self) -> Task:
        return task_of(self.dataset)

    @property
    def classes(self) -> NDArray[np.str_]:
        return self.task.classes

    @property
    def y(self) -> NDArray:
        """The class number of each sample or, in regression, its value."""
        return self.task.y
