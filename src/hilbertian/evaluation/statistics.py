"""Intervals and tests for error rates: exact ones for one split, the corrected t for several."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special  # scipy.stats would add most of a second to each job's start

LEVEL = 0.05
"""Differences are declared at this level, and intervals miss this often."""

Z = -float(special.ndtri(LEVEL / 2))
_BOOTSTRAP_DRAWS = 1000
_SIGN_FLIPS = 19_999

Mistakes = NDArray[np.bool_]
"""Whether each sample of a test set was misclassified."""


@dataclass(frozen=True)
class Estimate:
    """A measure, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class OuterSplit:
    """The test set of one split.

    An error is the mean, over the strata, of their shares of mistakes. The plain error has one
    stratum; the balanced error has one for each class.
    """

    samples: NDArray[np.intp]  # their numbers in the data set
    strata: NDArray[np.intp]
    groups: NDArray[np.intp] | None
    n_train: int

    @cached_property
    def shares(self) -> NDArray[np.float64]:
        """What a mistake on each sample adds to the error."""
        sizes = np.bincount(self.strata)
        return 1 / (sizes[self.strata] * np.count_nonzero(sizes))

    def error(self, wrong: Mistakes) -> float:
        errors, _ = _stratum_errors(self, wrong)
        return float(errors.sum() / len(errors))


def error_interval(splits: Sequence[OuterSplit], mistakes: Sequence[Mistakes]) -> Estimate:
    """A method's mean error over one or more splits, with its interval.

    A few splits can agree by luck, and most often do when their errors are luckily low. So the
    corrected t interval reaches at least as far as one split of all the tested samples would.
    """
    errors = np.array([split.error(wrong) for split, wrong in zip(splits, mistakes, strict=True)])
    pooled, first = _pool(splits)
    wrong = np.concatenate(mistakes)[first]
    low, high = _one_split_interval(pooled, wrong)
    below, above = max(pooled.error(wrong) - low, 0), max(high - pooled.error(wrong), 0)
    if len(splits) > 1:
        reach = t_quantile(len(splits) - 1) * _corrected_standard_error(splits, errors)
        below, above = max(below, reach), max(above, reach)
    mean = float(errors.mean())
    return Estimate(mean, float(max(mean - below, 0)), float(min(mean + above, 1)))


def error_test(
    splits: Sequence[OuterSplit], one: Sequence[Mistakes], other: Sequence[Mistakes]
) -> float:
    """The two-sided test of whether two methods, on the same splits, have the same error."""
    differences = np.array(
        [split.error(a) - split.error(b) for split, a, b in zip(splits, one, other, strict=True)]
    )
    if _has_spread(splits, differences):
        t = differences.mean() / _corrected_standard_error(splits, differences)
        return float(2 * special.stdtr(len(splits) - 1, -abs(t)))
    if not differences.any():
        return 1.0
    pooled, first = _pool(splits)
    excess = (np.concatenate(one).astype(int) - np.concatenate(other))[first] * pooled.shares
    return sign_flip(excess if pooled.groups is None else np.bincount(pooled.groups, excess))


def sign_flip(differences: NDArray) -> float:
    """The chance of a sum as far from 0 as this, were each difference's sign a coin toss.

    For differences of one size, this is the exact McNemar test. Those of the same size are
    tossed together, as a binomial, so the answer is exact unless there are many sizes.
    """
    tolerance = 1e-9 * np.abs(differences).max()
    sizes = np.sort(np.abs(differences[np.abs(differences) > tolerance]))
    starts = np.flatnonzero(np.diff(sizes, prepend=0) > tolerance)
    sizes, counts = sizes[starts], np.diff(starts, append=len(sizes))
    observed = abs(differences.sum()) - tolerance
    if len(sizes) == 1:
        fewer = min(np.sum(differences > tolerance), np.sum(differences < -tolerance))
        return min(1.0, 2 * float(special.betainc(counts[0] - fewer, fewer + 1, 0.5)))
    if np.log(counts + 1).sum() > np.log(_SIGN_FLIPS):
        heads = np.random.default_rng(0).binomial(counts, 0.5, (_SIGN_FLIPS, len(counts)))
        as_far = np.count_nonzero(np.abs((2 * heads - counts) @ sizes) >= observed)
        return float((as_far + 1) / (_SIGN_FLIPS + 1))
    sums, chances = np.zeros(1), np.ones(1)
    for size, count in zip(sizes, counts, strict=True):
        heads = np.arange(count + 1)
        sums = np.add.outer(sums, size * (2 * heads - count)).ravel()
        chances = np.outer(chances, _fair_binomial(count)).ravel()
    return min(1.0, float(chances[np.abs(sums) >= observed].sum()))


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's step-down adjustment, which bounds the chance of any false alarm in the family."""
    p = np.asarray(p_values, dtype=float)
    order = p.argsort()
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)


