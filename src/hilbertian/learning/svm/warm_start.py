"""Where a fold starts: from its own solution at a lower C, or from those at the last two λ.

No fold starts from another's solution. That was trained on this fold's held-out labels, and at a
small C, where decision values are no larger than the tolerance, the solver would not erase them.
"""

from collections import defaultdict, deque

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hilbertian.hardware import KEEP_COMPILED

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


def limited_by_penalty(beta: Doubles, bound: Doubles) -> NDArray[np.bool_]:
    """For each fold, whether a higher C would move its solution far."""
    support = beta != 0
    return (support & (beta == bound)).sum(axis=1) > _FEW_BOUNDED * support.sum(axis=1)


@njit(cache=KEEP_COMPILED, nogil=True, fastmath={"reassoc"})
def _gains_by_stretching(beta: Doubles, residual: Doubles, targets: Doubles, ratio: float) -> bool:
    linear = quadratic = 0.0
    for s in range(len(beta)):
        linear += beta[s] * targets[s]
        quadratic += beta[s] * (targets[s] - residual[s])
    return linear > quadratic * (ratio + 1) / 2


@njit(cache=KEEP_COMPILED, nogil=True)
def stretch(
    beta: Doubles, residual: Doubles, targets: Doubles, weights: Doubles, old: float, new: float
) -> None:
    """Grow β in proportion to the penalty, in each fold where that raises the dual objective."""
    ratio = new / old
    for f in range(len(beta)):
        if _gains_by_stretching(beta[f], residual[f], targets[f], ratio):
            for k in np.flatnonzero(beta[f]):
                # As a share of the bound, so that a β on its bound lands exactly on the new one.
                beta[f, k] = beta[f, k] / (weights[f, k] * old) * (weights[f, k] * new)
            for s in range(beta.shape[1]):
                residual[f, s] = targets[f, s] - ratio * (targets[f, s] - residual[f, s])


@njit(cache=KEEP_COMPILED, nogil=True)
def _extrapolate(older: Doubles, last: Doubles, ahead: float, bound: Doubles) -> Doubles:
    """Move the free β along the line and into their bounds, then restore Σβ = 0."""
    guess = last.copy()
    room = np.empty(last.shape[1])
    for f in range(len(last)):
        surplus, all_room = 0.0, 0.0
        for s in range(len(room)):
            lower, upper = min(bound[f, s], 0.0), max(bound[f, s], 0.0)
            if lower < last[f, s] < upper:
                moved = last[f, s] + ahead * (last[f, s] - older[f, s])
                guess[f, s] = min(max(moved, lower), upper)
            room[s] = min(guess[f, s] - lower, upper - guess[f, s])
            surplus += guess[f, s]
            all_room += room[s]
        enough = abs(surplus) < all_room / 2
        for s in range(len(room)):
            guess[f, s] = guess[f, s] - surplus / all_room * room[s] if enough else last[f, s]
    return guess
