"""The fast half of a solver's round: sequential minimal optimisation on a working set.

A step raises βᵢ and lowers βⱼ by the same amount. The pair is picked by the second-order rule of
Fan, Chen and Lin (2005). K must be symmetric with a diagonal of 0, so that the curvature along a
pair is −2·Kᵢⱼ. Where classes overlap, SMO soon finds which β are free, and would then take
thousands of steps to settle them. So it alternates with Newton's step on those.

Compilers do not vectorise an argmax, but they do a max of integers. A float's bits order like the
float, so each candidate becomes an int32 key: its score, with its index in the lowest bits. numba
widens integers at every operation; the casts back to int32 keep a vector at 16 keys, not 8.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.svm.compiled import cached, inner, leaf
from hilbertian.learning.svm.kernel import Kernel, gather_row
from hilbertian.learning.svm.newton import newton_step

Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]

_compiled = inner(fastmath={"contract"})
_leaf = leaf(fastmath={"contract"})
_merged = inner(inline="always")  # numba optimises a function's code again in each of its callers

_LOWEST, _HIGHEST = np.int32(-(2**31)), np.int32(2**31 - 1)
_FLAT = np.float32(1e-30)  # stands for the curvature between identical samples
# A step that all but reaches a bound is put on it. Otherwise rounding could leave a sample free
# that is not, and where no other is, that one would decide the intercept.
_SNAP = 1 + 1e-9
_PATIENCE = 0.2  # Newton's step is taken once SMO has spent this share of its cost
_MOST_FREE = 1000  # in Newton's step, which needs three matrices of that size


class _Rows(NamedTuple):
    """kernel[members][:, members] / unit, each row copied when it is asked for.

    Where there is no room for all, a new copy replaces the oldest.
    """

    kernel: Kernel
    members: NDArray[np.uint32]
    unit: float
    rounding: float  # ½ if `copies` holds integers
    copies: NDArray
    slots: NDArray[np.int64]  # each member's place in `copies`, or −1; then the next place
    owners: NDArray[np.int64]  # the member in each place, or −1
    gathered: Singles  # room for one row


@cached
def descend(
    kernel: Kernel,
    folds: NDArray[np.intp],
    members: NDArray[np.uint32],
    store: NDArray,
    unit: float | None,
    chosen: Flags,
    beta: Doubles,
    bound: Doubles,
    residual: Doubles,
    intercepts: Doubles,
    tolerance: float,
    relaxation: float,
    costs: NDArray[np.int64],
    steps_left: NDArray[np.int64],
) -> None:
    """Optimise the `beta` of each of `folds` over its `chosen` samples.

    `members` are all that any of them chose. Their rows are kept in `store`: as uint16 multiples
    of the negative `unit` or, without one, as float32. Each step is `relaxation` times the best
    for its pair, and takes the work in `costs`. `steps_left` is counted down; `residual` is only
    read.
    """
    size = len(members)
    width = -(-size // 64) * 64  # whole vectors, so that no loop has a slow tail
    copies = store[: len(store) // width * width].reshape(-1, width)[:size]
    slots, owners = np.full(size + 1, -1), np.full(len(copies), -1)
    slots[-1] = 0
    copies[0] = 0  # the first step, of length 0, reads it
    scale, rounding = (-1.0, 0.0) if unit is None else (unit, 0.5)
    gathered = np.zeros(width, np.float32)
    rows = _Rows(kernel, members, scale, rounding, copies, slots, owners, gathered)
    index_bits = np.int32(1)
    while index_bits < len(kernel.squared):  # not `size`, which depends on the other folds
        index_bits = np.int32(2 * index_bits + 1)

    room = np.zeros(width + 16, np.float32)
    excess = room[-np.int64(room.ctypes.data) % 64 // 4 :][:width]
    values, lower, upper = np.zeros(width), np.zeros(width), np.zeros(width)
    for f in folds:
        for k, s in enumerate(members):
            excess[k] = residual[f, s] - intercepts[f]  # near 0, where float32 is finest
            values[k] = lower[k] = upper[k] = beta[f, s]
            if chosen[f, s]:
                lower[k], upper[k] = min(bound[f, s], 0.0), max(bound[f, s], 0.0)
        steps_left[f] -= _steps(
            rows, unit, values, lower, upper, excess,
            index_bits, tolerance, relaxation, steps_left[f], costs[f],
        )  # fmt: skip
        for k, s in enumerate(members):
            beta[f, s] = values[k]


@_compiled
def _steps(
    rows: _Rows,
    unit: float | None,
    beta: Doubles,
    lower: Doubles,
    upper: Doubles,
    excess: Singles,
    index_bits: np.int32,
    tolerance: float,
    relaxation: float,
    limit: int,
    cost: int,
) -> int:
    """Step until the gap is below `tolerance`; return the work done, in steps of this `cost`."""
    rises, falls = np.empty(len(beta), np.bool_), np.empty(len(beta), np.bool_)
    slots, copies = rows.slots, rows.copies
    slot_i = slot_j = 0
    step, work, last_newton, free = 0.0, 0, 0, _classify(beta, lower, upper, rises, falls)
    while work < limit:
        work += 1
        moved = np.float32(step * rows.unit)
        i = _move_and_pick(excess, copies[slot_i], copies[slot_j], moved, rises, index_bits)
        if not rises[i]:
            break
        slot_i = slots[i] if slots[i] >= 0 else _copy_row(rows, i, i)
        j, gap = _pick_partner(excess, excess[i], copies[slot_i], falls, index_bits)
        if gap < tolerance:
            break
        newton_cost = free**3 // 4 + 10 * free**2 + (free + 100) * cost // 2
        if 2 < free <= _MOST_FREE and (work - last_newton) * cost > _PATIENCE * newton_cost:
            if unit is not None:  # 16 bits are too few for it, and numba then compiles no more
                break
            _newton(rows, beta, lower, upper, excess)
            work += newton_cost // cost
            step, last_newton, free = 0.0, work, _classify(beta, lower, upper, rises, falls)
            continue
        slot_j = slots[j] if slots[j] >= 0 else _copy_row(rows, j, i)

        curvature = max(-2 * rows.unit * copies[slot_i, j], _FLAT)
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        step = min(relaxation * (excess[i] - excess[j]) / curvature, room_i, room_j)
        beta[i] = upper[i] if step * _SNAP >= room_i else beta[i] + step
        beta[j] = lower[j] if step * _SNAP >= room_j else beta[j] - step
        for k in (i, j):
            free -= rises[k] & falls[k]
            rises[k], falls[k] = beta[k] < upper[k], beta[k] > lower[k]
            free += rises[k] & falls[k]
    return work


@_leaf
def _classify(beta: Doubles, lower: Doubles, upper: Doubles, rises: Flags, falls: Flags) -> int:
    """Mark the β that can rise and those that can fall; count the free ones, which can do both."""
    free = 0
    for k in range(len(beta)):
        rises[k], falls[k] = beta[k] < upper[k], beta[k] > lower[k]
        free += rises[k] & falls[k]
    return free


@_merged
def _newton(rows: _Rows, beta: Doubles, lower: Doubles, upper: Doubles, excess: Singles) -> None:
    """Move the free β by Newton's step, and bring `excess` up to date."""
    slots, copies, unit = rows.slots, rows.copies, rows.unit
    free, size = np.empty(len(beta), np.int64), 0
    for k in range(len(beta)):
        free[size] = k
        size += lower[k] < beta[k] < upper[k]
    among = np.empty((size, size))
    residual, moved, low, high = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for a in range(size):
        k = free[a]
        residual[a], moved[a], low[a], high[a] = excess[k], beta[k], lower[k], upper[k]
        slot = np.uint64(slots[k] if slots[k] >= 0 else _copy_row(rows, k, k))
        for b in range(np.uint64(a), np.uint64(size)):
            among[a, b] = unit * copies[slot, np.uint64(free[b])]
    newton_step(among, residual, moved, low, high)
    fall = np.zeros(len(excess))  # the terms are large, and cancel
    for a in range(size):
        k = free[a]
        slot = np.uint64(slots[k] if slots[k] >= 0 else _copy_row(rows, k, k))
        step, beta[k] = unit * (moved[a] - beta[k]), moved[a]
        for m in range(len(fall)):
            fall[m] += step * copies[slot, m]
    for m in range(len(fall)):
        excess[m] -= fall[m]


@_leaf
def _copy_row(rows: _Rows, k: int, in_use: int) -> int:
    """Return its place, which is not that of the member `in_use`."""
    place = rows.slots[-1]
    if rows.owners[place] == in_use:
        place = (place + 1) % len(rows.copies)
    rows.slots[rows.owners[place]] = -1
    rows.slots[k], rows.owners[place] = place, k
    rows.slots[-1] = (place + 1) % len(rows.copies)

    gathered, copy = rows.gathered, rows.copies[place]
    gather_row(rows.kernel, rows.members[k], rows.members, gathered)
    units, rounding = np.float32(1 / rows.unit), np.float32(rows.rounding)
    for m in range(len(copy)):
        copy[m] = gathered[m] * units + rounding
    return place


@_leaf
def _bits(value: np.float32) -> np.int32:
    return np.float32(value).view(np.int32)


@_leaf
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


@_leaf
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
