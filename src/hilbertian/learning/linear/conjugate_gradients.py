"""Linear systems for several ridges at once. They share their Krylov space (Jegerlehner, 1996)."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from hilbertian.threads import checkpoint

Doubles = NDArray[np.float64]

_MOST_STEPS = 300


def shifted_solutions(
    product: Callable[[Doubles], Doubles],
    sides: Doubles,
    shifts: Sequence[float] | Doubles,
    tolerance: float,
) -> tuple[Doubles, bool]:
    """x with (A + shift)·x = sides, for each shift and column, and whether they converged."""
    least = min(shifts)
    extra = (np.asarray(shifts) - least)[:, None, None]
    residual, direction = sides.copy(), sides.copy()
    directions = np.repeat(sides[None], len(extra), axis=0)
    solutions = np.zeros_like(directions)
    norms = start = (sides**2).sum(axis=0)
    # Each shifted residual is this multiple of the least shift's; then its last ratio.
    factor = ratio = np.ones((len(extra), 1, sides.shape[1]))
    step, carry = np.ones_like(norms), np.zeros_like(norms)
    for _ in range(_MOST_STEPS):
        if not (active := norms > tolerance**2 * start).any():
            break
        checkpoint()
        image = product(direction) + least * direction
        curvature = np.where(active, (direction * image).sum(axis=0), 1)
        before, step = step, np.where(active, norms, 1) / curvature
        ratio = 1 / (1 + step * extra + step * carry / before * (1 - ratio))
        factor = factor * ratio
        solutions += active * step * ratio * directions
        residual -= active * step * image
        previous, norms = norms, (residual**2).sum(axis=0)
        carry = active * norms / np.where(active, previous, 1)
        direction = residual + carry * direction
        directions = factor * residual + carry * ratio**2 * directions
    return solutions, not active.any()
