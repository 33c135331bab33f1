"""A pool of threads that Ctrl-C stops.

Python raises KeyboardInterrupt in the main thread alone, and only between calls to compiled code.
So long work goes to a `Pool`, and calls `checkpoint` between its steps.
"""

import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor

_worker = threading.local()


class Pool(ThreadPoolExecutor):
    """An exception leaves its `with` block at once, and cancels the tasks.

    Those that are running end at their next `checkpoint`, as do those of any pool they opened.
    """

    def __init__(self, threads: int) -> None:
        self._cancelled = threading.Event()
        events = (*getattr(_worker, "events", ()), self._cancelled)
        super().__init__(threads, initializer=setattr, initargs=(_worker, "events", events))

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind:
            self._cancelled.set()
        self.shutdown(wait=not kind, cancel_futures=bool(kind))


def checkpoint() -> None:
    """End the calling task, if its pool was cancelled."""
    if any(event.is_set() for event in getattr(_worker, "events", ())):
        raise CancelledError
