"""How the solver shares out what d², at 4n² bytes, leaves of 5n² bytes and 0.5 GB."""

import threading

import numpy as np

from hilbertian.hardware import BYTES_PER_PAIR

_ALLOWANCE = 230e6  # Python, the libraries and compiled code take the rest of the 0.5 GB
_HELD_BYTES_PER_SAMPLE = 9000  # the input, and strips of distances that the allocator keeps
_SCRATCH_BYTES, _SCRATCH_BYTES_PER_PAIR = 60e6, 0.6  # of all threads together


def _scratch_bytes(samples: int) -> float:
    return _SCRATCH_BYTES + _SCRATCH_BYTES_PER_PAIR * samples**2


def spare_bytes(samples: int) -> float:
    """What the scratch leaves, for warm starts and then for rows of the kernel."""
    budget = _ALLOWANCE + (BYTES_PER_PAIR - 4) * samples**2
    return budget - _HELD_BYTES_PER_SAMPLE * samples - _scratch_bytes(samples)


class Scratch(threading.local):
    """Each thread's room for copies of rows. It starts on a cache line."""

    def __init__(self, samples: int, threads: int) -> None:
        share = min(int(_scratch_bytes(samples)) // 4 // threads, (samples + 64) ** 2)
        room = np.empty(max(share, 64 * (samples + 64)), np.float32)
        self.room = room[-room.ctypes.data % 64 // 4 :]
