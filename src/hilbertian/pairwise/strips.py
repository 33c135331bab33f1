"""Run an engine over strips of rows, on threads.

The strips do not depend on the number of threads, and BLAS runs on one, so neither does any bit
of the result.
"""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager
from functools import cache
from numbers import Integral
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from hilbertian.engines.layout import Engine, Pairs, Strip
from hilbertian.errors import InputError
from hilbertian.hardware import cores
from hilbertian.progress import counted
from hilbertian.threads import Pool, result

T = TypeVar("T")


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that the limit reaches it)

    return ThreadpoolController()


def thread_count(n_jobs: int | None) -> int:
    """As in scikit-learn: None is 1, −1 is every core, −2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(
            f"n_jobs must be a number of threads, or -1 for all cores, not {n_jobs!r}."
        )
    return int(n_jobs) if n_jobs > 0 else max(cores() + 1 + int(n_jobs), 1)


def one_blas_thread() -> AbstractContextManager:
    """A threaded BLAS would make the last bits of a result depend on the number of cores."""
    return _controller().limit(limits=1, user_api="blas")


def strips(
    engine: Engine, pairs: Pairs, height: int, rows: range | None = None
) -> Iterator[tuple[int, Strip]]:
    """(first row, strip), in order. If Q is P, each strip ends with its diagonal block.

    With `rows`, only those of the same strips that start among them.
    """
    starts = range(0, pairs.P.shape[0], height)
    if rows is not None:
        starts = starts[-(-rows.start // height) : -(-rows.stop // height)]
    made = _in_order(lambda top: (top, _strip(engine, pairs, top, height)), starts, pairs.threads)
    return counted(made, "strips of distances", len(starts))


def filled(engine: Engine, pairs: Pairs, height: int) -> Strip:
    """The whole matrix."""
    matrix = np.empty((pairs.P.shape[0], pairs.Q.shape[0]))

    def fill(start: int) -> None:
        place(matrix, start, _strip(engine, pairs, start, height), mirror=pairs.Q is pairs.P)

    # The widest strips go first: the rest reuse their memory, and the threads end together.
    deque(_in_order(fill, range(0, len(matrix), height)[::-1], pairs.threads), maxlen=0)
    return matrix


def place(matrix: np.ndarray, start: int, strip: Strip, mirror: bool) -> None:
    stop = start + len(strip)
    matrix[start:stop, : strip.shape[1]] = strip
    if mirror:
        matrix[:start, start:stop] = strip[:, :start].T


def _strip(engine: Engine, pairs: Pairs, start: int, height: int) -> Strip:
    stop, symmetric = min(start + height, pairs.P.shape[0]), pairs.Q is pairs.P
    strip = engine(start, stop, stop if symmetric else pairs.Q.shape[0])
    if symmetric:
        block = strip[:, start:]
        block[:] = np.where(np.tri(len(block), dtype=bool), block, block.T)
    return strip


def _in_order(work: Callable[[int], T], starts: range, threads: int) -> Iterator[T]:
    """Only a few strips are ever ahead of the consumer, which bounds the memory."""
    with one_blas_thread(), Pool(threads) as pool:
        pending: deque[Future[T]] = deque()
        for start in starts:
            pending.append(pool.submit(work, start))
            if len(pending) > threads + 1:
                yield result(pending.popleft())
        while pending:
            yield result(pending.popleft())
