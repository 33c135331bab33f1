"""What the result files and the page show differently for classes and for numbers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation.measures import MEASURES, Floats, Predictions, threshold_counts
from hilbertian.evaluation.results import DatasetResults
from hilbertian.learning.scoring import area_under_roc, error_rate


class TaskView(Protocol):
    guess: str  # what the baseline `majority` predicts
    plain_measure: str  # a loss that any handful of samples has
    smooth_loss: str  # in words, what `Evaluation.cv_losses` holds

    @property
    def classes(self) -> list[str | None]:
        """The name of each column of a decision."""

    def predicted(self, split: Predictions) -> list:
        """The answers, in the labels' own terms."""

    def summary(self, split: Predictions) -> tuple[float, ...]:
        """summary.csv's test_error, balanced_error, macro_f1 and roc_auc."""

    def misses(self, split: Predictions) -> Floats:
        """How far wrong each answer is: −∞ for one that is no mistake."""

    def strata(self) -> Iterator[tuple[str, NDArray[np.bool_]]]:
        """Named sets of samples with like labels."""


def view_of(results: DatasetResults) -> TaskView:
    return _VIEWS[results.dataset.task](results)


def roc_curve(is_positive: NDArray[np.bool_], scores: Floats) -> tuple[Floats, Floats]:
    """False and true positive rates."""
    _, true, false = threshold_counts(is_positive, scores)
    return np.append(0, false) / false[-1], np.append(0, true) / true[-1]


class _Classification:
    guess = "the commonest class"
    plain_measure = "error"
    smooth_loss = "Brier score (summed over the classes)"

    def __init__(self, results: DatasetResults) -> None:
        self._results = results

    @cached_property
    def classes(self) -> list[str | None]:
        return self._results.classes.tolist()

    def predicted(self, split: Predictions) -> list:
        return [self.classes[c] for c in split.predicted.tolist()]

    def summary(self, split: Predictions) -> tuple[float, ...]:
        y, predicted = split.y, split.predicted
        # Macro F1 is over the classes that occur, as a label or as a prediction.
        occurrences = np.bincount(np.concatenate([y, predicted]))
        hits = np.bincount(y[y == predicted], minlength=len(occurrences))
        return (
            float(error_rate(y, predicted, "error")),
            float(error_rate(y, predicted, "balanced_error")),
            float(np.mean(2 * hits[occurrences > 0] / occurrences[occurrences > 0])),
            self._auc(split),
        )

    def _auc(self, split: Predictions) -> float:
        if len(self.classes) > 2 and self._results.scoring != "roc_auc":
            return np.nan
        sides = replace(split, positive=1).one_vs_rest().values()
        areas = [area_under_roc(scores[true], scores[~true]) for true, scores in sides]
        return float(np.mean(areas)) if areas else np.nan

    def misses(self, split: Predictions) -> Floats:
        scores = split.decision if split.probabilities is None else split.probabilities
        rows = np.arange(len(scores))
        margins = scores[rows, split.predicted] - scores[rows, split.y]
        return np.where(split.predicted == split.y, -np.inf, margins)

    def strata(self) -> Iterator[tuple[str, NDArray[np.bool_]]]:
        y = self._results.y
        return ((str(name), y == c) for c, name in enumerate(self.classes))


class _Regression:
    guess = "the mean"
    plain_measure = "mae"
    smooth_loss = "mean squared error"

    def __init__(self, results: DatasetResults) -> None:
        self._results = results
        self.classes: list[str | None] = [None]

    def predicted(self, split: Predictions) -> list:
        return split.decision[:, 0].tolist()

    def summary(self, split: Predictions) -> tuple[float, ...]:
        return MEASURES["mse"].loss([split]).value, np.nan, np.nan, np.nan

    def misses(self, split: Predictions) -> Floats:
        return abs(split.decision[:, 0] - split.y)

    def strata(self) -> Iterator[tuple[str, NDArray[np.bool_]]]:
        """The quarters of the labels."""
        y, quarters = self._results.y, self._results.task.strata()
        for quarter in np.unique(quarters):
            members = quarters == quarter
            ends = (f"{y[members].min():.4g}", f"{y[members].max():.4g}")
            yield " to ".join(dict.fromkeys(ends)), members


_VIEWS: dict[str, Callable[[DatasetResults], TaskView]] = {
    "classification": _Classification,
    "regression": _Regression,
}
