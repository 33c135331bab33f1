"""The measures of each task, with each tested sample's influence on them.

Every measure is computed as a loss; AUC, average precision and R² are reported as 1 − loss.
NumPy alone: scikit-learn is slow to import, and gives no influence values.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation.scored import Floats, Scored
from hilbertian.learning.survival.concordance import pairs_by_sample
from hilbertian.learning.tasks import TASKS

Ranking = tuple[float, Floats, float]
"""A measure of one class against the rest, each sample's influence, and the measure's bias."""


@dataclass(frozen=True)
class Loss:
    """A loss over the rows of a `Scored`, each of which has an influence and a weight.

    To first order, the mean loss less its true value is the sum of the influence values.
    """

    by_split: Floats  # NaN where it is undefined, as an AUC is on one class
    influence: Floats
    weights: Floats  # each test's share in the mean
    maximum: float = 1.0  # the worst possible loss
    optimism: float = 0.0  # how much too low small test sets make it, on average
    drift: float = 0.0  # a variance that no tested sample shows: that of the threshold

    @property
    def value(self) -> float:
        defined = self.by_split[~np.isnan(self.by_split)]
        return float(defined.mean()) if len(defined) else np.nan


@dataclass(frozen=True)
class Measure:
    title: str
    loss: Callable[[Scored], Loss]
    higher_is_better: bool = False
    has_unit: bool = False  # that of the labels, so its size is unknown


def threshold_counts(is_positive: NDArray[np.bool_], scores: Floats) -> tuple[NDArray, ...]:
    """Each sample's rank among the distinct scores, highest first, and the numbers of true and
    false positives down to each rank."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    return ranks, *(np.bincount(ranks, side).cumsum() for side in (is_positive, ~is_positive))


def _mean(scored: Scored, loss: NDArray, maximum: float, strata: NDArray | None = None) -> Loss:
    """The mean over the splits of the mean over their strata of the rows' losses."""
    split = np.unique_inverse(scored.repeat)[1]
    stratum = np.zeros_like(split) if strata is None else strata
    sizes = np.zeros((split.max() + 1, stratum.max() + 1))
    np.add.at(sizes, (split, stratum), 1)
    shares = 1 / (sizes[split, stratum] * np.count_nonzero(sizes, axis=1)[split])
    centres = np.bincount(stratum, shares * loss)[stratum] / np.bincount(stratum, shares)[stratum]
    weights = shares / len(sizes)
    by_split = np.bincount(split, shares * loss).clip(max=maximum)
    return Loss(by_split, weights * (loss - centres), weights, maximum)


def _error(scored: Scored) -> Loss:
    return _mean(scored, scored.predicted != scored.y, 1)


def _balanced_error(scored: Scored) -> Loss:
    return _mean(scored, scored.predicted != scored.y, 1, strata=scored.y)


def _wrong_among(column: str, is_positive: bool, scored: Scored) -> Loss:
    """The share of mistakes among the rows whose `y`, or `predicted`, is one of two classes."""
    among = (getattr(scored, column) == scored.positive) == is_positive
    split = np.unique_inverse(scored.repeat)[1] * bool(scored.cohorts)  # few splits have enough
    wrong, sizes = scored.predicted != scored.y, np.bincount(split, among)
    by_split = np.bincount(split, among * wrong) / np.where(sizes > 0, sizes, np.nan)
    weights = among / sizes.clip(1)[split] / max(np.count_nonzero(sizes), 1)
    return Loss(by_split, weights * (wrong - weights @ wrong), weights)


def _rate(column: str, is_positive: bool, scored: Scored) -> Loss:
    """The saved model sets a threshold of its own, which strays as those of the splits do.

    A few cases set it for a sensitivity, and it then moves the specificity of many controls.
    """
    loss = _wrong_among(column, is_positive, scored)
    if scored.offsets is None or not scored.offsets.any():
        return loss
    each = scored.offsets[np.unique(scored.repeat, return_index=True)[1][:10]]
    moved = (replace(scored, offsets=0 * scored.offsets + own) for own in each)
    rates = np.array([_wrong_among(column, is_positive, table).value for table in moved])
    rates = rates[~np.isnan(rates)]
    return replace(loss, drift=float(rates.var(ddof=1))) if len(rates) > 1 else loss


def _brier(scored: Scored) -> Loss:
    """As in scikit-learn: summed over the classes, and halved where there are two."""
    p = scored.decision * np.nan if scored.probabilities is None else scored.probabilities
    maximum = 1 if p.shape[1] == 2 else 2
    squares = (p - (scored.y[:, None] == range(p.shape[1]))) ** 2
    return _mean(scored, squares.sum(axis=1) * maximum / 2, maximum)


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


