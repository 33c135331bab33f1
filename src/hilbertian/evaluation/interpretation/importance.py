"""Which bins a predictor relies on, judged on samples that it was not trained on.

A bin's contribution to a sample is how far the decision falls when the bin is emptied. Its
importance for a class is the covariance of that contribution with membership of the class: the
part of the held-out signal that is due to this bin. A bin that only fits noise gets about 0.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from hilbertian.evaluation.results import Importance
from hilbertian.learning.ensemble import Fit
from hilbertian.learning.predictor import Predictor
from hilbertian.learning.tasks import Task
from hilbertian.learning.training import Indices, Split, Training
from hilbertian.representations.representation import Representation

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
        signals.append(csr_array(signal))
        effects.append(csr_array(effect))
    top = np.zeros(signal.shape)
    for each in signals:
        values = each.toarray()
        least = np.sort(values, axis=1)[:, -TOP:][:, :1]
        top += (values >= least) & (values > 0)
    return Importance(
        importance=(sum(signals[1:], signals[0]).toarray() / len(splits)).clip(min=0),
        direction=np.where(sum(effects[1:], effects[0]).toarray() < 0, -1, 1).astype(np.int8),
        stability=top / len(splits),
    )


def of_fit(fit: Fit, training: Training, splits: Sequence[Split], threads: int) -> Importance:
    """Each split trains the members anew."""
    return bin_importance(
        lambda train: fit.retrained(training[train], threads), training, splits, _COPIES, threads
    )


def subsample(task: Task) -> Indices:
    """About `MOST_SAMPLES`, with each class's share of them, but ten of a small class."""
    strata, share = task.strata(), MOST_SAMPLES / len(task.y)
    parts = (np.flatnonzero(strata == each) for each in np.unique(strata))
    return np.sort(np.concatenate([at_most(p, max(round(share * len(p)), 10)) for p in parts]))


def at_most(samples: Indices, most: int) -> Indices:
    """A seeded draw, in ascending order."""
    if len(samples) <= most:
        return samples
    return np.sort(np.random.default_rng(0).choice(samples, most, replace=False))


def _most_associated(training: Training) -> NDArray[np.bool_]:
    """Outputs × bins: those whose quantiles correlate most with each output, either way."""
    ranks = Representation("quantile").fit(training.counts, training.task)(training.counts)
    targets = training.task.targets()
    spreads = ranks.power(2).mean(axis=0) - ranks.mean(axis=0) ** 2
    strength = abs((targets - targets.mean(axis=0)).T @ ranks) / np.sqrt(spreads.clip(min=1e-12))
    count = max(_EXAMINED // targets.shape[1], _LEAST_EXAMINED)
    examined = np.zeros(strength.shape, np.bool_)
    np.put_along_axis(examined, np.argsort(-strength, axis=1, kind="stable")[:, :count], True, 1)
    return examined & (strength > 0)


def _within_budget(counts: csr_array, samples: Indices, examined: NDArray, copies: int) -> Indices:
    filled = max(counts[samples][:, examined.any(axis=0)].nnz / len(samples), 1)
    return at_most(samples, max(int(copies / filled), 20))


def _contributions(
    predictor: Predictor, held_out: Training, examined: NDArray[np.bool_], threads: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Outputs × bins: the covariance of a bin's contribution with the target, and with the bin."""
    counts, samples = held_out.counts, len(held_out.y)
    bins = np.flatnonzero(examined.any(axis=0))
    rows, places = counts[:, bins].nonzero()
    # Without its only bin, a sample would have no histogram.
    rows, places = (each[np.diff(counts.indptr)[rows] > 1] for each in (rows, places))
    emptied = counts[rows]
    emptied.data[emptied.indices == np.repeat(bins[places], np.diff(emptied.indptr))] = 0
    decisions = predictor.decide(vstack([counts, emptied], format="csr"), threads)
    falls = decisions[rows] - decisions[samples:]

    targets = held_out.task.targets()
    roots = Representation("root")(counts)[:, bins].toarray()
    factors = (
        (targets - targets.mean(axis=0))[rows],
        (roots - roots.mean(axis=0))[rows, places, None],
    )
    signal, effect = np.zeros((2, *examined.shape))
    for total, factor in zip((signal, effect), factors, strict=True):
        np.add.at(total.T, bins[places], falls * factor / samples)
    return signal * examined, effect * examined
