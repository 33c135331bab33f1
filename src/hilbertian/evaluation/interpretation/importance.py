"""Which bins carry the signal that a model has found.

A bin's importance for a class is the correlation of its ranks with membership of the class, times
their correlation with the model's held-out score for it. Bins that stand in for each other are so
all found, whichever of them the model leans on. A bin counts only if its correlation is beyond
the largest that shuffled labels give any bin (Westfall and Young, 1993).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from hilbertian.encoders.quantiles import Quantiles
from hilbertian.encoders.steps import Ranks
from hilbertian.engines.layout import in_bins
from hilbertian.evaluation.interpretation.exchange import Exchange, Floats, codes_of, indicators
from hilbertian.evaluation.results import Importance
from hilbertian.learning.tasks import Task
from hilbertian.learning.training import Indices
from hilbertian.readers.assembly.prevalence import FEWEST_SUBJECTS, subjects_per_bin

TOP = 15
"""`stability` is the share of splits in which a bin is among this many."""

MOST_SAMPLES, SHUFFLES = 2000, 99
_OUTPUTS = 16  # at a time, so that memory does not grow as classes × bins


def bin_importance(
    tables: Sequence[tuple[csr_array, bool]],
    task: Task,
    scores: Floats,
    folds: Indices,
    groups: Any,
    cohorts: Any,
) -> Importance:
    """`scores` are held out, in `folds`. Three or more cohorts take the place of those.

    `tables` are the views, each with whether it holds numbers. Their bins follow one another.
    """
    n, rows = len(folds), subsample(task)
    group = codes_of(np.array(range(n) if groups is None else groups)[rows])
    cohort = codes_of(np.array([0] * n if cohorts is None else cohorts)[rows])
    parts = cohort if cohort.max() >= 2 else folds[rows]
    own = [(Ranks() if signed else Quantiles(), values[rows]) for values, signed in tables]
    ranks = hstack([each.fit(values, task).transform(values) for each, values in own], "csr")
    # A marker is named in the report, so it must be one that several subjects have.
    bins, width = np.flatnonzero(subjects_per_bin(ranks, group) >= FEWEST_SUBJECTS), ranks.shape[1]
    if not len(bins):
        nothing = csr_array((task.targets().shape[1], width))
        return Importance(nothing, nothing.astype(np.int8), nothing)
    ranks = in_bins(ranks, bins)
    targets, scores, levels = task[rows].targets(), scores[rows], indicators(cohort)
    whole, exchange = _Correlation(ranks, levels), Exchange.of(targets, levels, group, cohort)
    rests = {part: _Correlation(ranks[parts != part], levels[parts != part]) for part in set(parts)}

    found, maxima = [], []
    for start in range(0, targets.shape[1], _OUTPUTS):
        target, score = (each[:, start : start + _OUTPUTS] for each in (targets, scores))
        blocks = exchange.permuted(whole.residuals(target), SHUFFLES, np.random.default_rng(0))
        maxima.append([abs(whole(y.T)).max(axis=1, initial=0) for block in blocks for y in block])
        observed, limits = whole(target), np.sort(maxima[-1][1:], axis=0)[-(SHUFFLES + 1) // 20]
        importance = (observed * whole(score)).clip(0) * (abs(observed) > limits[:, None])
        tops = [_top(abs(rest(target[parts != part]))) for part, rest in rests.items()]
        figures = importance, np.sign(observed), np.mean(tops, axis=0)
        found.append([csr_array(each * (importance > 0)) for each in figures])
    # Some of many classes would pass by chance, so the best of them must stand out as well.
    best = (np.hstack(maxima) / np.hstack(maxima).mean(axis=0).clip(1e-9)).max(axis=1)
    placed = csr_array((np.ones(len(bins)), (np.arange(len(bins)), bins)), (len(bins), width))
    placed *= np.mean(best >= best[0]) <= 0.05
    importance, signs, stability = (vstack(part) @ placed for part in zip(*found, strict=True))
    return Importance(importance, signs.astype(np.int8), stability)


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


class _Correlation:
    """Of any columns with each bin, within the levels that the indicators mark."""

    def __init__(self, ranks: csr_array, levels: Floats) -> None:
        self._ranks, self._basis = ranks, levels / np.sqrt(levels.sum(axis=0).clip(1))
        squares = ranks.power(2).sum(axis=0) - ((self._basis.T @ ranks) ** 2).sum(axis=0)
        self._lengths = np.sqrt(squares.clip(1e-9))

    def residuals(self, columns: Floats) -> Any:
        return columns - self._basis @ (self._basis.T @ columns)

    def __call__(self, columns: Floats) -> Any:
        centred = self.residuals(columns)
        return (
            (centred / np.linalg.norm(centred, axis=0).clip(1e-9)).T @ self._ranks / self._lengths
        )


def _top(strengths: Floats) -> Any:
    """1 for each row's `TOP` bins, and for those that tie with the last."""
    return 1.0 * (strengths >= np.sort(strengths, axis=1)[:, -TOP:][:, :1])
