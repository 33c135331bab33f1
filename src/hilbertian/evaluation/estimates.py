"""Intervals and paired tests from the influence values of the samples, or of their groups.

A sample's influence is summed over the splits that test it, so one formula serves one split,
repeats, outer folds and cohorts (Bayle and others, 2020; LeDell and others, 2015).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from hilbertian.evaluation.measures import Floats, Loss
from hilbertian.evaluation.statistics import Estimate, Z, t_quantile, wilson

# Both were set by the simulations of docs/statistics.md.
_PSEUDO_MISTAKES = 0.25
_LEARNING_GAIN = 0.5  # in standard errors, under outer folds


@dataclass(frozen=True)
class Design:
    """Which samples each split tests, and which of them are not independent."""

    is_test: NDArray[np.bool_]  # splits × samples
    groups: NDArray[np.intp] | None = None
    by_cohort: bool = False  # each split tests one cohort

    @cached_property
    def samples(self) -> NDArray[np.intp]:
        """The samples of the test sets, end to end."""
        return np.nonzero(self.is_test)[1]

    @cached_property
    def units(self) -> NDArray[np.intp]:
        """The group of each of `samples`, or the sample itself."""
        return self.samples if self.groups is None else self.groups[self.samples]

    @cached_property
    def inflation(self) -> float:
        """How many times the variance exceeds that of independent losses.

        If i is tested on a model that trained on j, and j on one that trained on i, their losses
        share a term. With W the number of splits that test i and train on j, such terms add at
        most Σ WᵢⱼWⱼᵢ / Σ Wᵢⱼ² of the variance: 0 for one split, and 1 for outer folds.
        """
        tested = self.is_test.astype(np.float64)
        both = tested @ tested.T
        only = both.diagonal()[:, None] - both
        neither = tested.shape[1] - both - only - only.T
        return 1 + float((only * only.T).sum() / (both * neither).sum())


def interval(design: Design, loss: Loss) -> Estimate:
    """The mean loss, with its 95% interval. All three are NaN where the loss is undefined."""
    value = loss.value
    if np.isnan(value):
        return Estimate(value, value, value)
    influence, weights = (np.bincount(design.units, x) for x in (loss.influence, loss.weights))
    if np.count_nonzero(weights) == 1:
        return Estimate(value, 0, loss.maximum)

    by_sample = np.bincount(design.samples, loss.influence)
    variance = float(by_sample @ by_sample)
    if design.groups is not None:
        # Centring hides a group's own share of its variance (Bell and McCaffrey, 2002).
        variance = max(variance, float(influence**2 @ (1 / (1 - weights))))
    inflation = _inflation(design, loss.by_split, variance)
    degrees = max(1 / float(weights @ weights) - 1, 1)  # from Kish's effective number of units
    share = _typical(np.bincount(design.samples, loss.weights))

    if np.isfinite(loss.maximum):
        # Wilson's interval at the size that the variance implies. The pseudo-mistakes make that
        # the number of units where nothing went wrong, and the variance is 0.
        p, extra = value / loss.maximum, _PSEUDO_MISTAKES * share
        size = (p * (1 - p) + extra) / (variance / loss.maximum**2 + extra * _typical(weights))
        if design.groups is not None:
            size *= (Z / t_quantile(degrees)) ** 2
        low, high = value + np.sqrt(inflation) * (np.array(wilson(p, size)) - p) * loss.maximum
        high = min(max(high + loss.optimism, value), loss.maximum)
        return Estimate(value, float(np.clip(low, 0, value)), float(high))

    if variance == 0:
        return Estimate(value, value, value)
    # A t interval for the logarithm. `share` stands for second-order terms, which are all that
    # a constant prediction's R² has.
    if influence.any():
        degrees = min(degrees, _degrees(influence))
    error = np.hypot(np.sqrt(variance) / value, share)
    reach = t_quantile(degrees) * np.sqrt(inflation) * error
    # The saved model trains on more samples than the tested ones did, and errs less.
    shift = _LEARNING_GAIN * (design.inflation - 1) * error
    return Estimate(value, *(value * np.exp([-reach - shift, reach - shift])).tolist())


def paired_test(design: Design, one: Loss, other: Loss) -> float:
    """The two-sided p-value for two methods' losses, on the same splits, being equal.

    It is a score test: the variance is taken about a difference of 0, so a few units that happen
    to agree give no certainty. For errors on one split it is McNemar's, with its continuity
    correction.
    """
    is_unbounded = np.isinf(one.maximum)
    if is_unbounded and min(one.value, other.value) > 0:
        # An extreme label swells both losses, and disturbs their ratio less than their difference.
        one, other = _logarithm(one), _logarithm(other)
    difference = one.value - other.value
    terms = np.bincount(design.units, one.influence - other.influence + one.weights * difference)
    sizes = abs(terms[abs(terms) > 1e-9 * max(abs(one.value), abs(other.value)) / len(terms)])
    if not len(sizes):
        return 1.0
    variance = float(sizes @ sizes)
    variance *= _inflation(design, one.by_split - other.by_split, variance)
    statistic = max(abs(difference) - sizes.min(), 0) / np.sqrt(variance)
    return float(2 * special.stdtr(_degrees(sizes) if is_unbounded else np.inf, -statistic))


def _degrees(terms: NDArray) -> float:
    """Satterthwaite's degrees of freedom: about n for normal terms, and fewer for heavy tails."""
    squares = (terms / abs(terms).max()) ** 2
    return float(3 * squares.sum() ** 2 / (squares @ squares))


def _logarithm(loss: Loss) -> Loss:
    """Of the mean loss, to first order in each split and sample."""
    by_split = np.log(loss.value) + loss.by_split / loss.value - 1
    return replace(loss, by_split=by_split, influence=loss.influence / loss.value)


def _inflation(design: Design, by_split: Floats, variance: float) -> float:
    """Cohorts that differ by more than their samples explain set the variance themselves."""
    values = by_split[~np.isnan(by_split)]
    if not design.by_cohort or len(values) < 2 or variance == 0:
        return design.inflation
    return max(design.inflation, values.var(ddof=1) / len(values) / variance)


def _typical(weights: NDArray) -> float:
    """The weight of the units that the variance comes from: 1/n if all are equal."""
    return float((weights**3).sum() / (weights @ weights))
