"""Intervals and paired tests from the influence values of the samples, or of their groups.

A sample's influence is summed over the splits that test it, so one formula serves one split,
repeats, outer folds and cohorts (Bayle and others, 2020; LeDell and others, 2015).
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special  # scipy.stats would add most of a second to each job's start

from hilbertian.evaluation.measures import CALIBRATION, MEASURES, RATES, Loss
from hilbertian.evaluation.scored import Floats, Scored

LEVEL = 0.05
"""Differences are declared at this level, and intervals miss this often."""

Z = -float(special.ndtri(LEVEL / 2))

# Both were set by the simulations of docs/statistics.md.
_PSEUDO_MISTAKES = 0.25
_LEARNING_GAIN = 0.5  # in standard errors, under outer folds


@dataclass(frozen=True)
class Estimate:
    """A measure, with its 95% interval. All three are NaN where it is undefined."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference:
    """A paired test of one method's loss less another's."""

    value: float
    p_value: float
    p_adjusted: float  # over a family of tests; for one that stands alone, `p_value`

    @property
    def is_significant(self) -> bool:
        return self.p_adjusted < LEVEL


def estimates(scored: Scored) -> dict[str, Estimate]:
    """Each measure of the task that is defined on these rows."""
    names = scored.task.measures.reported
    found = {name: estimate(scored, name) for name in names}
    if scored.task.has_classes and scored.decision.shape[1] == 2:
        found |= {name: estimate(scored, name) for name in RATES} | calibration(scored)
    if scored.margins is not None:
        found["coverage"] = estimate(scored, "coverage")
    return {name: each for name, each in found.items() if not np.isnan(each.value)}


def estimate(scored: Scored, measure: str) -> Estimate:
    loss = interval(scored, MEASURES[measure].loss(scored))
    if MEASURES[measure].higher_is_better:
        return Estimate(1 - loss.value, 1 - loss.high, 1 - loss.low)
    return loss


def calibration(scored: Scored) -> dict[str, Estimate]:
    """Logistic regressions of the class on the stated log odds: their slope, and an intercept at a
    slope of 1. True probabilities give 1 and 0. Neither is defined if the classes lie apart."""
    if scored.probabilities is None or len(set(scored.y)) < 2:
        return {}
    odds = special.logit(scored.probabilities[:, scored.positive].clip(1e-6, 1 - 1e-6))
    y, ones, found = scored.y == scored.positive, np.ones((len(scored), 1)), {}
    designs = (np.column_stack([ones, odds]), 0 * odds), (ones, odds)
    overlap = odds[y].min() < odds[~y].max() and odds[~y].min() < odds[y].max()
    for name, (X, offset) in zip(CALIBRATION, designs, strict=True) if overlap else ():
        point = np.zeros(X.shape[1])
        for _ in range(100):
            p = special.expit(X @ point + offset)
            inverse = np.linalg.pinv(X.T * (p * (1 - p)) @ X)
            point += (step := inverse @ X.T @ (y - p)) / max(abs(X @ step).max() / 3, 1)
            if abs(step).max() < 1e-9:
                break
        reach = _coefficient_reach(scored, y, p, X @ inverse[-1])
        found[name] = Estimate(*(point[-1] + np.array([0, -reach, reach])).tolist())
    return found


def _coefficient_reach(scored: Scored, y: NDArray, p: Floats, gradient: Floats) -> float:
    """Return half the width of a logistic coefficient's interval.

    `p` is each row's fitted probability, and `gradient` how far its residual moves the coefficient.
    """
    influence = np.bincount(scored.units, (y - p) * gradient)
    nominal = np.bincount(scored.units, p * (1 - p) * gradient**2)  # if the rows were independent
    if scored.groups is None:
        return Z * float(np.sqrt(scored.inflation * max(influence @ influence, nominal.sum())))
    shares = nominal / nominal.sum()
    if shares.max() == 1:
        return np.inf
    # The fit hides a group's own share of its variance (Bell and McCaffrey, 2002).
    variance = max(influence**2 @ (1 / (1 - shares)), nominal.sum())
    degrees = max(1 / float(shares @ shares) - 1, 1)
    return t_quantile(degrees) * float(np.sqrt(scored.inflation * variance))


