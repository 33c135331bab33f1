"""The measures of each task, with each tested sample's influence on them.

Every measure is computed as a loss; AUC, average precision and R² are reported as 1 − loss.
NumPy alone: scikit-learn is slow to import, and gives no influence values.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ranking = tuple[float, Floats, float]
"""A measure of one class against the rest, each sample's influence, and the measure's bias."""


@dataclass(frozen=True)
class Predictions:
    """One method's answers on one test set."""

    y: NDArray
    predicted: NDArray
    decision: Floats  # samples × classes; in regression, the prediction
    probabilities: Floats | None = None
    positive: int = 1  # of two classes, the one that the curves are about

    def one_vs_rest(self) -> dict[int, tuple[NDArray[np.bool_], Floats]]:
        """Which samples are of a class, and their scores for it, where both sides were tested."""
        present = np.unique(self.y).tolist()
        if len(present) == 1:
            return {}
        if self.decision.shape[1] == 2:
            c = self.positive
            return {c: (self.y == c, self.decision[:, c] - self.decision[:, 1 - c])}
        return {c: (self.y == c, self.decision[:, c]) for c in present}


Splits = Sequence[Predictions]


@dataclass(frozen=True)
class Loss:
    """A loss over several test sets. `influence` and `weights` run through them end to end.

    To first order, the mean loss less its true value is the sum of the influence values.
    """

    by_split: Floats  # NaN where it is undefined, as an AUC is on one class
    influence: Floats
    weights: Floats  # each test's share in the mean
    maximum: float = 1.0  # the worst possible loss
    optimism: float = 0.0  # how much too low small test sets make it, on average

    @property
    def value(self) -> float:
        defined = self.by_split[~np.isnan(self.by_split)]
        return float(defined.mean()) if len(defined) else np.nan


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    loss: Callable[[Splits], Loss]
    higher_is_better: bool = False
    # A ratio or a root of a small test set's mean is biased, so these pool the test sets.
    is_pooled: bool = False
    has_unit: bool = False  # that of the labels, so its size is unknown


def pool(splits: Splits) -> Predictions:
    """Several test sets as one."""
    probabilities = [split.probabilities for split in splits if split.probabilities is not None]
    return Predictions(
        np.concatenate([split.y for split in splits]),
        np.concatenate([split.predicted for split in splits]),
        np.concatenate([split.decision for split in splits]),
        np.concatenate(probabilities) if len(probabilities) == len(splits) else None,
        splits[0].positive,
    )


def threshold_counts(is_positive: NDArray[np.bool_], scores: Floats) -> tuple[NDArray, ...]:
    """Each sample's rank among the distinct scores, highest first, and the numbers of true and
    false positives down to each rank."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    return ranks, *(np.bincount(ranks, side).cumsum() for side in (is_positive, ~is_positive))


def _mean(losses: Sequence[NDArray], maximum: float, strata: Sequence[NDArray] = ()) -> Loss:
    """The mean over the splits of the mean over their strata of the samples' losses."""
    split = np.repeat(np.arange(len(losses)), [len(part) for part in losses])
    loss, stratum = np.concatenate(losses), np.concatenate(strata or [np.zeros_like(split)])
    sizes = np.zeros((len(losses), stratum.max() + 1))
    np.add.at(sizes, (split, stratum), 1)
    shares = 1 / (sizes[split, stratum] * np.count_nonzero(sizes, axis=1)[split])
    centres = np.bincount(stratum, shares * loss)[stratum] / np.bincount(stratum, shares)[stratum]
    weights = shares / len(losses)
    by_split = np.bincount(split, shares * loss).clip(max=maximum)
    return Loss(by_split, weights * (loss - centres), weights, maximum)


def _error(splits: Splits) -> Loss:
    return _mean([split.predicted != split.y for split in splits], 1)


def _balanced_error(splits: Splits) -> Loss:
    return _mean([s.predicted != s.y for s in splits], 1, [split.y for split in splits])


def _brier(splits: Splits) -> Loss:
    """As in scikit-learn: summed over the classes, and halved where there are two."""
    maximum = 1 if splits[0].decision.shape[1] == 2 else 2
    losses = []
    for split in splits:
        if (p := split.probabilities) is None:
            losses.append(np.full(len(split.y), np.nan))
        else:
            losses.append(((p - (split.y[:, None] == range(p.shape[1]))) ** 2).sum(axis=1))
    return _mean([loss * maximum / 2 for loss in losses], maximum)


def _auc(is_positive: NDArray[np.bool_], scores: Floats) -> Ranking:
    """DeLong's placements: the share of the other side that each sample is ranked right against."""
    ranks, true, false = threshold_counts(is_positive, scores)
    above_true, above_false = ((n - np.diff(n, prepend=0) / 2) / n[-1] for n in (true, false))
    placements = np.where(is_positive, 1 - above_false[ranks], above_true[ranks])
    auc = placements[is_positive].mean()
    return auc, (placements - auc) / np.where(is_positive, true[-1], false[-1]), 0


