"""The costly part of reading, as named pieces that several jobs can compute apart."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from hilbertian.readers.plan import ReadPlan

Input = TypeVar("Input")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Reading:
    """What a format's reader may use: threads, and the pieces that other jobs have computed."""

    threads: int = 1
    done: Mapping[str, Any] = field(default_factory=dict)  # each piece's result, by its name
    trained: ReadPlan | None = None  # for a test part, the plan of the training part


@dataclass(frozen=True)
class Pieces(Generic[Input, Result]):
    """Named inputs, such as files or batches of texts, and the function that computes them.

    `compute` gives one result for each input, in order, which a cache file can hold. Within one
    part of one view, a piece's name must decide its result.
    """

    inputs: Iterable[tuple[str, Input]]
    compute: Callable[[Iterable[Input]], Iterable[Result]]

    def results(self, done: Mapping[str, Result]) -> Iterator[Result]:
        """Yield every piece's result in order, and compute only those that `done` lacks."""
        waiting: deque[str] = deque()

        def missing() -> Iterator[Input]:
            for name, each in self._uniquely_named():
                waiting.append(name)
                if name not in done:
                    yield each

        for result in self.compute(missing()):
            while (name := waiting.popleft()) in done:
                yield done[name]
            yield result
        yield from (done[name] for name in waiting)

    def share(self, is_chosen: Callable[[], bool]) -> dict[str, Result]:
        """Compute some of the pieces. `is_chosen` is asked once for each, in order."""
        names = []

        def chosen() -> Iterator[Input]:
            for name, each in self._uniquely_named():
                if is_chosen():
                    names.append(name)
                    yield each

        results = list(self.compute(chosen()))
        return dict(zip(names, results, strict=True))

    def _uniquely_named(self) -> Iterator[tuple[str, Input]]:
        """Number the repeats of a name, since an archive may hold two files of one name."""
        seen: Counter[str] = Counter()
        for name, each in self.inputs:
            seen[name] += 1
            yield name if seen[name] == 1 else f"{name}//{seen[name]}", each


def batched(
    items: Iterable[Input], full: int, size: Callable[[Input], int] = lambda item: 1
) -> Iterator[list[Input]]:
    """Yield the items in lists, each of which ends once their sizes add up to `full`."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        if (total := total + size(item)) >= full:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
