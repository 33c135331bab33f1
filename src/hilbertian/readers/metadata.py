"""The samples' metadata as a typed table. Loading it does not need pandas."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from hilbertian.encoders.covariates import numbers

_DATE = re.compile(r"\d+[-/. ]\w+[-/. ]\d+")

Role = Literal[
    "id",
    "label",
    "subject",
    "cohort",
    "holdout",
    "covariate",
    "nuisance",
    "describes the label",
    "bin",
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

    @classmethod
    def parse(cls, text: list[str], *, is_code: bool = False) -> Self:
        """It is a number or a date if every filled cell is one, unless its numbers are codes."""
        if is_code or not any(text):
            return cls(text)
        if (values := numbers(text)) is not None:
            return cls(text, "number", np.where(_are_empty(text), np.nan, np.nan_to_num(values)))
        if (values := _dates(text)) is not None:
            return cls(text, "date", values)
        return cls(text)

    @property
    def is_missing(self) -> NDArray[np.bool_]:
        return _are_empty(self.text)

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
        return cls({n: Variable.parse(text, is_code=n in codes) for n, text in columns.items()})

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


def _are_empty(text: list[str]) -> NDArray[np.bool_]:
    return np.array([not cell for cell in text], bool)


def _dates(text: list[str]) -> NDArray[np.float64] | None:
    distinct = [cell for cell in dict.fromkeys(text) if cell]
    if not all(map(_DATE.search, distinct)):
        return None
    from pandas import to_datetime

    dates = to_datetime(distinct, errors="coerce", format="mixed", utc=True)
    if dates.isna().any():
        return None
    seconds = dict(zip(distinct, (date.timestamp() for date in dates), strict=True))
    return np.array([seconds.get(cell, np.nan) for cell in text])
