"""Time and peak memory of a piece of work, and the row that reports them."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from typing import Generic, TypeVar

import psutil

T = TypeVar("T")


@dataclass(frozen=True)
class Measured(Generic[T]):
    value: T
    seconds: float  # wall time, the best of the runs
    peak_mb: float  # resident memory of the largest process, sampled


@dataclass(frozen=True)
class Row:
    """One comparison. The ratio is `peer_seconds / seconds`: above 1, we are faster."""

    work: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None  # for the whole work: scaled up, if timed on a slice
    target: float | None = None  # the least ratio that meets the target
    peak_mb: float | None = None
    limit_mb: float | None = None  # the most memory that meets the target
    note: str = ""  # the slice that the peer was timed on, and how closely the answers agree
    agrees: bool = True  # whether the answer is the peer's; if not, the benchmark fails


def measure(work: Callable[[], T], runs: int = 1) -> Measured[T]:
    """Call `work` `runs` times. Warm numba's cache first: compiling counts otherwise."""
    peak = 0
    done = threading.Event()

    def watch() -> None:
        nonlocal peak
        this = psutil.Process()
        while True:
            for process in (this, *this.children(recursive=True)):
                with suppress(psutil.Error):
                    peak = max(peak, process.memory_info().rss)
            if done.wait(0.1):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    best = float("inf")
    try:
        for _ in range(runs):
            value = None  # frees the last run's answer before the next is made
            start = time.perf_counter()
            value = work()
            best = min(best, time.perf_counter() - start)
        peak = max(peak, psutil.Process().memory_info().rss)
    finally:
        done.set()
        watcher.join()
    return Measured(value, best, peak / 1e6)


def alone(work: Callable[..., T], *arguments: object) -> Measured[T]:
    """In a process of its own, so that the peak is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, partial(work, *arguments)).result()


def memory_bound_mb(samples: int) -> float:
    """What a job may use: two n × n float64 matrices and half a gigabyte."""
    return 2 * 8 * samples**2 / 1e6 + 500


def solver_bound_mb(samples: int) -> float:
    """What the exact SVM may use."""
    return 5 * samples**2 / 1e6 + 500
