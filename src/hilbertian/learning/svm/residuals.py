"""The exact half of a solver's round: residuals in float64, and what they say of optimality."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hilbertian.hardware import KEEP_COMPILED
from hilbertian.learning.svm.compiled import cached
from hilbertian.learning.svm.kernel import Kernel, whole_row

Doubles = NDArray[np.float64]


@njit(cache=KEEP_COMPILED, nogil=True, fastmath={"reassoc", "nnan", "nsz"})
def check_optimality(
    beta: Doubles, residual: Doubles, bound: Doubles, tolerance: float
) -> tuple[Doubles, Doubles, NDArray[np.bool_], NDArray[np.int64]]:
    """Each fold's gap from optimal, its intercept, the samples to work on, and their number.

    The intercept is LIBSVM's: the mean residual of the free samples or, if there are none, the
    middle of the range that is optimal.
    """
    folds, samples = beta.shape
    gaps, intercepts = np.empty(folds), np.empty(folds)
    chosen = np.zeros((folds, samples), np.bool_)
    sizes = np.zeros(folds, np.int64)
    rises, falls = np.empty(samples, np.bool_), np.empty(samples, np.bool_)
    for f in range(folds):
        b, r, limit = beta[f], residual[f], bound[f]
        for s in range(samples):
            rises[s], falls[s] = b[s] < max(limit[s], 0.0), b[s] > min(limit[s], 0.0)
        top, bottom, total, free = -np.inf, np.inf, 0.0, 0
        for s in range(samples):
            value, is_free = r[s], rises[s] & falls[s]
            top = max(top, value if rises[s] else -np.inf)
            bottom = min(bottom, value if falls[s] else np.inf)
            total += value if is_free else 0.0
            free += is_free
        gaps[f] = top - bottom
        if free:
            intercepts[f] = total / free
        elif gaps[f] == -np.inf:  # the training part is all on one side
            intercepts[f] = -1.0 if top == -np.inf else 1.0
        else:
            intercepts[f] = (top + bottom) / 2
        if gaps[f] >= tolerance:
            # A sample at a bound is left out if it is further from moving than this.
            reach = min(gaps[f] / 4, 0.1) + 2 * tolerance
            low, high = intercepts[f] - reach, intercepts[f] + reach
            for s in range(samples):
                chosen[f, s] = (rises[s] & (r[s] > low)) | (falls[s] & (r[s] < high))
            for s in range(samples):
                sizes[f] += chosen[f, s]
    return gaps, intercepts, chosen, sizes


@cached
def subtract_rows(residual: Doubles, new: Doubles, old: Doubles, kernel: Kernel) -> None:
    """residual −= (new − old) · kernel, reading each row that matters once.

    Eight rows meet two folds at a time, to save loads. Each entry still loses its terms one by one
    in the order of the rows, so it does not depend on which other folds are there.
    """
    folds, samples = residual.shape
    changes = np.zeros(samples)
    for f in range(folds):
        for s in range(samples):
            changes[s] += new[f, s] != old[f, s]
    rows, count = np.full(samples + 8, 0), 0
    for s in range(samples):
        rows[count] = s
        count += changes[s] > 0

    nobody = np.zeros(samples)  # the partner of an odd fold out
    room, weights, movers = (
        np.empty((8, samples), np.float32),
        np.zeros((folds + 1, 8)),
        np.full(folds + 1, 0),
    )
    for at in range(0, count, 8):
        eight = rows[at:]
        k0, k1 = whole_row(kernel, eight[0], room[0]), whole_row(kernel, eight[1], room[1])
        k2, k3 = whole_row(kernel, eight[2], room[2]), whole_row(kernel, eight[3], room[3])
        k4, k5 = whole_row(kernel, eight[4], room[4]), whole_row(kernel, eight[5], room[5])
        k6, k7 = whole_row(kernel, eight[6], room[6]), whole_row(kernel, eight[7], room[7])
        moving = 0
        for f in range(folds):
            moved = False
            for k in range(8):
                weights[moving, k] = new[f, eight[k]] - old[f, eight[k]] if at + k < count else 0.0
                moved |= weights[moving, k] != 0
            movers[moving] = f
            moving += moved
        for m in range(0, moving, 2):
            u0, u1, u2, u3, u4, u5, u6, u7 = weights[m]
            v0, v1, v2, v3, v4, v5, v6, v7 = weights[m + 1]
            one, other = residual[movers[m]], residual[movers[m + 1]] if m + 1 < moving else nobody
            for s in range(samples):
                x = one[s] - u0 * k0[s] - u1 * k1[s] - u2 * k2[s] - u3 * k3[s]
                y = other[s] - v0 * k0[s] - v1 * k1[s] - v2 * k2[s] - v3 * k3[s]
                x = x - u4 * k4[s] - u5 * k5[s] - u6 * k6[s] - u7 * k7[s]
                y = y - v4 * k4[s] - v5 * k5[s] - v6 * k6[s] - v7 * k7[s]
                one[s], other[s] = x, y
