"""How the solver shares out its memory. Beside d², which takes 4n² bytes, it has n² and 230 MB."""

import threading

import numpy as np

from hilbertian.hardware import BYTES_PER_PAIR

_ALLOWANCE = 230e6
_SCRATCH_BYTES, _SCRATCH_BYTES_PER_PAIR = 30e6, 0.6  # of all threads together


def _scratch_bytes(samples: int) -> float:
    return _SCRATCH_BYTES + _SCRATCH_BYTES_PER_PAIR * samples**2


def spare_bytes(samples: int) -> float:
    """What the scratch leaves, for warm starts and then for rows of the kernel."""
    return _ALLOWANCE + (BYTES_PER_PAIR - 4) * samples**2 - _scratch_bytes(samples)


class Scratch(threading.local):
    """Each thread's room for copies of rows. It starts on a cache line."""

    def __init__(self, samples: int, threads: int) -> None:
        share = min(int(_scratch_bytes(samples)) // 4 // threads, (samples + 64) ** 2)
        room = np.empty(max(share, 64 * (samples + 64)), np.float32)
        self.room = room[-room.ctypes.data % 64 // 4 :]