def difference(one: Scored, other: Scored, measure: str) -> Difference:
    """Positive where `one` is the worse."""
    losses = MEASURES[measure].loss(one), MEASURES[measure].loss(other)
    p_value = _paired_test(one, *losses)
    return Difference(losses[0].value - losses[1].value, p_value, p_value)


def interval(scored: Scored, loss: Loss) -> Estimate:
    value = loss.value
    if np.isnan(value):
        return Estimate(value, value, value)
    influence, weights = (np.bincount(scored.units, x) for x in (loss.influence, loss.weights))
    if np.count_nonzero(weights) == 1:
        return Estimate(value, 0, loss.maximum)

    by_sample = np.bincount(scored.sample, loss.influence)
    variance = float(by_sample @ by_sample)
    if scored.groups is not None:
        # Centring hides a group's own share of its variance (Bell and McCaffrey, 2002).
        variance = max(variance, float(influence**2 @ (1 / (1 - weights))))
    inflation = _inflation(scored, loss.by_split, variance)
    variance += loss.drift / inflation
    degrees = max(1 / float(weights @ weights) - 1, 1)  # from Kish's effective number of units
    share = _typical(np.bincount(scored.sample, loss.weights))

    if np.isfinite(loss.maximum):
        # Wilson's interval at the size that the variance implies. The pseudo-mistakes make that
        # the number of units where nothing went wrong, and the variance is 0.
        p, extra = value / loss.maximum, _PSEUDO_MISTAKES * share
        size = (p * (1 - p) + extra) / (variance / loss.maximum**2 + extra * _typical(weights))
        if scored.groups is not None:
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
    shift = _LEARNING_GAIN * (scored.inflation - 1) * error
    return Estimate(value, *(value * np.exp([-reach - shift, reach - shift])).tolist())


def _paired_test(scored: Scored, one: Loss, other: Loss) -> float:
    """The two-sided p-value for two methods' losses, on the same splits, being equal.

    It is a score test: the variance is taken about a difference of 0, so a few units that happen
    to agree give no certainty. Independent terms of one size are coin tosses, so errors on one
    split get McNemar's exact test.
    """
    is_unbounded = np.isinf(one.maximum)
    if is_unbounded and min(one.value, other.value) > 0:
        # An extreme label swells both losses, and disturbs their ratio less than their difference.
        one, other = _logarithm(one), _logarithm(other)
    difference = one.value - other.value
    terms = np.bincount(scored.units, one.influence - other.influence + one.weights * difference)
    sizes = abs(terms[abs(terms) > 1e-9 * max(abs(one.value), abs(other.value)) / len(terms)])
    if not len(sizes) or np.isnan(difference):
        return 1.0
    if scored.inflation == 1 and np.allclose(sizes, sizes[0], atol=0):
        fewer = round((len(sizes) - abs(difference) / sizes[0]) / 2)
        return min(2 * float(special.bdtr(fewer, len(sizes), 0.5)), 1.0)
    variance = float(sizes @ sizes)
    variance *= _inflation(scored, one.by_split - other.by_split, variance)
    statistic = max(abs(difference) - sizes.min(), 0) / np.sqrt(variance)
    return float(2 * special.stdtr(_degrees(sizes) if is_unbounded else np.inf, -statistic))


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


def _degrees(terms: NDArray) -> float:
    """Satterthwaite's degrees of freedom: about n for normal terms, and fewer for heavy tails."""
    squares = (terms / abs(terms).max()) ** 2
    return float(3 * squares.sum() ** 2 / (squares @ squares))


def _logarithm(loss: Loss) -> Loss:
    """Of the mean loss, to first order in each split and sample."""
    by_split = np.log(loss.value) + loss.by_split / loss.value - 1
    return replace(loss, by_split=by_split, influence=loss.influence / loss.value)


def _inflation(scored: Scored, by_split: Floats, variance: float) -> float:
    """Cohorts that differ by more than their samples explain set the variance themselves."""
    values = by_split[~np.isnan(by_split)]
    if not scored.cohorts or len(values) < 2 or variance == 0:
        return scored.inflation
    return max(scored.inflation, values.var(ddof=1) / len(values) / variance)


def _typical(weights: NDArray) -> float:
    """The weight of the units that the variance comes from: 1/n if all are equal."""
    return float((weights**3).sum() / (weights @ weights))
