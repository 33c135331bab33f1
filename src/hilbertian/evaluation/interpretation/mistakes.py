"""Which test samples a model got wrong, and which a near twin made easy."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation.measures import MEASURES
from hilbertian.evaluation.scored import Scored

_MISTAKES, _TWINS = 12, 6  # how many examples are kept


@dataclass(frozen=True)
class Mistake:
    """A wrong answer for one test sample."""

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


def confusion(table: Scored) -> NDArray:
    """Count the answers of all repeats: rows are the true classes, and columns the predicted."""
    classes = len(table.classes)
    return np.bincount(table.y * classes + table.predicted, None, classes**2).reshape(classes, -1)


def worst_mistakes(table: Scored) -> list[Mistake]:
    """Return the samples that were furthest wrong, each at its first test."""
    table = table[np.unique(table.sample, return_index=True)[1]]
    misses = table.target.misses(table.predicted)
    table, sizes = table[misses != 0], misses[misses != 0]
    rows = np.arange(len(table))
    if table.probabilities is not None:
        sizes = 1 - table.probabilities[rows, table.y]
    elif table.task.has_classes:
        scores = table.decision + (0 if table.offsets is None else table.offsets)
        sizes = scores[rows, table.predicted] - scores[rows, table.y]
    predicted, worst = table.named(table.predicted), np.argsort(-sizes, kind="stable")[:_MISTAKES]
    return [Mistake(int(table.sample[i]), predicted[i], float(sizes[i])) for i in worst]


def near_twins(table: Scored, twin: NDArray[np.intp], scoring: str) -> Twins | None:
    """Compare the first split's loss with and without twins. `twin` is that of `Insight`."""
    split, has_twin = table.splits[0], twin >= 0
    if not has_twin.any():
        return None
    measure = scoring if scoring == "balanced_error" else table.task.measures.plain
    sides = [rows for rows in (has_twin, ~has_twin) if rows.any()]
    return Twins(
        count=int(has_twin.sum()),
        tested=len(split),
        measure=measure,
        losses=[MEASURES[measure].loss(split[rows]).value for rows in sides],
        examples=[(int(split.sample[i]), int(twin[i])) for i in np.flatnonzero(has_twin)[:_TWINS]],
    )
