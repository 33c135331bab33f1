"""Ridge regression on an additive distance's features, in time and memory that grow as n."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from hilbertian.learning.additive.features import Doubles, Features
from hilbertian.threads import checkpoint

_TOLERANCE, _MOST_STEPS = 1e-3, 300


def ridge_path(
    features: Features, cells: csr_array, targets: Doubles, weights: Doubles, ridges: Doubles
) -> Iterator[tuple[Doubles, Doubles]]:
    """The curves and intercepts that minimise Σ weight·residual² + ridge·‖normal‖²."""
    mirrored = targets.shape[1] == 2  # then the first class's are the second's, negated
    targets, shares = targets[:, 1:] if mirrored else targets, weights / weights.sum()

    def pulled_back(values: Doubles) -> Doubles:
        return features.normals(cells.T @ (weights[:, None] * (values - shares @ values)))

    def scatter(normals: Doubles) -> Doubles:
        return pulled_back(cells @ features.curves(normals))

    for normals in shifted_solutions(scatter, pulled_back(targets), ridges):
        curves = features.curves(normals)
        intercepts = shares @ (targets - cells @ curves)
        yield (curves * [-1, 1], intercepts * [-1, 1]) if mirrored else (curves, intercepts)


def shifted_solutions(
    product: Callable[[Doubles], Doubles], sides: Doubles, shifts: Sequence[float] | Doubles
) -> Doubles:
    """x with (A + shift)·x = sides, for each shift and column, by conjugate gradients.

    Shifted systems share their Krylov space, so all of them cost one (Jegerlehner, 1996).
    """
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
        if not (active := norms > _TOLERANCE**2 * start).any():
            break
        checkpoint()
        image = product(direction) + least * direction
        before, step = (
            step,
            np.where(active, norms, 1) / np.where(active, (direction * image).sum(0), 1),
        )
        ratio = 1 / (1 + step * extra + step * carry / before * (1 - ratio))
        factor = factor * ratio
        solutions += active * step * ratio * directions
        residual -= active * step * image
        previous, norms = norms, (residual**2).sum(axis=0)
        carry = active * norms / np.where(active, previous, 1)
        direction = residual + carry * direction
        directions = factor * residual + carry * ratio**2 * directions
    return solutions
