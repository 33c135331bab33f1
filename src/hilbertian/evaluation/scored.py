"""One method's answers on samples that it did not train on: what all the statistics work from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.tasks import Classification, Task

Floats = NDArray[np.float64]
Side = tuple[NDArray[np.bool_], Floats]
"""Which rows are of one class, and every row's score for that class."""

_COLUMNS = "sample", "repeat", "y", "decision", "probabilities", "offsets", "margins"


@dataclass(frozen=True, eq=False)
class Scored:
    """A row for each test of a sample, in order of the repeats. `scored[rows]` takes some of them.

    Two methods' tables can be compared if they have the same rows.
    """

    sample: NDArray[np.intp]  # its number in `ids`
    repeat: NDArray[np.intp]  # the split that tests it, which trains on all that it does not test
    y: NDArray  # as in `Task.y`
    decision: Floats  # rows × outputs
    probabilities: Floats | None = None
    offsets: Floats | None = (
        None  # a threshold: the class is that of the largest decision plus these
    )
    margins: Floats | None = None  # half the width of each predicted number's interval

    ids: Sequence[Any] = ()  # of all the data set's samples, tested or not
    task: type[Task] = Classification
    classes: Sequence[str] = ()  # their names, where the task has classes
    positive: int = 1  # of two classes, the one that is sought
    groups: NDArray[np.intp] | None = None  # for each of `ids`; a group's samples are dependent
    cohorts: Sequence[str] = ()  # where each repeat tests one cohort, their names

    def __post_init__(self) -> None:
        if self.task.has_classes and self.decision.shape[1] < 2:
            raise ValueError("Decisions with one output are not about classes. Give their `task`.")

    @classmethod
    def of(cls, y: NDArray, is_test: NDArray[np.bool_], decision: Floats, **rest: Any) -> "Scored":
        """`y` is of all samples, `is_test` is repeats × samples, and `decision` is of the tests."""
        repeat, sample = np.nonzero(is_test)
        rest.setdefault("ids", range(len(y)))
        return cls(sample, repeat, y[sample], decision, **rest)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: NDArray | slice) -> "Scored":
        columns = {name: getattr(self, name) for name in _COLUMNS}
        return replace(self, **{k: v[rows] for k, v in columns.items() if v is not None})

    @cached_property
    def target(self) -> Task:
        """The target of each row."""
        return self.task(self.y, np.array([*self.classes]))

    @cached_property
    def predicted(self) -> NDArray:
        moved = self.decision if self.offsets is None else self.decision + self.offsets
        return self.task.predict(moved)

    def named(self, column: NDArray) -> list:
        """Put `y` or `predicted` in the labels' own terms."""
        return self.target.named(column).tolist()

    @cached_property
    def splits(self) -> list["Scored"]:
        """The table of each repeat."""
        return [self[self.repeat == repeat] for repeat in np.unique(self.repeat)]

    @property
    def units(self) -> NDArray[np.intp]:
        """For each row, what is independent of the others: its group, or else its sample."""
        return self.sample if self.groups is None else self.groups[self.sample]

    def one_vs_rest(self) -> dict[int, Side]:
        """By class, where both sides were tested. Of two classes, the positive one alone."""
        present = np.unique(self.y).tolist()
        if len(present) == 1:
            return {}
        if self.decision.shape[1] == 2:
            c = self.positive
            return {c: (self.y == c, self.decision[:, c] - self.decision[:, 1 - c])}
        return {c: (self.y == c, self.decision[:, c]) for c in present}

    @cached_property
    def inflation(self) -> float:
        """How many times the variance exceeds that of independent losses.

        If i is tested on a model that trained on j, and j on one that trained on i, their losses
        share a term. With W the number of splits that test i and train on j, such terms add at
        most Σ WᵢⱼWⱼᵢ / Σ Wᵢⱼ² of the variance: 0 for one split, and 1 for outer folds.
        """
        tested = np.zeros((self.repeat.max() + 1, len(self.ids)))
        tested[self.repeat, self.sample] = 1
        tested = tested[tested.any(axis=1)]
        both = tested @ tested.T
        only = both.diagonal()[:, None] - both
        neither = len(self.ids) - both - only - only.T
        return 1 + float((only * only.T).sum() / max((both * neither).sum(), 1))
