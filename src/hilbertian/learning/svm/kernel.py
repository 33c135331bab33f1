"""The kernel that the SVMs share.

As many of its rows are stored as there is room for. The others are worked out from d² whenever
they are read, to the same bits.
"""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.kernel_machine import kernel_values
from hilbertian.learning.svm.compiled import cached, inner, leaf

Singles = NDArray[np.float32]

_inline = inner(forceinline=True, fastmath={"contract", "nnan", "nsz"})

_STRIP = 256  # rows in one task
_ONE, _LOG2_E, _LEAST = np.float32(1), np.float32(1 / math.log(2)), np.float32(-20)
_LN2_HIGH = np.float32(0.693359375)  # so short that its multiples are exact
_LN2_LOW = np.float32(math.log(2) - float(_LN2_HIGH))
# Adding this rounds a float to an integer k, and leaves the exponent of 2^k in its lowest bits.
_ROUNDER = np.float32(1.5 * 2**23 + 127)
_TAYLOR = tuple(np.float32(1 / math.factorial(power)) for power in range(7, 1, -1))


class Kernel(NamedTuple):
    """`kernel_values` of `squared`, for compiled code."""

    squared: Singles
    stored: Singles  # its first rows
    factor: np.float32
    gaussian: bool
    depth: float  # every entry lies between −depth and 0


def kernels(
    squared: Singles, gammas: Sequence[float | None], scale: float, room: float, pool: Executor
) -> Iterator[Kernel]:
    """One for each of `gammas`, in at most `room` bytes. Each overwrites the one before."""
    samples, largest = len(squared), squared.max(keepdims=True)
    if not np.isfinite(largest):
        raise ValueError("The squared distances must be finite.")
    squared = np.ascontiguousarray(squared, np.float32).view()
    squared.flags.writeable = False  # one type for numba, whatever the caller's flags
    stored = np.empty((min(int(room / 4 / samples), samples), samples), np.float32)
    for gamma in gammas:
        factor = np.float32(-scale if gamma is None else -gamma * scale)
        depth = -kernel_values(largest, gamma, scale).item()
        kernel = Kernel(squared, stored, factor, gamma is not None, depth)
        list(pool.map(partial(_store, kernel), range(0, len(stored), _STRIP)))
        yield kernel


@cached
def _store(kernel: Kernel, first: int) -> None:
    for i in range(first, min(first + _STRIP, len(kernel.stored))):
        _evaluate(kernel, kernel.squared[i], kernel.stored[i])


@inner()
def whole_row(kernel: Kernel, i: int, room: Singles) -> Singles:
    """K[i], which is put in `room` unless it is stored."""
    if i < len(kernel.stored):
        return kernel.stored[i]
    _evaluate(kernel, kernel.squared[i], room)
    return room


@leaf()
def gather_row(kernel: Kernel, i: int, columns: NDArray[np.uint32], out: Singles) -> None:
    """out = K[i, columns]."""
    stored = i < len(kernel.stored)
    row = kernel.stored[i] if stored else kernel.squared[i]
    for k in range(len(columns)):
        out[k] = row[columns[k]]
    if not stored:
        factor, gaussian = kernel.factor, kernel.gaussian
        for k in range(len(out)):
            out[k] = _entry(out[k], factor, gaussian)


@leaf()
def _evaluate(kernel: Kernel, squared: Singles, out: Singles) -> None:
    factor, gaussian = kernel.factor, kernel.gaussian
    for k in range(len(out)):
        out[k] = _entry(squared[k], factor, gaussian)


@_inline
def _entry(squared: np.float32, factor: np.float32, gaussian: bool) -> np.float32:
    return _expm1(factor * squared) if gaussian else factor * squared


@_inline
def _expm1(x: np.float32) -> np.float32:
    """For x ≤ 0, to the last bit but one. Unlike the C library's, it vectorises."""
    x = max(x, _LEAST)
    rounded = x * _LOG2_E + _ROUNDER
    k = rounded - _ROUNDER
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    c7, c6, c5, c4, c3, c2 = _TAYLOR
    series = r + r * r * (c2 + r * (c3 + r * (c4 + r * (c5 + r * (c6 + r * c7)))))
    power = np.int32(np.float32(rounded).view(np.int32) << 23).view(np.float32)
    return power * series + (power - _ONE)
