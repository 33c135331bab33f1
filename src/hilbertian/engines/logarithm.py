"""A logarithm that the compiler can vectorise, which a call to the C library's prevents."""

import math

import numpy as np

_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ONE = int(np.float64(1).view(np.int64))
_LOG_2 = math.log(2)


def log1p(x: float) -> float:
    """log(1 + x) for finite x > −1, to a few units in the last place."""
    # 1 + x = 2^e·(1 + f), with 1 + f in [√½, √2). f comes from x, whose low digits 1 + x loses.
    e = (np.float64(1 + x).view(np.int64) - _ROOT_HALF) >> 52
    shrink = np.int64(_ONE - (e << 52)).view(np.float64)
    f = x * shrink + (shrink - 1)
    # log(1 + f) = 2·artanh(z), and z² < 0.03. The series is split to shorten the chain of sums.
    z = f / (2 + f)
    z2 = z * z
    z4 = z2 * z2
    even = 2 + z4 * (2 / 5 + z4 * (2 / 9 + z4 * (2 / 13 + z4 * (2 / 17))))
    odd = 2 / 3 + z4 * (2 / 7 + z4 * (2 / 11 + z4 * (2 / 15 + z4 * (2 / 19))))
    return np.int32(e) * _LOG_2 + z * (even + z2 * odd)
