"""Long loops whose tasks several jobs can share.

A job of a share runs the ordinary code as far as its loop, does every n-th task, and stops. The job
of the whole runs the same code, and is handed the results. So the two cannot differ in what they
compute. Anywhere else, `shared` just does the work.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count, cycle, islice
from typing import Any, TypeVar

S = TypeVar("S")
T = TypeVar("T")

Done = Callable[[int], Sequence[Sequence[Any]]]
"""From a loop's number to the results of each of its shares, of which there may be none."""


@dataclass(frozen=True)
class _Sharing:
    done: Done
    own: tuple[int, int, int] | None = None  # a loop, and which of how many shares of it
    loops: Iterator[int] = field(default_factory=count)


class _Stop(BaseException):
    """Carries a share's results out of the code that would go on with all of them."""


_sharing: ContextVar[_Sharing | None] = ContextVar("sharing", default=None)


def shared(work: Callable[[Iterable[S]], Iterable[T]], tasks: Iterable[S]) -> Iterator[T]:
    """`work(tasks)`, which gives a result for each task, in order, that a cache file can hold."""
    if (sharing := _sharing.get()) is None:
        return iter(work(tasks))
    loop = next(sharing.loops)
    if sharing.own and sharing.own[0] == loop:
        raise _Stop(list(work(islice(tasks, sharing.own[1], None, sharing.own[2]))))
    if not (shares := sharing.done(loop)):
        return iter(work(tasks))
    return (next(share) for _, share in zip(tasks, cycle(map(iter, shares))))


def joining(done: Done) -> AbstractContextManager:
    """A block in which the loops that are `done` are not run again."""
    return _under(_Sharing(done))


def share_of(whole: Callable[[], object], done: Done, loop: int, number: int, shares: int) -> list:
    """The results of one share of a loop in `whole`. Empty if it has no such loop."""
    try:
        with _under(_Sharing(done, (loop, number, shares))):
            whole()
    except _Stop as stop:
        return stop.args[0]
    return []


@contextmanager
def _under(sharing: _Sharing) -> Iterator[None]:
    token = _sharing.set(sharing)
    try:
        yield
    finally:
        _sharing.reset(token)
