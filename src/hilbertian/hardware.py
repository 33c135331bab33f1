"""What the exact solver needs, and what this process may use. Light: the Snakefile imports it."""

import math
import os
from pathlib import Path

import proclimits
import psutil
from platformdirs import user_cache_path

from hilbertian.errors import InputError
from hilbertian.installation import PACKAGE

INTERPRETER_MB = 500  # Python with the libraries
BYTES_PER_PAIR = 5  # the exact SVM's: d² in float32, and the rows of the kernel that it keeps


def exact_solver_bytes(samples: int, ridge: bool, folds_at_once: int = 1) -> int:
    """Ridge factorises a matrix of its own for each fold."""
    return (24 + 16 * folds_at_once if ridge else BYTES_PER_PAIR) * samples**2


def require_memory(samples: int, ridge: bool, remedy: str) -> None:
    if (needed := exact_solver_bytes(samples, ridge)) > (limit := memory_limit()):
        raise InputError(
            f"The exact solver needs {needed / 1e9:.1f} GB for {samples:,} samples, and there are "
            f"{limit / 1e9:.1f} GB of memory. {remedy}"
        )


def memory_limit() -> int:
    """In bytes: the machine's memory, or less where a cgroup or `ulimit -v` says so."""
    limits = [psutil.virtual_memory().total]
    if budget := proclimits.get_memory_budget():
        limits.append(budget.limit)
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def cores() -> int:
    """The machine's, or fewer where a CPU quota or an affinity mask says so."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, math.ceil(proclimits.get_cpu_limit() or allowed or 1))


def is_writable(folder: Path) -> bool:
    """Whether files can be made in `folder`, once it is made itself."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110
    return nearest.is_dir() and os.access(nearest, os.W_OK)


KEEP_COMPILED = "NUMBA_CACHE_DIR" in os.environ or any(
    map(is_writable, (PACKAGE / "__pycache__", user_cache_path("numba")))
)
"""numba's `cache`. It refuses even to define a cached function where it has nowhere to write."""
