"""The fast half of a solver's round: sequential minimal optimisation on a working set.

A step raises βᵢ and lowers βⱼ by the same amount. The pair is picked by the second-order rule of
Fan, Chen and Lin (2005). K must be symmetric with a diagonal of 0, so that the curvature along a
pair is −2·Kᵢⱼ.

Compilers do not vectorise an argmax, but they do a max of integers. A float's bits order like the
float, so each candidate becomes an int32 key: its score, with its index in the lowest bits. numba
widens integers at every operation; the casts back to int32 keep a vector at 16 keys, not 8.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hilbertian.hardware import KEEP_COMPILED

Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]

_compiled = njit(cache=KEEP_COMPILED, nogil=True, error_model="numpy", fastmath={"contract"})

_LOWEST, _HIGHEST = np.int32(-(2**31)), np.int32(2**31 - 1)
_FLAT = np.float32(1e-30)  # stands for the curvature between identical samples
# A round ends after this many steps for each chosen sample, so that the choice is made anew.
_SWEEPS = 20
_STEP_OVERHEAD = 200  # a step's fixed cost, in samples looked at
# A step that all but reaches a bound is put on it. Otherwise rounding could leave a sample free
# that is not, and where no other is, that one would decide the intercept.
_SNAP = 1 + 1e-9


class _Rows(NamedTuple):
    """kernel[members][:, members] / unit, each row copied when it is first asked for."""

    kernel: Singles
    members: NDArray[np.uint32]
    unit: float
    rounding: float  # ½ if `copies` holds integers
    copies: NDArray
    slots: NDArray[np.int64]  # each member's place in `copies`, or −1; then the places in use


@_compiled
def descend(
    kernel: Singles,
    members: NDArray[np.uint32],
    store: NDArray,
    unit: float,
    chosen: Flags,
    beta: Doubles,
    bound: Doubles,
    residual: Doubles,
    intercepts: Doubles,
    tolerance: float,
    work_left: NDArray[np.int64],
) -> Doubles:
    """Optimise each fold's `beta` over its `chosen` samples; return the change, folds × members.

    `members` are all that any fold chose. Their rows are kept in `store` (uint16 or float32) as
    multiples of the negative `unit`. `work_left` is counted down; `residual` is only read.
    """
    size = len(members)
    width = -(-size // 64) * 64  # whole vectors, so that no loop has a slow tail
    copies = store[: len(store) // width * width].reshape(-1, width)
    slots = np.full(size + 1, -1)
    slots[-1] = 0
    rows = _Rows(kernel, members, unit, 0.5 if store.itemsize == 2 else 0.0, copies, slots)
    index_bits = np.int32(1)
    while index_bits < len(kernel):  # not `size`, which depends on the other folds
        index_bits = np.int32(2 * index_bits + 1)

    change = np.zeros((len(beta), size))
    room = np.empty(width + 16, np.float32)
    excess = room[-np.int64(room.ctypes.data) % 64 // 4 :][:width]
    values, lower, upper = np.zeros(width), np.zeros(width), np.zeros(width)
    for f in range(len(beta)):
        excess[:] = 0
        count = 0
        for k, s in enumerate(members):
            excess[k] = residual[f, s] - intercepts[f]  # near 0, where float32 is finest
            values[k] = lower[k] = upper[k] = beta[f, s]
            if chosen[f, s]:
                lower[k], upper[k] = min(bound[f, s], 0.0), max(bound[f, s], 0.0)
                count += 1
        cost = count + _STEP_OVERHEAD
        limit = min(-(-work_left[f] // cost), _SWEEPS * cost) if count else 0
        steps = _steps(rows, values, lower, upper, excess, index_bits, tolerance, limit)
        work_left[f] -= steps * cost
        for k, s in enumerate(members):
            change[f, k] = values[k] - beta[f, s]
            beta[f, s] = values[k]
    return change


@_compiled
def _steps(
    rows: _Rows,
    beta: Doubles,
    lower: Doubles,
    upper: Doubles,
    excess: Singles,
    index_bits: np.int32,
    tolerance: float,
    limit: int,
) -> int:
    """Step until the gap is below `tolerance`; return the number of pairs that were tried."""
    rises, falls = np.empty(len(beta), np.bool_), np.empty(len(beta), np.bool_)
    for k in range(len(beta)):
        rises[k], falls[k] = beta[k] < upper[k], beta[k] > lower[k]
    row_i = row_j = np.zeros(len(beta), rows.copies.dtype)
    step = 0.0
    for tried in range(1, limit + 1):
        i = _move_and_pick(excess, row_i, row_j, np.float32(step * rows.unit), rises, index_bits)
        if not rises[i]:
            return tried
        if rows.slots[-1] + 2 > len(rows.copies):  # full: forget every copy
            rows.slots[:] = -1
            rows.slots[-1] = 0
        row_i = _row(rows, i)
        j, gap = _pick_partner(excess, excess[i], row_i, falls, index_bits)
        if gap < tolerance:
            return tried
        row_j = _row(rows, j)

        curvature = max(-2 * rows.unit * row_i[j], _FLAT)
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        step = min((excess[i] - excess[j]) / curvature, room_i, room_j)
        beta[i] = upper[i] if step * _SNAP >= room_i else beta[i] + step
        beta[j] = lower[j] if step * _SNAP >= room_j else beta[j] - step
        for k in (i, j):
            rises[k], falls[k] = beta[k] < upper[k], beta[k] > lower[k]
    return limit


@_compiled
def _row(rows: _Rows, k: int) -> NDArray:
    if rows.slots[k] < 0:
        rows.slots[k] = rows.slots[-1]
        rows.slots[-1] += 1
        whole, copy = rows.kernel[rows.members[k]], rows.copies[rows.slots[k]]
        factor, rounding = np.float32(1 / rows.unit), np.float32(rows.rounding)
        members = rows.members
        for m in range(len(members)):
            copy[m] = whole[members[m]] * factor + rounding
        copy[len(members) :] = 0
    return rows.copies[rows.slots[k]]


@_compiled
def _bits(value: np.float32) -> np.int32:
    return np.float32(value).view(np.int32)


@_compiled
def _move_and_pick(
    excess: Singles,
    row_i: NDArray,
    row_j: NDArray,
    step: np.float32,
    rises: Flags,
    index_bits: np.int32,
) -> int:
    """Apply a step to `excess`, and find its largest entry among the samples that can rise."""
    best, index = _LOWEST, np.int32(0)
    for k in range(len(excess)):
        value = excess[k] - step * (np.float32(row_i[k]) - np.float32(row_j[k]))
        excess[k] = value
        bits = _bits(value)
        score = np.int32(bits ^ _HIGHEST) if bits < 0 else bits  # negative floats run backwards
        key = np.int32((score & ~index_bits) | index)
        best = max(best, key if rises[k] else _LOWEST)
        index = np.int32(index + 1)
    return int(best & index_bits)


@_compiled
def _pick_partner(
    excess: Singles, top: np.float32, row: NDArray, falls: Flags, index_bits: np.int32
) -> tuple[int, np.float32]:
    """Among the samples that can fall: that of most gain, gap²/curvature, and the widest gap.

    A positive float's bits are nearly its logarithm, which ranks the gains without a division.
    """
    best, widest, index = _LOWEST, np.int32(0), np.int32(0)
    for k in range(len(excess)):
        gap = _bits(top - excess[k])
        gap = gap if falls[k] else np.int32(0)
        curvature = max(_bits(row[k]), _bits(_FLAT))
        score = np.int32(gap - np.int32(curvature >> 1))
        key = np.int32((score & ~index_bits) | index)
        best = max(best, key if gap > 0 else _LOWEST)
        widest = max(widest, gap)
        index = np.int32(index + 1)
    return int(best & index_bits), np.int32(widest).view(np.float32)
