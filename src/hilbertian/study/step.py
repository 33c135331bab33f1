"""A step of a study: work that names its inputs and computes itself from them, in a store.

A step is a frozen dataclass. Its fields are its inputs and its settings, and they are all that it
may read. Its key is their hash, so no setting can change what is stored under a key.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, dataclass_transform
from uuid import uuid4

from hilbertian.cache.fingerprints import Fingerprints
from hilbertian.cache.keys import digest, stage_key

if TYPE_CHECKING:
    import h5py

T = TypeVar("T")
P = TypeVar("P", bound="Part")

PartCount = Callable[[type["Part"]], int]
"""Says how many parts of a kind some step should be cut into."""


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
@dataclass(frozen=True, eq=False)
class Step(Generic[T]):
    """A piece of a study's work. `store[step]` gives its value, of the type T."""

    stage: ClassVar[str]  # also the name of its rule, and of its folder in the cache

    # A field with `compare=False` changes nothing in the value, and is not in the key.
    label: str = field(compare=False)  # what tells it from its data set's other steps

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.stage = vars(cls).get("stage", cls.__name__.lower())
        dataclass(cls, frozen=True, eq=False)

    def compute(self, store: "Store") -> T:
        """Work out the value, from the values that `store` holds for the inputs and the parts."""
        raise NotImplementedError

    def parts(self, count: PartCount) -> list["Part"]:
        """Name the parts that other jobs could compute for it, each after those that it reads."""
        return []

    @property
    def parameters(self) -> dict[str, Any]:
        return _parameters(self)

    @cached_property
    def inputs(self) -> list["Step"]:
        return list(_steps_in([getattr(self, each.name) for each in fields(self)]))

    @cached_property
    def key(self) -> str:
        return stage_key(self.stage, self.parameters)

    def __str__(self) -> str:
        return self.label

    # The rest says how it is kept in the cache. Most steps need nothing else.

    def write(self, file: "h5py.File", store: "Store") -> None:
        """Compute the value, and write it to a new file."""
        from hilbertian.cache.values import write_values

        write_values(file, {self.stage: self.compute(store)})

    def read(self, path: Path) -> T:
        from hilbertian.cache.hdf5 import load

        return load(path, self.stage)[self.stage]


class Part(Step[T]):
    """Some of the work of a step that would take one job too long.

    It lies in its project's own folder of the cache, and only until the whole is written.
    """

    whole: Any  # a step
    number: int
    count: int
    earlier: tuple["Part", ...] = ()  # the parts of the same whole that it reads

    @classmethod
    def cut(cls, whole: Step, count: int, earlier: Iterable["Part"] = ()) -> list[Self]:
        """Return `count` parts of `whole`, or none if there would be only one."""
        numbers = range(count) if count > 1 else ()
        return [cls(whole.label, whole, number, count, tuple(earlier)) for number in numbers]

    @cached_property
    def inputs(self) -> list[Step]:
        return [*self.whole.inputs, *self.earlier]

    @cached_property
    def key(self) -> str:
        return digest([self.stage, self.whole.key, self.number, self.count])

    def __str__(self) -> str:
        return f"{self.whole}, {self.number + 1} of {self.count}"


@dataclass(frozen=True)
class Record:
    """What is known of how a value was computed. The time and warnings include its parts'."""

    seconds: float = 0.0
    warnings: Sequence[str] = ()


@dataclass(kw_only=True)
class Store(ABC):
    """A store computes steps, and gives their values as `store[step]`."""

    threads: int = 1  # that a step may use
    fingerprints: Fingerprints = field(default_factory=Fingerprints)  # of users' files
    parts: Sequence[Part] = ()  # which were computed for some of the steps

    @abstractmethod
    def __contains__(self, step: Step) -> bool: ...

    @abstractmethod
    def __getitem__(self, step: Step[T]) -> T: ...

    @abstractmethod
    def compute(self, step: Step) -> None:
        """Compute and keep the value of a step whose inputs are here."""

    @abstractmethod
    def record(self, step: Step) -> Record: ...

    @abstractmethod
    def facts(self, features: Step) -> dict[str, Any] | None:
        """Return what planning needs to know of a data set, or None if it is not read yet."""

    @abstractmethod
    def versions(self, step: Step) -> dict[str, str]:
        """Return the versions of the libraries that computed a step."""

    def fingerprint_of(self, data: object) -> str:
        """Return what stands for data in memory in a key. Only a store that lasts must hash it.

        It must differ between studies, since a key ties a saved model to its training samples.
        """
        return f"in memory, {uuid4()}"

    def missing(self, targets: Iterable[Step]) -> list[Step]:
        """Return the steps that `targets` still need, in an order in which to compute them."""
        return [step for step in in_order(targets) if step not in self]

    def run(self, steps: Iterable[Step]) -> None:
        """Compute each of `steps`, in this process."""
        from hilbertian.pairwise.strips import one_blas_thread

        with one_blas_thread():
            for step in steps:
                self.compute(step)

    def parts_of(self, whole: Step, kind: type[P]) -> list[P]:
        """Return the parts of that kind that were computed for `whole`."""
        same_kind = (part for part in self.parts if isinstance(part, kind))
        return [part for part in same_kind if part.whole.key == whole.key]

    def seconds_of_parts(self, whole: Step) -> float:
        return sum(self.record(part).seconds for part in self.parts_of(whole, Part))

    def _record_of(self, step: Step, started: float, warnings: list[str]) -> Record:
        of_parts = [
            warning for part in self.parts_of(step, Part) for warning in self.record(part).warnings
        ]
        return Record(perf_counter() - started + self.seconds_of_parts(step), of_parts + warnings)


def in_order(targets: Iterable[Step]) -> list[Step]:
    """Return `targets` and all that they need, each once and after its inputs."""
    ordered: dict[str, Step] = {}

    def visit(step: Step) -> None:
        if step.key not in ordered:
            for each in step.inputs:
                visit(each)
            ordered[step.key] = step

    for target in targets:
        visit(target)
    return list(ordered.values())


def _steps_in(value: object) -> Iterator[Step]:
    if isinstance(value, Step):
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _steps_in(item)


def _parameters(value: Any) -> dict[str, Any]:
    compared = (each.name for each in fields(value) if each.compare)
    return {name: _as_json(getattr(value, name)) for name in compared}


def _as_json(value: Any) -> Any:
    """Return `value` in JSON's types, with each step replaced by its key."""
    if isinstance(value, Step):
        return value.key
    if is_dataclass(value):
        return {type(value).__name__: _parameters(value)}
    if isinstance(value, Mapping):
        return [[_as_json(key), _as_json(item)] for key, item in value.items()]
    return list(map(_as_json, value)) if isinstance(value, tuple | list) else value
