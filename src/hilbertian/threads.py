"""A pool of threads that Ctrl-C stops.

Python raises KeyboardInterrupt in the main thread alone, and only between calls to compiled code.
So long work goes to a `Pool`, and calls `checkpoint` between its steps.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import TypeVar

S = TypeVar("S")
T = TypeVar("T")

_WAKE_SECONDS = 0.2
_worker = threading.local()


class Pool(ThreadPoolExecutor):
    """An exception leaves its `with` block at once, and cancels the tasks.

    Those that are running end at their next `checkpoint`, as do those of any pool they opened.
    """

    def __init__(self, threads: int) -> None:
        self._cancelled = threading.Event()
        events = (*getattr(_worker, "events", ()), self._cancelled)
        super().__init__(threads, initializer=setattr, initargs=(_worker, "events", events))

    def map(self, work: Callable[[S], T], tasks: Iterable[S]) -> Iterator[T]:  # type: ignore[override]
        pending = deque(self.submit(work, task) for task in tasks)
        return (result(pending.popleft()) for _ in range(len(pending)))

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind:
            self._cancelled.set()
        self.shutdown(wait=not kind, cancel_futures=bool(kind))


def result(future: Future[T]) -> T:
    """Wait in short spells: a signal that comes just as a thread falls asleep does not wake it."""
    while not future.done():
        wait([future], _WAKE_SECONDS)
    return future.result()


def checkpoint() -> None:
    """End the calling task, if its pool was cancelled."""
    if any(event.is_set() for event in getattr(_worker, "events", ())):
        raise CancelledError
