"""Which bins a predictor relies on, judged on samples that it was not trained on.

A bin's contribution to a sample is how far the decision falls when the bin is emptied. Its
importance for a class is the covariance of that contribution with membership of the class: the
part of the held-out signal that is due to this bin. A bin that only fits noise gets about 0.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from hilbertian.encoders.proportions import Roots
from hilbertian.encoders.quantiles import Quantiles
from hilbertian.engines.layout import with_values, without_empty_bins
from hilbertian.evaluation.results import Importance
from hilbertian.learning.ensemble import Fit
from hilbertian.learning.predictor import Predictor
from hilbertian.learning.tasks import Task
from hilbertian.learning.training import MAIN, Indices, Split, Training

TOP = 15
"""`stability` is the share of splits in which a bin is among this many."""

MOST_SAMPLES = 2000

_COPIES = 5000
_EXAMINED, _LEAST_EXAMINED = 160, 20  # bins: over all classes, and for each


def bin_importance(
    fit: Callable[[Indices], Predictor],
    training: Training,
    splits: Sequence[Split],
    copies: int,
    threads: int = 1,
) -> Importance:
    """`fit` trains on some samples. Each split predicts for about `copies` altered samples."""
    signals, effects = [], []
    for train, held_out in splits:
        examined = _most_associated(training[train])
        held_out = _within_budget(training.counts, held_out, examined, copies)
        signal, effect = _contributions(fit(train), training[held_out], examined, threads)
        signals.append(signal)
        effects.append(effect)
    signal, effect, top = (sum(x[1:], x[0]) for x in (signals, effects, [*map(_top, signals)]))
    importance = (signal / len(splits)).maximum(0)
    listed = (importance > 0).astype(np.int8)
    return Importance(importance, listed - 2 * listed * (effect < 0), listed * top / len(splits))


def of_fit(fit: Fit, training: Training, splits: Sequence[Split], threads: int) -> Importance:
    """Each split trains the members anew."""
    return bin_importance(
        lambda train: fit.retrained(training[train], threads), training, splits, _COPIES, threads
    )


def subsample(task: Task, most: int = MOST_SAMPLES) -> Indices:
    """About `most`, with each class's share of them, but ten of a small class."""
    strata, share = task.strata(), most / len(task.y)
    parts = (np.flatnonzero(strata == each) for each in np.unique(strata))
    return np.sort(np.concatenate([at_most(p, max(round(share * len(p)), 10)) for p in parts]))


def at_most(samples: Indices, most: int) -> Indices:
    """A seeded draw, in ascending order."""
    if len(samples) <= most:
        return samples
    return np.sort(np.random.default_rng(0).choice(samples, most, replace=False))


def _top(signal: csr_array) -> csr_array:
    """1 for each output's `TOP` bins, and for those that tie with the last."""
    rows = np.split(signal.data, signal.indptr[1:-1])
    return with_values(signal, np.concatenate([row >= _least(row, TOP) for row in rows]) * 1.0)


def _least(values: NDArray[np.float64], count: int) -> float:
    """The least of the `count` largest positive values."""
    values = values[values > 0]
    return np.partition(values, -min(count, len(values)))[-count:].min() if len(values) else np.inf


def _most_associated(training: Training) -> csr_array:
    """Outputs × bins: those whose quantiles correlate most with each output, either way."""
    counts, _, bins = without_empty_bins(training.counts, training.counts)
    ranks = Quantiles().fit(counts, training.task).transform(counts)
    targets = training.task.targets()
    spreads = np.sqrt((ranks.power(2).mean(axis=0) - ranks.mean(axis=0) ** 2).clip(min=1e-12))
    count, chosen = max(_EXAMINED // targets.shape[1], _LEAST_EXAMINED), []
    for target in (targets - targets.mean(axis=0)).T:
        strength = abs(target @ ranks) / spreads
        strong = np.flatnonzero(strength >= _least(strength, count))
        chosen.append(np.sort(strong[np.argsort(-strength[strong], kind="stable")[:count]]))
    columns, starts = bins[np.concatenate(chosen)], np.cumsum([0, *map(len, chosen)])
    shape = len(chosen), training.counts.shape[1]
    return csr_array((np.ones(len(columns), np.bool_), columns, starts), shape)


def _within_budget(
    counts: csr_array, samples: Indices, examined: csr_array, copies: int
) -> Indices:
    filled = max(np.isin(counts[samples].indices, examined.indices).sum() / len(samples), 1)
    return at_most(samples, max(int(copies / filled), 20))


def _contributions(
    predictor: Predictor, held_out: Training, examined: csr_array, threads: int
) -> tuple[csr_array, csr_array]:
    """Outputs × bins: the covariance of a bin's contribution with the target, and with the bin."""
    counts, samples = held_out.counts, len(held_out.y)
    bins = np.unique(examined.indices)
    rows, places = counts[:, bins].nonzero()
    # Without its only bin, a sample would have no histogram.
    rows, places = (each[np.diff(counts.indptr)[rows] > 1] for each in (rows, places))
    emptied = counts[rows]
    emptied.data[emptied.indices == np.repeat(bins[places], np.diff(emptied.indptr))] = 0
    decisions = predictor.decide({MAIN: vstack([counts, emptied], format="csr")}, threads)

    outputs, copies = examined[:, bins[places]].nonzero()
    rows, places = rows[copies], places[copies]
    falls = (decisions[rows, outputs] - decisions[samples + copies, outputs]) / samples
    targets = held_out.task.targets()
    roots = Roots().transform(counts)[:, bins].toarray()
    factors = (
        (targets - targets.mean(axis=0))[rows, outputs],
        (roots - roots.mean(axis=0))[rows, places],
    )
    signal, effect = (
        csr_array((falls * factor, (outputs, bins[places])), examined.shape) for factor in factors
    )
    return signal, effect
