"""Where a fold starts: from its own solution at a lower C, or from those at the last two λ.

No fold starts from another's solution. That was trained on this fold's held-out labels, and at a
small C, where decision values are no larger than the tolerance, the solver would not erase them.
"""

from collections import defaultdict, deque

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hilbertian.hardware import KEEP_COMPILED
from hilbertian.learning.svm.compiled import inner

Doubles = NDArray[np.float64]

# With no more than this share of its support vectors at their bounds, a solution changes less
# with C than with λ.
_FEW_BOUNDED = 0.2
_FURTHEST = 3.0  # a line is followed for at most this many times the length that defines it


class WarmStarts:
    """The latest solutions of one batch of folds, for each penalty."""

    def __init__(self) -> None:
        self._past: defaultdict[float, deque[tuple[float, Doubles]]] = defaultdict(
            lambda: deque(maxlen=2)
        )

    def record(self, penalty: float, gamma: float, beta: Doubles) -> None:
        self._past[penalty].append((gamma, beta.copy()))

    def guess(self, penalty: float, gamma: float, bound: Doubles) -> Doubles | None:
        """A feasible β for each fold, if there is anything to go by."""
        past = self._past[penalty]
        if not past:
            return None
        (older_gamma, older), (last_gamma, last) = past[0], past[-1]
        # For small λ, K ≈ −λ·d² and the free β grow as 1/λ: follow a line in that.
        span = 1 / last_gamma - 1 / older_gamma
        ahead = (1 / gamma - 1 / last_gamma) / span if span else 0.0
        return _extrapolate(older, last, min(max(ahead, -1.0), _FURTHEST), bound)


@inner(fastmath={"reassoc"})
def _sums(beta: Doubles, residual: Doubles, targets: Doubles) -> tuple[float, float]:
    """yᵀβ and βᵀKβ."""
    linear = quadratic = 0.0
    for s in range(len(beta)):
        linear += beta[s] * targets[s]
        quadratic += beta[s] * (targets[s] - residual[s])
    return linear, quadratic


@njit(cache=KEEP_COMPILED, nogil=True, error_model="numpy")
def stretch(
    beta: Doubles, residual: Doubles, targets: Doubles, weights: Doubles, old: float, new: float
) -> NDArray[np.bool_]:
    """Return, for each fold, whether the new penalty will move its solution far.

    If so, grow β in proportion, where that raises the dual objective. The objective alone is no
    guide: a few twins with opposite labels can outweigh all the other samples, which should stay.
    """
    folds, samples = beta.shape
    ratio, far = new / old, np.empty(folds, np.bool_)
    for f in range(folds):
        b, r, y, w = beta[f], residual[f], targets[f], weights[f]
        support = bounded = 0
        for s in range(samples):
            support += b[s] != 0
            bounded += (b[s] != 0) & (abs(b[s]) == w[s] * old)
        far[f] = bounded > _FEW_BOUNDED * support
        linear, quadratic = _sums(b, r, y)
        if far[f] and linear > quadratic * (ratio + 1) / 2:
            for s in range(samples):
                # As a share of the bound, so that a β on its bound lands exactly on the new one.
                b[s] = b[s] / (w[s] * old) * (w[s] * new) if b[s] else 0.0
                r[s] = y[s] - ratio * (y[s] - r[s])
    return far


@njit(cache=KEEP_COMPILED, nogil=True, error_model="numpy")
def _extrapolate(older: Doubles, last: Doubles, ahead: float, bound: Doubles) -> Doubles:
    """Move the free β along the line and into their bounds, then restore Σβ = 0."""
    folds, samples = last.shape
    guess, room = np.empty((folds, samples)), np.zeros(samples)
    for f in range(folds):
        for s in range(samples):
            lower, upper, value = min(bound[f, s], 0.0), max(bound[f, s], 0.0), last[f, s]
            moved = min(max(value + ahead * (value - older[f, s]), lower), upper)
            guess[f, s] = value = moved if (lower < value) & (value < upper) else value
            room[s] = min(value - lower, upper - value)
        surplus, all_room = _total(guess[f]), _total(room)
        enough, share = abs(surplus) < all_room / 2, surplus / all_room
        for s in range(samples):
            guess[f, s] = guess[f, s] - share * room[s] if enough else last[f, s]
    return guess


@inner(fastmath={"reassoc"})
def _total(values: Doubles) -> float:
    total = 0.0
    for s in range(len(values)):
        total += values[s]
    return total
