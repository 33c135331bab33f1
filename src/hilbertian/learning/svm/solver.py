"""The SVM dual for several folds of one two-class problem, on one kernel matrix.

With β = y·α the dual is: maximise yᵀβ − ½·βᵀKβ, where Σβ = 0 and each β lies between 0 and its
bound y·C·weight. The gradient is the residual r = y − Kβ. β is optimal, to LIBSVM's criterion,
when no sample whose β can rise has a residual more than the tolerance above that of one whose β
can fall.

A sample outside a fold's training part has y = 0, and so the bound 0. Its residual is kept like
any other, so its decision value, y − r + intercept, comes free.

The work goes in rounds. Each fold picks the samples near its margin, and SMO runs on those alone,
in low precision. Then all residuals are brought up to date in float64, and only these decide
whether a fold is done. Time goes mostly in fetching rows of K from memory, and folds pick much
the same samples, so they share one compact copy of those rows and one pass over the whole ones.
They share no numbers: each fold gets, to the bit, what it would get alone.
"""

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.svm.kernel import Kernel
from hilbertian.learning.svm.memory import Scratch
from hilbertian.learning.svm.residuals import check_optimality, subtract_rows
from hilbertian.learning.svm.smo import descend
from hilbertian.threads import checkpoint

TOLERANCE = 1e-3  # LIBSVM's default

# The first round does most of the work. Where its rows would not stay in cache, it reads K rounded
# to 16 bits, which halves the traffic and is mostly close enough for `TOLERANCE`.
_LEVELS, _MOST_IN_CACHE = 65_000, 400
_STEP_OVERHEAD = 200  # a step's fixed cost, in samples looked at
# A round ends after this many steps for each chosen sample, so that the choice is made anew.
_SWEEPS = 20
# A large fit that outlasts a shorter round is ill-conditioned, as where classes overlap. It goes on
# with a copy of its own rows alone, and overshoots each step, as successive over-relaxation does.
_TRIAL_SWEEPS, _RELAXATION = 5, 1.7
# SMO aims a little lower than it must, so that its rounding seldom costs another round.
_AIM = 0.95
# Rounds count as work too: at an absurd C, rounding can stall a fit on rounds of one step.
_MOST_ROUNDS = 20_000


def work_limit(samples: int) -> int:
    """The work (steps × samples that each looks at) after which a fit is given up.

    A usual fit takes less than samples². An ill-conditioned one takes very many steps, but on so
    few samples that it can be allowed millions.
    """
    return max(2 * 10**9, 200 * samples**2)


def solve(
    kernel: Kernel,
    scratch: Scratch,
    beta: NDArray[np.float64],
    residual: NDArray[np.float64],
    bound: NDArray[np.float64],
    tolerance: float = TOLERANCE,
    effort: float = 1.0,
) -> tuple[NDArray[np.float64], int]:
    """Improve a feasible `beta` and its `residual` (folds × samples) in place, until optimal.

    Returns each fold's intercept, and the number of folds that spent `effort` times the limit of
    work without converging.
    """
    limit = work_limit(len(kernel.squared))
    work_left = np.full(len(beta), int(effort * limit))
    may_round = tolerance >= TOLERANCE and kernel.depth > 1e-30
    slow = np.zeros(len(beta), np.bool_)
    while True:
        checkpoint()
        gaps, intercepts, chosen, sizes = check_optimality(beta, residual, bound, tolerance)
        working = (sizes > 0) & (work_left > 0)
        if not working.any():
            return intercepts, int(np.count_nonzero(~(gaps < tolerance)))
        large = sizes > _MOST_IN_CACHE
        coarse, may_round = may_round and large.any(), False
        if coarse:
            working &= large
        store = scratch.room.view(np.uint16 if coarse else np.float32)
        unit = -kernel.depth / _LEVELS if coarse else None
        costs = sizes + _STEP_OVERHEAD
        sweeps = np.where(large & ~slow, _TRIAL_SWEEPS, _SWEEPS)
        allowed = np.minimum(-(-work_left // costs), sweeps * costs)
        steps_left, before = allowed.copy(), beta.copy()
        alone = working & slow & large
        for folds in (np.flatnonzero(working & ~alone), *np.argwhere(alone)):
            if len(folds):
                members = np.flatnonzero(chosen[folds].any(axis=0)).astype(np.uint32)
                descend(
                    kernel, folds, members, store, unit, chosen, beta, bound, residual, intercepts,
                    _AIM * tolerance, _RELAXATION if alone[folds[0]] else 1.0, costs, steps_left,
                )  # fmt: skip
        subtract_rows(residual, beta, before, kernel)
        slow |= working & (steps_left <= 0)
        work_left -= (allowed - steps_left) * costs + working * (limit // _MOST_ROUNDS)
