"""Refusing the exact path at once where this machine cannot hold it."""

import shutil
from contextlib import suppress
from pathlib import Path

from hilbertian.cache.atomic import drafts
from hilbertian.errors import InputError
from hilbertian.hardware import memory_limit
from hilbertian.workflow.resources import exact_solver_mb, gram_bytes


def require_room(samples: int, matrices: list[Path]) -> None:
    """`matrices` are the Gram files of one data set, all in one folder."""
    folder = matrices[0].parent
    folder.mkdir(parents=True, exist_ok=True)
    missing = sum(not path.exists() for path in matrices)
    memory, disk = exact_solver_mb(samples) * 1e6, missing * gram_bytes(samples)
    free = shutil.disk_usage(folder).free
    for draft in drafts(folder):  # the missing matrices that other jobs are writing now
        with suppress(FileNotFoundError):
            free += draft.stat().st_size
    if memory > memory_limit() or disk > free:
        raise InputError(
            f"Not enough {'memory' if memory > memory_limit() else 'disk'}. "
            f"The exact solver needs {size_text(memory)} of memory for {samples:,} samples, and "
            f"{size_text(disk)} of disk for the Gram matrices. There are "
            f"{size_text(memory_limit())} of memory, and {size_text(free)} of free disk under "
            f"{folder.parent}. Set `solver: features`, which needs no n × n matrix"
            + (", or free some space, or move `cache`." if disk > free else ".")
        )


def size_text(size: float) -> str:
    for unit, factor in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)):
        if size >= factor:
            return f"{size / factor:.1f} {unit}"
    return f"{size / 1e3:.0f} kB"
