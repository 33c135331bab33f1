"""A second process beside each job, which ends the job when the job cannot end itself.

Compiled code that holds Python's lock keeps every thread and signal handler from running. OpenBLAS
does so for ever when `ulimit -v` denies it a buffer, since it asks again and again.
"""

import os
import resource
import select
import signal
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from hilbertian.cache.atomic import is_running

GRACE_SECONDS = 3.0
"""How long a job has to stop, before SIGKILL follows."""

_LOOK_SECONDS = 0.2
_NEAR_BYTES = 256 * 2**20  # more than any buffer or shared library that a job maps at once
_STUCK_SECONDS = 2.0  # of the kernel's time, which is about a million refused requests


def start(signals: int, alarm: int, snakemake: int, report: Callable[[str], None]) -> int:
    """Fork the watchdog, and return its process id. Call it before any thread is started.

    `signals` and `alarm` are the two ends of the pipe that the job's signals are written to.
    """
    job = psutil.Process()
    if watchdog := os.fork():
        return watchdog
    try:
        signal.set_wakeup_fd(-1)
        os.close(alarm)  # so that the pipe also wakes us when the job is gone
        _watch(job, signals, snakemake, report)
    finally:
        os._exit(0)


def dismiss(watchdog: int) -> None:
    """End the watchdog and wait for it, since a container may have nobody else who does."""
    with suppress(OSError):
        os.kill(watchdog, signal.SIGKILL)
        os.waitpid(watchdog, 0)


def address_space_shortage(job: psutil.Process) -> str | None:
    """Return words for the user if the job has nearly all that `ulimit -v` allows it."""
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit == resource.RLIM_INFINITY or limit - job.memory_info().vms > _NEAR_BYTES:
        return None
    return (
        f"Out of memory: `ulimit -v` allows {limit / 1e6:,.0f} MB of address space, which the "
        "libraries and each thread also take from. Raise that limit, or run on fewer cores."
    )


def _watch(
    job: psutil.Process, signals: int, snakemake: int, report: Callable[[str], None]
) -> None:
    progress, since = None, job.cpu_times()
    while not select.select([signals], [], [], _LOOK_SECONDS)[0] and is_running(snakemake):
        if not (shortage := address_space_shortage(job)):
            continue
        times, latest = job.cpu_times(), _signs_of_progress(job)
        if latest != progress:
            progress, since = latest, times
        # Arithmetic spends the user's time. A loop of refused requests spends the kernel's.
        elif times.system - since.system > max(_STUCK_SECONDS, times.user - since.user):
            report(shortage)
            job.kill()
            return
    deadline = time.monotonic() + GRACE_SECONDS
    while os.getppid() == job.pid:
        if time.monotonic() > deadline:
            job.kill()
        time.sleep(0.02)


def _signs_of_progress(job: psutil.Process) -> object:
    """Return figures that change whenever the job gets memory, reads or writes."""
    return job.memory_info(), job.io_counters() if hasattr(job, "io_counters") else None
