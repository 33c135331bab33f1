"""Probabilities from decision values: a softmax with one fitted temperature.

A single temperature keeps the order of the classes, so the likeliest is the one predicted.
"""

import numpy as np
from numpy.typing import NDArray

# The inverse temperature is sought within e^±_REACH of one over the decisions' spread.
_REACH = 14.0
_HALVINGS = 40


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
    return float(spread * np.exp(hot))