def _average_precision(is_positive: NDArray[np.bool_], scores: Floats) -> Ranking:
    """The influence is the derivative by a sample's weight: through its own precision, if it is
    positive, and through that of each positive ranked no higher."""
    ranks, true, false = threshold_counts(is_positive, scores)
    precision, found = true / (true + false), np.diff(true, prepend=0)
    average = found @ precision / true[-1]
    steps = found / (true + false)
    gain, cost = (np.cumsum(terms[::-1])[::-1][ranks] for terms in (steps, steps * precision))
    influence = (is_positive * (precision[ranks] - average + gain) - cost) / true[-1]
    # Each positive counts itself as a hit. This is how far its precision falls without it.
    bias = steps @ (false / np.maximum(true + false - 1, 1)) / true[-1]
    return average, influence, bias


def _ranking_loss(measure: Callable[[NDArray[np.bool_], Floats], Ranking], splits: Splits) -> Loss:
    """1 − the mean of a measure of one class against the rest, over the classes of each split."""
    values = np.full((len(splits), splits[0].decision.shape[1]), np.nan)
    influences, weights, optimism = [], [], 0.0
    for row, split in zip(values, splits, strict=True):
        influence, sides = np.zeros(len(split.y)), split.one_vs_rest()
        for c, side in sides.items():
            row[c], part, bias = measure(*side)
            optimism += bias / len(sides)
            influence += part / len(sides)
        sizes = np.bincount(split.y)
        influences.append(influence)
        weights.append(bool(sides) / (sizes[split.y] * np.count_nonzero(sizes)))

    # Centring within a split hides much of a small class's variance, and all of a lone sample's.
    # It shows between the splits, and goes back to the class's samples.
    known = np.ma.masked_invalid(values)
    deviations = (known - known.mean(axis=0)).filled(0) / known.count(axis=1).clip(1)[:, None]
    for influence, deviation, split in zip(influences, deviations, splits, strict=True):
        influence += deviation[split.y] / np.bincount(split.y)[split.y]
    defined = max(int(np.count_nonzero(known.count(axis=1))), 1)
    return Loss(
        1 - known.mean(axis=1).filled(np.nan),
        -np.concatenate(influences) / defined,
        np.concatenate(weights) / defined,
        optimism=optimism / defined,
    )


def _squared_errors(split: Predictions) -> Floats:
    return (split.decision[:, 0] - split.y) ** 2


def _mse(splits: Splits) -> Loss:
    return _mean([_squared_errors(split) for split in splits], np.inf)


def _mae(splits: Splits) -> Loss:
    return _mean([abs(split.decision[:, 0] - split.y) for split in splits], np.inf)


def _rmse(splits: Splits) -> Loss:
    """Each sample's loss is the root's tangent at its split's mean squared error."""
    losses = []
    for squares in map(_squared_errors, splits):
        root = np.sqrt(squares.mean())
        losses.append((root + squares / root) / 2 if root else squares)
    return _mean(losses, np.inf)


def _unexplained(splits: Splits) -> Loss:
    """1 − R². Each sample's loss is the ratio's tangent at its split's two means."""
    losses = []
    for split in splits:
        squares, spread = _squared_errors(split), (split.y - split.y.mean()) ** 2
        variance = spread.mean() if np.ptp(split.y) else np.nan
        ratio = squares.mean() / variance
        losses.append(ratio + (squares - ratio * spread) / variance)
    return _mean(losses, np.inf)


MEASURES = {
    measure.name: measure
    for measure in (
        Measure("error", "error", _error),
        Measure("balanced_error", "balanced error", _balanced_error),
        Measure("roc_auc", "AUC", lambda s: _ranking_loss(_auc, s), higher_is_better=True),
        Measure(
            "average_precision",
            "average precision",
            lambda s: _ranking_loss(_average_precision, s),
            higher_is_better=True,
        ),
        Measure("brier", "Brier score", _brier),
        Measure("r2", "R²", _unexplained, higher_is_better=True, is_pooled=True),
        Measure("mae", "mean absolute error", _mae, has_unit=True),
        Measure("rmse", "root mean squared error", _rmse, is_pooled=True, has_unit=True),
        Measure("mse", "mean squared error", _mse, has_unit=True),
    )
}

REPORTED = {
    "classification": ("error", "balanced_error", "roc_auc", "average_precision", "brier"),
    "regression": ("r2", "mae", "rmse"),
}
"""The measures of each task in estimates.csv."""

QUOTED = {"mse": "r2"}
"""The measure that the verdict quotes for a `scoring`, where it is another."""
