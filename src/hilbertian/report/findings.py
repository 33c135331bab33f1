"""A closer look at a data set and its saved model: mistakes, near twins, bins and totals."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation.comparison import Comparison, MethodResult
from hilbertian.evaluation.measures import MEASURES
from hilbertian.evaluation.results import DatasetResults, Method
from hilbertian.evaluation.scored import Scored
from hilbertian.readers.taxonomy import shortened

_MISTAKES, _TWINS, _CONFUSIONS, _REASONS = 12, 6, 8, 10


@dataclass(frozen=True)
class Mistake:
    sample: int
    predicted: str | float
    size: float  # the probability of any other class, the answer's lead, or the absolute residual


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
    name: str  # as in the CSV files
    short: str  # for a figure
    importance: float
    direction: int
    stability: float


def ranked(comparison: Comparison) -> list[tuple[Method, MethodResult]]:
    """The winner, and the other methods by CV loss. Baselines are left out."""
    return sorted(
        ((key, result) for key, result in comparison.methods.items() if isinstance(key, Method)),
        key=lambda item: (item[0] != comparison.winner, item[1].cv_loss),
    )


def members(results: DatasetResults) -> dict[Method, float]:
    """The methods that make up the saved model, the heaviest first, with their weights."""
    listed = sorted(results.members, key=lambda member: -member["weight"])
    return {Method(*(each[f.name] for f in fields(Method))): each["weight"] for each in listed}


def confusion(table: Scored) -> NDArray:
    """Counts over all repeats, with a row for each true class and a column for each answer."""
    classes = len(table.classes)
    return np.bincount(table.y * classes + table.predicted, None, classes**2).reshape(classes, -1)


def commonest_confusions(table: Scored) -> list[tuple[str, str, int]]:
    """True class, predicted class and count."""
    counts, classes = confusion(table), table.classes
    np.fill_diagonal(counts, 0)
    cells = (divmod(cell, len(classes)) for cell in _largest(counts.ravel(), _CONFUSIONS))
    return [(classes[row], classes[column], int(counts[row, column])) for row, column in cells]


def worst_mistakes(table: Scored) -> list[Mistake]:
    """The samples that were furthest wrong, each at its first test."""
    table = table[np.unique(table.sample, return_index=True)[1]]
    table = table[table.predicted != table.y]
    sizes, rows = abs(table.predicted - table.y), np.arange(len(table))
    if table.probabilities is not None:
        sizes = 1 - table.probabilities[rows, table.y]
    elif table.classes:
        scores = table.decision + (0 if table.offsets is None else table.offsets)
        sizes = scores[rows, table.predicted] - scores[rows, table.y]
    predicted, worst = table.named(table.predicted), np.argsort(-sizes, kind="stable")[:_MISTAKES]
    return [Mistake(int(table.sample[i]), predicted[i], float(sizes[i])) for i in worst]


def near_twins(results: DatasetResults, table: Scored) -> Twins | None:
    twin, split = results.insight.twin, table.splits[0]
    if not (has_twin := twin >= 0).any():
        return None
    plain = "error" if table.classes else "mae"  # which any handful of samples has
    measure = results.scoring if results.scoring == "balanced_error" else plain
    return Twins(
        count=int(has_twin.sum()),
        tested=len(split),
        measure=measure,
        losses=[MEASURES[measure].loss(split[m]).value for m in (has_twin, ~has_twin) if m.any()],
        examples=[(int(split.sample[i]), int(twin[i])) for i in np.flatnonzero(has_twin)[:_TWINS]],
    )


def top_bins(results: DatasetResults, most: int) -> dict[str | None, list[Bin]]:
    names, own = results.bins, results.dataset
    shorter = (
        [*shortened(own.bins, own.lineages), *names[len(own.bins) :]]
        if own.kind != "points"
        else names
    )
    found = results.importance
    return {
        label: [
            Bin(b, names[b], _short(shorter[b], names[b]), *rest)
            for b, *rest in found.ranked(row)[:most]
        ]
        for row, label in enumerate(results.outputs)
        if found
        and (results.sought is None or results.sought[0] == row)  # one is the other reversed
    }


def _short(shorter: str, whole: str) -> str:
    """Without its lineage, also in a further view, but never cut off."""
    view, colon, rest = shorter.partition(": ")
    name = f"{view}: {shortened([rest])[0]}" if colon else shorter
    return whole if name.endswith("…") else name


def strata(results: DatasetResults) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Named sets of samples with like labels: the classes, or the quarters of the values."""
    y, numbers = results.y, results.task.strata()
    for number in np.unique(numbers):
        ends = dict.fromkeys(f"{end(y[numbers == number]):.4g}" for end in (min, max))
        name = results.classes[number] if len(results.classes) else " to ".join(ends)
        yield str(name), numbers == number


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
