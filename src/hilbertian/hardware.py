"""What the exact solver needs, and what there is. Light: the Snakefile imports it."""

import resource
from contextlib import suppress
from pathlib import Path

import psutil

BYTES_PER_PAIR = 12  # float32 each: d², the kernel and the solver's copies of its rows


def memory_limit() -> int:
    """In bytes: the machine's memory, or less where a container or `ulimit -v` says so."""
    limits = [psutil.virtual_memory().total, resource.getrlimit(resource.RLIMIT_AS)[0]]
    for control in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", control).read_text()))
    return min(limit for limit in limits if limit > 0)
