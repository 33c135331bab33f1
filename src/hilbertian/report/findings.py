"""A closer look at a data set and its saved model: mistakes, near twins, bins and totals."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.evaluation.comparison import SELECTED, Comparison, MethodResult, predictions
from hilbertian.evaluation.measures import MEASURES, Floats, Predictions
from hilbertian.evaluation.results import TEST, DatasetResults, Evaluation, Importance, Method
from hilbertian.readers.taxonomy import short_names
from hilbertian.report.views import view_of

_MISTAKES, _TWINS, _CONFUSIONS, _REASONS = 12, 6, 8, 10


@dataclass(frozen=True)
class Mistake:
    sample: int
    predicted: str | float
    size: float  # the predicted class's lead over the true one, or the absolute residual


@dataclass(frozen=True)
class Twins:
    """The first split's test samples that have a near twin in the training set."""

    count: int
    tested: int
    measure: str
    losses: list[float]  # among those that have one, and among the rest if there are any
    examples: list[tuple[int, int]]  # a test sample and its twin

    @property
    def lower_the_loss(self) -> bool:
        """Whether they are many, and clearly easier than the rest."""
        return self.losses[0] < 0.8 * self.losses[-1] and self.count >= self.tested / 10


@dataclass(frozen=True)
class Bin:
    column: int
    name: str
    importance: float
    direction: int
    stability: float  # NaN from a single split


@dataclass(frozen=True)
class Totals:
    """The row totals of samples with like labels, before rows are scaled to mass 1."""

    label: str
    samples: int
    lower_quartile: float
    median: float
    upper_quartile: float


def loss_surface(run: Evaluation) -> Floats:
    """What selection minimised, over the grid."""
    return run.cv_errors if run.cv_losses is None else run.cv_losses


def ranked(comparison: Comparison) -> list[tuple[Method, MethodResult]]:
    """The winner, and the other methods by CV loss. Baselines are left out."""
    return sorted(
        (item for item in comparison.methods.items() if not item[0].is_baseline),
        key=lambda item: (item[0] != comparison.winner, item[1].cv_loss),
    )


def members(results: DatasetResults, comparison: Comparison) -> list[Method]:
    """The methods that make up the saved model."""
    weighted = [method for method, result in comparison.methods.items() if result.weight > 0]
    return weighted if results.ensemble else [comparison.winner]


def confusion(results: DatasetResults) -> NDArray:
    """Counts over all repeats, with a row for each true class and a column for each answer."""
    y, n_classes = results.y[np.nonzero(results.folds == TEST)[1]], len(results.classes)
    predicted = np.concatenate([selected.predicted for selected in results.selected])
    return np.bincount(y * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, -1)


def commonest_confusions(results: DatasetResults) -> list[tuple[str, str, int]]:
    """True class, predicted class and count."""
    counts, classes = confusion(results), results.classes.tolist()
    np.fill_diagonal(counts, 0)
    cells = (divmod(cell, len(classes)) for cell in _largest(counts.ravel(), _CONFUSIONS))
    return [(classes[row], classes[column], int(counts[row, column])) for row, column in cells]


def worst_mistakes(results: DatasetResults) -> list[Mistake]:
    """The samples that were furthest wrong, each at its first test."""
    view, splits = view_of(results), predictions(results)[SELECTED]
    samples, first = np.unique(np.nonzero(results.folds == TEST)[1], return_index=True)
    sizes = np.concatenate([view.misses(split) for split in splits])[first]
    predicted = [answer for split in splits for answer in view.predicted(split)]
    return [
        Mistake(int(samples[i]), predicted[first[i]], float(sizes[i]))
        for i in np.argsort(-sizes, kind="stable")[:_MISTAKES]
        if sizes[i] > -np.inf
    ]


def near_twins(results: DatasetResults) -> Twins | None:
    twin, tested = results.insight.twin, np.flatnonzero(results.folds[0] == TEST)
    has_twin = twin >= 0
    if not has_twin.any():
        return None
    y, selected = results.y[tested], results.selected[0]
    is_balanced = results.scoring == "balanced_error"
    measure = results.scoring if is_balanced else view_of(results).plain_measure
    subsets = [
        Predictions(y[among], selected.predicted[among], selected.decision[among])
        for among in (has_twin, ~has_twin)
        if among.any()
    ]
    return Twins(
        count=int(has_twin.sum()),
        tested=len(tested),
        measure=measure,
        losses=[MEASURES[measure].loss([subset]).value for subset in subsets],
        examples=[(int(tested[i]), int(twin[i])) for i in np.flatnonzero(has_twin)[:_TWINS]],
    )


def top_bins(results: DatasetResults, most: int) -> dict[str | None, list[Bin]]:
    """Each class's most important bins: the saved model's, or the winner's on the first split."""
    signed, names = csr_array(results.insight.influence), short_names(results.dataset)
    found = results.importance or Importance(
        abs(signed), signed.sign().astype(int), signed * np.nan
    )
    return {
        label: [
            Bin(b, names[b], size, sign, stability)
            for b, size, sign, stability in found.ranked(row)[:most]
        ]
        for row, label in enumerate(view_of(results).classes)
    }


def totals_by_label(results: DatasetResults) -> list[Totals]:
    totals = results.dataset.counts.sum(axis=1)
    return [
        Totals(label, int(among.sum()), *np.percentile(totals[among], [25, 50, 75]))
        for label, among in view_of(results).strata()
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