def wilson(error: ArrayLike, n: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Wilson's score interval. Unlike SciPy's, it takes an effective, fractional sample size."""
    p, pull = np.asarray(error), Z**2 / np.asarray(n)
    reach = np.sqrt(pull * p * (1 - p) + pull**2 / 4)
    return (p + pull / 2 - reach) / (1 + pull), (p + pull / 2 + reach) / (1 + pull)


def t_quantile(degrees: float) -> float:
    """Half the width of a 95% t interval, in standard errors."""
    return -float(special.stdtrit(degrees, LEVEL / 2))


def _fair_binomial(tosses: int) -> NDArray[np.float64]:
    """The chance of each number of heads."""
    heads = np.arange(tosses + 1)
    return np.exp(-special.betaln(heads + 1, tosses - heads + 1) - tosses * np.log(2)) / (
        tosses + 1
    )


def _corrected_standard_error(splits: Sequence[OuterSplit], values: NDArray[np.float64]) -> float:
    """Nadeau and Bengio (2003): splits share training samples, so 1/J understates the variance."""
    overlap = sum(len(split.samples) for split in splits) / sum(split.n_train for split in splits)
    return float(np.sqrt((1 / len(splits) + overlap) * values.var(ddof=1)))


def _has_spread(splits: Sequence[OuterSplit], values: NDArray[np.float64]) -> bool:
    """Splits that agree to within half a mistake would give a t-test certainty by accident."""
    return bool(np.ptp(values) > min(split.shares.min() for split in splits) / 2)


def _pool(splits: Sequence[OuterSplit]) -> tuple[OuterSplit, NDArray[np.intp]]:
    """Each tested sample once, as one test set, and where its first test lies among all tests."""
    samples, first = np.unique(
        np.concatenate([split.samples for split in splits]), return_index=True
    )
    strata = np.concatenate([split.strata for split in splits])[first]
    groups = [split.groups for split in splits if split.groups is not None]
    pooled = OuterSplit(
        samples, strata, np.concatenate(groups)[first] if groups else None, splits[0].n_train
    )
    return pooled, first


def _stratum_errors(
    split: OuterSplit, wrong: Mistakes
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    sizes = np.bincount(split.strata)
    present = sizes > 0
    return np.bincount(split.strata, wrong)[present] / sizes[present], sizes[present]


def _one_split_interval(split: OuterSplit, wrong: Mistakes) -> tuple[float, float]:
    # The strata's Wilson intervals, added in quadrature on each side (Zou and Donner's MOVER).
    errors, sizes = _stratum_errors(split, wrong)
    lows, highs = wilson(errors, sizes)
    low = float(errors.mean() - np.linalg.norm(errors - lows) / len(errors))
    high = float(errors.mean() + np.linalg.norm(highs - errors) / len(errors))
    if split.groups is None:
        return low, high
    group_low, group_high = _group_interval(split, split.groups, wrong)
    return min(low, group_low), max(high, group_high)


def _group_interval(
    split: OuterSplit, groups: NDArray[np.intp], wrong: Mistakes
) -> tuple[float, float]:
    """Wilson's interval at the sample size that a bootstrap over the groups implies.

    The bootstrap's own percentiles cover too seldom with few groups, and collapse to a point
    with no mistakes. The effective size, with its t correction, follows Korn and Graubard (1998).
    """
    groups = np.unique(groups, return_inverse=True)[1]
    n_groups, error = int(groups.max()) + 1, split.error(wrong)
    if n_groups == 1:
        return 0.0, 1.0
    size = float(n_groups)
    if 0 < error < 1:
        tested, missed = np.zeros((2, n_groups, split.strata.max() + 1))
        np.add.at(tested, (groups, split.strata), 1)
        np.add.at(missed, (groups, split.strata), wrong)
        # Drawing one group fewer makes the variance unbiased (Rao and Wu, 1988).
        draws = np.random.default_rng(0).multinomial(
            n_groups - 1, np.full(n_groups, 1 / n_groups), _BOOTSTRAP_DRAWS
        )
        with np.errstate(invalid="ignore"):
            variance = np.nanmean((draws @ missed) / (draws @ tested), axis=1).var()
        size = error * (1 - error) / max(variance, error * (1 - error) / len(wrong))
        size *= (Z / t_quantile(n_groups - 1)) ** 2
    low, high = wilson(error, size)
    return float(low), float(high)
