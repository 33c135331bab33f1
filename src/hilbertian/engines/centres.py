"""Points among the centres of a codebook."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hilbertian.hardware import KEEP_COMPILED

Singles = NDArray[np.float32]

_NEAREST = 5
FAR = np.finfo(np.float32).max
_LEAST_SPAN = np.float32(1e-6)


@njit(cache=KEEP_COMPILED, nogil=True, fastmath={"nnan", "nsz"}, error_model="numpy")
def share_out(
    products: Singles,
    point_norms: Singles,
    centre_norms: Singles,
    masses: NDArray[np.float64],
    shares: NDArray[np.float64],
    nearest: Singles,
) -> None:
    """Turn −2·point·centre into d², and share each point's mass among its few nearest centres.

    A centre's share falls by e² from the nearest to the last of them. `nearest` keeps each
    centre's least d².
    """
    width = len(centre_norms)
    few = min(_NEAREST, width)
    least, near, weights = np.empty(few, np.float32), np.empty(width, np.intp), np.empty(width)
    for row in range(len(products)):
        squared, own = products[row], point_norms[row]
        for c in range(width):
            squared[c] = max(squared[c] + centre_norms[c] + own, np.float32(0))
            nearest[c] = min(nearest[c], squared[c])
        least[:], last, count = FAR, FAR, 0
        for c in range(width):  # `near` gets all that were among the nearest so far
            if squared[c] <= last:
                near[count] = c
                count, value = count + 1, squared[c]
                for place in range(few):
                    kept = least[place]
                    least[place], value = min(kept, value), max(kept, value)
                last = least[few - 1]
        span, total = max(last - least[0], _LEAST_SPAN), 0.0
        for k in range(count):
            found = squared[near[k]]
            weights[k] = np.exp(-2 * (found - least[0]) / span) if found <= last else 0.0
            total += weights[k]
        for k in range(count):
            shares[near[k]] += masses[row] * weights[k] / total
