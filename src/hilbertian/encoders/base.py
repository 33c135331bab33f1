"""What every encoder offers. docs/development.md shows how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self, dataclass_transform

from numpy.typing import NDArray
from scipy.sparse import csr_array


class Labels(Protocol):
    """What an encoder may ask of the training labels."""

    def __getitem__(self, samples: NDArray) -> "Labels": ...

    def strata(self) -> NDArray: ...

    def basis(self) -> csr_array: ...


@dataclass_transform(frozen_default=True, eq_default=False)
@dataclass(frozen=True, eq=False)
class Encoder(ABC):
    """A frozen dataclass, whose fields are its settings and what `fit` learns.

    A cache key hashes the fields before `fit`, and a model file stores them after it.
    """

    learns: ClassVar[bool] = False  # then each split fits its own, on its training part
    uses_labels: ClassVar[bool] = False  # then each fold of a search does too
    cost: ClassVar[float] = 1e-8  # seconds for each stored value
    ranks: ClassVar[bool] = False  # then it would undo a bin's weight, so weights come after it
    stepped: ClassVar[bool] = False  # then each bin takes a few equal steps, and `tv` is additive
    private: ClassVar[bool] = False  # then it holds training values, which no model file may

    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True, eq=False)

    def fit(self, values: Any, labels: Labels, /) -> Self:
        """A copy, with what it learns from the training samples."""
        return self

    @abstractmethod
    def transform(self, values: Any, /) -> Any:
        """A row for each row of `values`, which stay as they are.

        Counts may have more columns than in training: those are bins that it never saw.
        """

    def transform_on(self, values: Any, threads: int) -> Any:
        """Do the same on several threads, if that pays. The result must not depend on them."""
        return self.transform(values)

    def step_sizes(self, before: NDArray | None) -> NDArray | None:
        """The size of one step in each bin of its output, from those in its input."""
        return None

    @property
    def is_idle(self) -> bool:
        """Whether `fit` found nothing to do."""
        return False


def fit_chain(encoders: Sequence[Encoder], values: Any, labels: Labels) -> tuple[Encoder, ...]:
    """Fit each encoder on what those before it give."""
    fitted: list[Encoder] = []
    for place, encoder in enumerate(encoders):
        if fitted and any(later.learns for later in encoders[place:]):
            values = fitted[-1].transform(values)
        fitted.append(encoder.fit(values, labels))
    return tuple(fitted)


def step_sizes(encoders: Sequence[Encoder]) -> NDArray | None:
    sizes = None
    for encoder in encoders:
        sizes = encoder.step_sizes(sizes)
    return sizes


def encode(encoders: Sequence[Encoder], values: Any, threads: int = 1) -> Any:
    for encoder in encoders:
        values = encoder.transform_on(values, threads)
    return values
