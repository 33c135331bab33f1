"""The samples' metadata as a typed table. Loading it does not need pandas."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

Role = Literal[
    "id",
    "label",
    "subject",
    "cohort",
    "holdout",
    "covariate",
    "nuisance",
    "describes the label",
    "ignored",
]
NUISANCE_ROLES = ("cohort", "covariate", "nuisance")
"""The roles of the columns that the test for signal may adjust for."""


@dataclass(frozen=True)
class ColumnRole:
    """What a study does with one column, and why: a line of roles.csv."""

    column: str
    role: Role
    reason: str


@dataclass(frozen=True, eq=False)
class Variable:
    """One column of the metadata, with an item for each sample."""

    text: list[str]  # as it was written; "" where a value is missing
    type: Literal["number", "date", "category"] = "category"
    # A number's value, or a date's seconds since 1970; NaN where it is missing. A category has
    # none, since its text is its value.
    values: NDArray[np.float64] | None = None
    note: str = ""  # names the cells that could not be read, or a doubt about the reading

    @property
    def is_missing(self) -> NDArray[np.bool_]:
        if self.values is not None:
            return np.isnan(self.values)
        return np.array([not cell for cell in self.text], bool)

    def take(self, rows: Sequence[int]) -> Self:
        """Return the items of these samples. The type stays that of the whole column."""
        values = None if self.values is None else self.values[np.asarray(rows, np.intp)]
        return replace(self, text=[self.text[row] for row in rows], values=values)


@dataclass(frozen=True, eq=False)
class Metadata(Mapping[str, list[str]]):
    """The metadata's columns by name: `obs[name]` is the text, and `obs.variables[name]` all."""

    variables: dict[str, Variable] = field(default_factory=dict)

    @classmethod
    def parse(cls, columns: Mapping[str, list[str]], codes: Collection[str] = ()) -> Self:
        """Give each column of text its type. The numbers in the columns `codes` name categories."""
        from hilbertian.readers.assembly.variables import parse_column

        return cls({n: (Variable if n in codes else parse_column)(c) for n, c in columns.items()})

    @classmethod
    def unparsed(cls, columns: Mapping[str, list[str]]) -> Self:
        """Hold columns as text while samples are still being joined and left out."""
        return cls({name: Variable(text) for name, text in columns.items()})

    def take(self, rows: Sequence[int]) -> Self:
        return type(self)({name: each.take(rows) for name, each in self.variables.items()})

    def __getitem__(self, name: str) -> list[str]:
        return self.variables[name].text

    def __iter__(self) -> Iterator[str]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self.variables)
