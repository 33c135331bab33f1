"""Held-out decision values, rescaled so that they are log odds or unbiased predictions.

A temperature alone keeps the order of the classes, and so changes no prediction. A `Calibration`
also moves the thresholds between them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# The inverse temperature is sought within e^±_REACH of one over the decisions' spread.
_REACH = 14.0
_HALVINGS = 40
# The least slope, in units of the decisions' spread. Where cross-validation finds no signal,
# predictions are then all but constant, and still rank the samples.
_LEAST_SLOPE = 0.02
_NEWTON_STEPS = 30


@dataclass(frozen=True, eq=False)
class Calibration:
    slope: float = 1.0
    offsets: NDArray[np.float64] | float = 0.0  # one for each output

    def __call__(self, decisions: NDArray) -> NDArray[np.float64]:
        return self.slope * decisions + self.offsets

    def then(self, later: "Calibration") -> "Calibration":
        return Calibration(later.slope * self.slope, later(np.asarray(self.offsets)))


def fit_line(decisions: NDArray, y: NDArray, weights: NDArray) -> Calibration:
    """Least squares, with one imaginary sample that pulls the slope towards 1."""
    shares = weights / weights.sum()
    x, target = decisions - shares @ decisions, y - shares @ y
    pull = shares @ target**2 / len(y) + np.finfo(float).tiny
    slope = max(float((shares @ (x * target) + pull) / (shares @ x**2 + pull)), _LEAST_SLOPE)
    return Calibration(slope, np.array([shares @ (y - slope * decisions)]))


def fit_logistic(decisions: NDArray, indicators: NDArray, weights: NDArray) -> Calibration:
    """Multinomial logistic regression with one slope, and an offset for each class.

    As in Platt's method, the targets are a little short of 0 and 1, which keeps the slope finite
    when no sample is misclassified.
    """
    samples, classes = decisions.shape
    decisions, indicators = map(np.asfortranarray, (decisions, indicators))  # for sums along rows
    shares, doubt = weights / weights.sum(), 2 / (samples + 2)
    targets = (1 - doubt) * indicators + doubt / classes
    means = shares @ decisions
    spread = float(np.sqrt(shares @ ((decisions - means) ** 2).mean(axis=1))) or 1.0
    x = (decisions - means) / spread
    # The loss is linear in the targets, so they enter only through these sums.
    observed = np.append(shares @ np.einsum("ij,ij->i", targets, x), shares @ targets)

    def evaluated(point: NDArray) -> tuple[float, NDArray]:
        odds = point[0] * x
        odds += point[1:]
        largest = odds.max(axis=1)
        odds -= largest[:, None]
        totals = np.exp(odds, out=odds).sum(axis=1)
        odds /= totals[:, None]
        return float(shares @ (np.log(totals) + largest) - observed @ point), odds

    point = np.append(_LEAST_SLOPE, np.log(observed[1:]))
    loss, p = evaluated(point)
    for _ in range(_NEWTON_STEPS):
        expected, hessian = _moments(p, x, shares)
        gradient = expected - observed
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 1e-10 or point[0] - step[0] < _LEAST_SLOPE == point[0]:
            break
        step /= max(abs(step).max() / 4, 1)
        while (tried := evaluated(point - step))[0] > loss:
            step /= 2
        point, (loss, p) = point - step, tried
    slope = max(float(point[0]), _LEAST_SLOPE) / spread
    return Calibration(slope, point[1:] - point[1:].mean() - slope * means)


def _moments(p: NDArray, x: NDArray, shares: NDArray) -> tuple[NDArray, NDArray]:
    """Return the mean and the covariance of a class's x and indicator, if it is drawn by `p`.

    Both are means over the samples. They are the slope and the curvature of the log partition sum.
    """
    weighted, masses = p * x, shares @ p
    means = weighted.sum(axis=1)
    variance = shares @ (np.einsum("ij,ij->i", weighted, x) - means**2)
    covariance = np.diag(np.append(variance, masses) + 1e-9)
    covariance[0, 1:] = covariance[1:, 0] = shares @ weighted - (shares * means) @ p
    rooted = np.sqrt(shares)[:, None] * p
    covariance[1:, 1:] -= rooted.T @ rooted  # half the work of a product of two matrices
    return np.append(shares @ means, masses), covariance


def probabilities(decisions: NDArray, temperature: float) -> NDArray[np.float64]:
    """softmax(decisions / temperature) along the last axis."""
    decisions = np.asarray(decisions, dtype=np.float64)
    odds = np.exp((decisions - decisions.max(axis=-1, keepdims=True)) / temperature)
    return odds / odds.sum(axis=-1, keepdims=True)


def fit_temperature(
    decisions: NDArray, y: NDArray[np.intp], sample_weight: NDArray | None = None
) -> float:
    """The temperature of least cross-entropy on out-of-fold decisions (samples × classes).

    As in Platt's method, a sample of a class of size N has the target (N + 1)/(N + 2) and not 1,
    which keeps the temperature above 0 when no sample is misclassified.
    """
    samples, classes = decisions.shape
    weight = np.ones(samples) if sample_weight is None else sample_weight
    decisions = decisions - decisions.mean(axis=1, keepdims=True, dtype=np.float64)
    spread = np.average(np.ptp(decisions, axis=1), weights=weight)
    if spread == 0:
        return 1.0
    doubt = 1 / (np.bincount(y, weight)[y] + 2)
    own = decisions[np.arange(samples), y]
    # Rows are centred, so the other classes' decisions sum to −own.
    target = (1 - doubt) * own - doubt * own / (classes - 1)

    # The loss is convex in 1/temperature, with the slope E[decision] − target: bisect for its 0.
    cold, hot = -_REACH, _REACH
    for _ in range(_HALVINGS):
        middle = (cold + hot) / 2
        expected = (probabilities(decisions, spread * np.exp(middle)) * decisions).sum(axis=1)
        if weight @ (expected - target) > 0:
            cold = middle
        else:
            hot = middle
    return float(f"{spread * np.exp(hot):.3g}")  # more digits would be the solver's noise
