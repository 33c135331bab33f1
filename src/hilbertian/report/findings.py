"""A closer look at a data set and its winner: mistakes, near twins, influential bins, totals."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation.comparison import Comparison, Standing
from hilbertian.evaluation.results import TEST, DatasetResults, Method
from hilbertian.learning.scoring import error_rate
from hilbertian.report import scores

MAJORITY = Method("plain", "majority", "none")

_MISTAKES, _TWINS, _BINS, _CONFUSIONS, _REASONS = 12, 6, 8, 8, 10


@dataclass(frozen=True)
class Mistake:
    sample: int
    predicted: str
    margin: float  # the predicted class's decision value, less the true class's


@dataclass(frozen=True)
class Twins:
    """The first split's test samples that have a near twin in the training part."""

    count: int
    tested: int
    error_with: float  # among those that have one
    error_without: float | None  # among the rest, if there are any
    examples: list[tuple[int, int]]  # a test sample and its twin

    @property
    def flatter(self) -> bool:
        """Whether they are many enough, and easier than the rest, to lower the error."""
        is_easier = self.error_without is not None and self.error_with < self.error_without
        return is_easier and self.count >= self.tested / 10


@dataclass(frozen=True)
class Totals:
    """The row totals of one class, before rows are scaled to mass 1."""

    label: str
    samples: int
    lower_quartile: float
    median: float
    upper_quartile: float


def ranked(comparison: Comparison) -> list[tuple[Method, Standing]]:
    """The winner, the other methods by CV error, and then the baselines."""
    return sorted(
        comparison.standings.items(),
        key=lambda item: (item[0] != comparison.winner, item[0].is_baseline, item[1].cv_error),
    )


def confusion(results: DatasetResults, method: Method) -> NDArray:
    """The confusion matrix, summed over the repeats."""
    y = results.y[np.nonzero(results.folds == TEST)[1]]
    predicted = np.concatenate([run.predicted for run in results.evaluations[method]])
    return scores.confusion(y, predicted, len(results.classes))


def commonest_confusions(results: DatasetResults, method: Method) -> list[tuple[str, str, int]]:
    """True class, predicted class and count."""
    counts, classes = confusion(results, method), results.classes.tolist()
    np.fill_diagonal(counts, 0)
    cells = (divmod(cell, len(classes)) for cell in _largest(counts.ravel(), _CONFUSIONS))
    return [(classes[row], classes[column], int(counts[row, column])) for row, column in cells]


def roc_curves(results: DatasetResults, method: Method) -> list[tuple[NDArray, NDArray]]:
    y = results.y
    curves = (
        scores.roc_curve(y[folds == TEST], run.decision)
        for folds, run in zip(results.folds, results.evaluations[method], strict=True)
    )
    return [curve for curve in curves if curve is not None]


def worst_mistakes(results: DatasetResults, method: Method) -> list[Mistake]:
    """The first split's mistakes that the method was surest of."""
    run, tested = results.evaluations[method][0], np.flatnonzero(results.folds[0] == TEST)
    y, classes = results.y[tested], results.classes.tolist()
    wrong = np.flatnonzero(run.predicted != y)
    margins = run.decision[wrong, run.predicted[wrong]] - run.decision[wrong, y[wrong]]
    return [
        Mistake(int(tested[wrong[i]]), classes[run.predicted[wrong[i]]], float(margins[i]))
        for i in np.argsort(-margins, kind="stable")[:_MISTAKES]
    ]


def near_twins(results: DatasetResults, method: Method) -> Twins | None:
    twin, tested = results.insight.twin, np.flatnonzero(results.folds[0] == TEST)
    has_twin = twin >= 0
    if not has_twin.any():
        return None
    y, predicted = results.y[tested], results.evaluations[method][0].predicted

    def error(among: NDArray[np.bool_]) -> float:
        return float(error_rate(y[among], predicted[among], results.scoring))

    return Twins(
        count=int(has_twin.sum()),
        tested=len(tested),
        error_with=error(has_twin),
        error_without=None if has_twin.all() else error(~has_twin),
        examples=[(int(tested[i]), int(twin[i])) for i in np.flatnonzero(has_twin)[:_TWINS]],
    )


def influential_bins(results: DatasetResults) -> dict[str, list[tuple[str, float]]]:
    """For each class, the bins whose removal lowers its decision value most, and by how much."""
    return {
        label: [(results.dataset.bins[b], float(falls[b])) for b in _largest(falls, _BINS)]
        for label, falls in zip(results.classes.tolist(), results.insight.influence, strict=True)
    }


def totals_by_class(results: DatasetResults) -> list[Totals]:
    totals, y = results.dataset.counts.sum(axis=1), results.y
    return [
        Totals(label, int((y == c).sum()), *np.percentile(totals[y == c], [25, 50, 75]))
        for c, label in enumerate(results.classes.tolist())
    ]


def skipped_by_reason(results: DatasetResults) -> list[tuple[str, list[str]]]:
    """The commonest reasons for leaving a sample out, each with its samples."""
    samples = defaultdict(list)
    for skipped in results.dataset.skipped:
        samples[skipped.reason].append(skipped.sample)
    return sorted(samples.items(), key=lambda item: -len(item[1]))[:_REASONS]


def _largest(values: NDArray, most: int) -> list[int]:
    """The places of the largest positive values, in falling order."""
    positive = np.flatnonzero(values > 0)
    return positive[np.argsort(-values[positive], kind="stable")[:most]].tolist()
