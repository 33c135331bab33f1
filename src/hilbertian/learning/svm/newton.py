"""Newton's step on the free β, which crosses at once the narrow valleys where SMO zigzags.

With the kernel factorised as UᵀU, the step is U⁻¹w for w = U⁻ᵀ·residual. A constraint a·step = 0
takes from w its part along U⁻ᵀa. Σβ = 0 is one, and each β that meets its bound adds another, so
one factorisation serves the whole way.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.svm.compiled import inner, leaf

Doubles = NDArray[np.float64]

_compiled = inner(fastmath={"contract", "reassoc"})
_leaf = leaf(fastmath={"contract", "reassoc"})
_inline = leaf(forceinline=True, fastmath={"contract", "reassoc"})

_RIDGE = 1e-6  # of the kernel's mean size: enough to cover its rounding to float32
_LANES = 16  # vectors are padded with zeros to a multiple, so that no loop has a slow tail


class _Factor(NamedTuple):
    above: Doubles  # U, with 0 on the diagonal
    reciprocals: Doubles  # of its diagonal


@_compiled
def newton_step(
    kernel: Doubles,
    residual: Doubles,
    beta: Doubles,
    lower: Doubles,
    upper: Doubles,
) -> None:
    """Raise the dual objective by moving `beta`. Only the upper triangle of `kernel` is read."""
    size = len(beta)
    factor = _factorise(kernel)
    width = factor.above.shape[1]
    w, step, normals = np.zeros(width), np.zeros(width), np.empty((size, width))
    for k in range(size):
        w[k] = residual[k]
    _forward(factor, w)
    moves, stopped = np.empty(size, np.bool_), -1
    for k in range(size):
        moves[k] = factor.reciprocals[k] > 0
    for count in range(size):
        normal = normals[count]
        for k in range(width):
            normal[k] = k == stopped if count else k < size
        _forward(factor, normal)
        for earlier in range(count):
            _remove(normal, normals[earlier])
        shrink = 1 / np.sqrt(_dot(normal, normal, 0))
        for k in range(width):
            normal[k] *= shrink
        _remove(w, normal)
        _backward(factor, w, step)

        # Rounding must move neither the β that have stopped, nor the sum.
        total, moving = 0.0, 0
        for k in range(size):
            total += step[k] if moves[k] else 0.0
            moving += moves[k]
        if moving < 2 or not np.isfinite(total):
            return
        share, stopped, drift = 1.0, -1, total / moving
        for k in range(size):
            step[k] = step[k] - drift if moves[k] else 0.0
            room = (upper[k] if step[k] > 0 else lower[k]) - beta[k]
            if abs(room) < share * abs(step[k]):
                share, stopped = room / step[k], k
        for k in range(size):
            beta[k] = min(max(beta[k] + share * step[k], lower[k]), upper[k])
            w[k] *= 1 - share
        if stopped < 0:
            return
        beta[stopped] = upper[stopped] if step[stopped] > 0 else lower[stopped]
        moves[stopped] = False


@_compiled
def _factorise(kernel: Doubles) -> _Factor:
    """Under Σβ = 0 the kernel may be centred and given a constant, which makes it definite.

    Where the metric is not Hilbertian and a pivot fails, its reciprocal is 0, and its β stays.
    """
    size = len(kernel)
    width = -(-size // _LANES) * _LANES
    means, mean = np.zeros(size), 0.0
    for i in range(size):
        total = 0.0
        for k in range(np.uint64(i), np.uint64(size)):
            total += kernel[i, k]
            means[k] += kernel[i, k]
        means[i] = (means[i] + total) / size
        mean += means[i] / size
    ridge = -_RIDGE * mean
    above, reciprocals, row = np.zeros((size + 7, width)), np.zeros(size), np.zeros(width)
    for j in range(size):
        offset = mean - mean / size - means[j]
        for k in range(np.uint64(j), np.uint64(size)):
            row[k] = kernel[j, k] + offset - means[k]
        _eliminate(row, above, j)
        if row[j] + ridge > ridge / 4:
            reciprocals[j] = reciprocal = 1 / np.sqrt(row[j] + ridge)
            for k in range(np.uint64(j + 1), np.uint64(size)):
                above[j, k] = row[k] * reciprocal
    return _Factor(above, reciprocals)


@_leaf
def _eliminate(row: Doubles, above: Doubles, j: int) -> None:
    """row −= above[:j, j] · above[:j], from column j on. The seven rows after those must be 0."""
    for i in range(0, j, 8):
        a, b, c, d = above[i], above[i + 1], above[i + 2], above[i + 3]
        e, f, g, h = above[i + 4], above[i + 5], above[i + 6], above[i + 7]
        s, t, u, v, w, x, y, z = a[j], b[j], c[j], d[j], e[j], f[j], g[j], h[j]
        for k in range(np.uint64(j & -_LANES), np.uint64(len(row))):
            first = s * a[k] + t * b[k] + u * c[k] + v * d[k]
            row[k] -= first + w * e[k] + x * f[k] + y * g[k] + z * h[k]


@_leaf
def _forward(factor: _Factor, x: Doubles) -> None:
    """x = U⁻ᵀx."""
    above, reciprocals = factor
    for i in range(len(reciprocals)):
        if x[i]:
            value = x[i] * reciprocals[i]
            for k in range(np.uint64(i & -_LANES), np.uint64(len(x))):
                x[k] -= value * above[i, k]
            x[i] = value


@_leaf
def _backward(factor: _Factor, x: Doubles, out: Doubles) -> None:
    """out = U⁻¹x. What `out` holds at first must be finite."""
    above, reciprocals = factor
    for i in range(len(reciprocals) - 1, -1, -1):
        out[i] = (x[i] - _dot(above[i], out, i & -_LANES)) * reciprocals[i]


@_inline
def _remove(x: Doubles, unit: Doubles) -> None:
    along = _dot(x, unit, 0)
    for k in range(len(x)):
        x[k] -= along * unit[k]


@_inline
def _dot(a: Doubles, b: Doubles, first: int) -> float:
    total = 0.0
    for k in range(np.uint64(first), np.uint64(len(a))):
        total += a[k] * b[k]
    return total
