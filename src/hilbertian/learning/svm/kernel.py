"""The kernel matrix that the SVMs share."""

import threading
from concurrent.futures import Executor

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.kernel_machine import kernel_values

# Entries in a strip: few enough to stay in cache between the product and the exponential.
_STRIP = 1 << 17


class Kernel:
    """The training kernel of one λ after another, in one buffer that all threads read."""

    def __init__(self, squared: NDArray[np.float32], scale: float, threads: int) -> None:
        self.matrix = np.empty(squared.shape, np.float32)
        self.gamma: float | None = None
        self.depth = 0.0  # every entry lies between −depth and 0
        self._squared, self._scale = squared, scale
        self._largest = squared.max(keepdims=True)
        if not np.isfinite(self._largest):
            raise ValueError("The squared distances must be finite.")
        # The threads' scratch spaces together are as large as the matrix, but each holds some rows.
        self._scratch_size = max(squared.size // max(threads, 2), 64 * (len(squared) + 64))
        self._local = threading.local()

    def fill(self, gamma: float | None, pool: Executor) -> None:
        samples = len(self.matrix)
        rows = max(1, _STRIP // samples)
        share = 16 * rows

        def fill_share(first: int) -> None:
            for start in range(first, min(first + share, samples), rows):
                strip = slice(start, start + rows)
                kernel_values(self._squared[strip], gamma, self._scale, out=self.matrix[strip])

        list(pool.map(fill_share, range(0, samples, share)))
        self.gamma = gamma
        self.depth = -kernel_values(self._largest, gamma, self._scale).item()

    @property
    def scratch(self) -> NDArray[np.float32]:
        """The calling thread's room for copies of rows. It starts on a cache line."""
        if not hasattr(self._local, "scratch"):
            room = np.empty(self._scratch_size + 16, np.float32)
            self._local.scratch = room[-room.ctypes.data % 64 // 4 :]
        return self._local.scratch