def _ranking_loss(measure: Callable[[NDArray[np.bool_], Floats], Ranking], scored: Scored) -> Loss:
    """1 − the mean of a measure of one class against the rest, over the classes of each split."""
    splits = scored.splits
    values = np.full((len(splits), scored.decision.shape[1]), np.nan)
    influences, weights, optimism = [], [], 0.0
    for row, split in zip(values, splits, strict=True):
        influence, sides = np.zeros(len(split)), split.one_vs_rest()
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


def _mse(scored: Scored) -> Loss:
    return _mean(scored, (scored.predicted - scored.y) ** 2, np.inf)


def _mae(scored: Scored) -> Loss:
    return _mean(scored, abs(scored.predicted - scored.y), np.inf)


def _uncovered(scored: Scored) -> Loss:
    assert scored.margins is not None
    return _mean(scored, abs(scored.predicted - scored.y) > scored.margins, 1)


def _root(split: Scored) -> Floats:
    """Each row's loss is the root's tangent at the mean squared error."""
    squares = (split.predicted - split.y) ** 2
    root = np.sqrt(squares.mean())
    return (root + squares / root) / 2 if root else squares


def _unexplained(split: Scored) -> Floats:
    """1 − R². Each row's loss is the ratio's tangent at the two means."""
    squares, spread = (split.predicted - split.y) ** 2, (split.y - split.y.mean()) ** 2
    variance = spread.mean() if np.ptp(split.y) else np.nan
    ratio = squares.mean() / variance
    return ratio + (squares - ratio * spread) / variance


def _pooled(losses: Callable[[Scored], Floats], scored: Scored) -> Loss:
    """A ratio or a root of a small test set's mean is biased, so only cohorts are kept apart."""
    if not scored.cohorts:
        scored = replace(scored, repeat=np.zeros_like(scored.repeat))
    return _mean(scored, np.concatenate([losses(split) for split in scored.splits]), np.inf)


def _discordance(scored: Scored) -> Loss:
    """1 − the mean C-index of the splits. A sample weighs as the comparable pairs that it is in."""
    counts = [
        pairs_by_sample(split.y["time"], split.y["event"], split.predicted)
        for split in scored.splits
    ]
    concordant, pairs = np.concatenate(counts, axis=1)
    split = np.unique_inverse(scored.repeat)[1]
    totals = np.bincount(split, pairs)
    by_split = 1 - np.bincount(split, concordant) / np.where(totals > 0, totals, np.nan)
    shares = 1 / (totals.clip(1)[split] * max(np.count_nonzero(totals), 1))
    weights, own = shares * pairs, np.nan_to_num(by_split)[split]
    # Each pair has two samples, hence the 2. As in an AUC, what centring within a split hides
    # shows between the splits.
    within = 2 * shares * (pairs - concordant - own * pairs)
    return Loss(by_split, within + weights * (own - weights @ own), weights)


def _smooth_losses(split: Scored) -> Floats:
    return split.target.squared_errors(split.decision)


MEASURES = {
    "error": Measure("error", _error),
    "balanced_error": Measure("balanced error", _balanced_error),
    "roc_auc": Measure("AUC", partial(_ranking_loss, _auc), higher_is_better=True),
    "average_precision": Measure(
        "average precision", partial(_ranking_loss, _average_precision), higher_is_better=True
    ),
    "brier": Measure("Brier score", _brier),
    "sensitivity": Measure("sensitivity", partial(_rate, "y", True), True),
    "specificity": Measure("specificity", partial(_rate, "y", False), True),
    "ppv": Measure("positive predictive value", partial(_rate, "predicted", True), True),
    "npv": Measure("negative predictive value", partial(_rate, "predicted", False), True),
    "r2": Measure("R²", partial(_pooled, _unexplained), higher_is_better=True),
    "mae": Measure("mean absolute error", _mae, has_unit=True),
    "rmse": Measure("root mean squared error", partial(_pooled, _root), has_unit=True),
    "coverage": Measure("coverage of the 90% interval", _uncovered, higher_is_better=True),
    "mse": Measure("mean squared error", _mse, has_unit=True),
    "c_index": Measure("C-index", _discordance, higher_is_better=True),
    "explained_randomness": Measure(
        "explained randomness", partial(_pooled, _smooth_losses), higher_is_better=True
    ),
}

RATES = ("sensitivity", "specificity", "ppv", "npv")
CALIBRATION = ("calibration_slope", "calibration_intercept")
"""With two classes, these follow the task's own measures in estimates.csv."""

QUOTED = {
    scoring: measure for task in TASKS.values() for scoring, measure in task.measures.quoted.items()
}
"""The measure that the verdict quotes for a `scoring`, where it is another."""
