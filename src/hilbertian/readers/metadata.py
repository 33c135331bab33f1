"""The samples' metadata as a typed table. Loading it does not need pandas."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from hilbertian.errors import listing

_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:(?:[{0}'’\s]\d\d)*[{0}'’\s]\d{{3}})+"
_WHOLE_PART = {".": re.compile(_GROUPED.format(",")), ",": re.compile(_GROUPED.format("."))}
_DATE = re.compile(r"\b\d\d?[-/. ](\d\d?|[A-Za-z]{3})[-/. ]\d\d\b|(?<![\d_])(19|20)\d\d\b")
_QUANTITY = re.compile(r"([-+<>]?[\d.,]+) ?([^\W\d].*)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ](\d\d?)[-/. ]\d")
_VALUES_PER_ODD_CELL = 3  # with no more, as in a grade of 1, 2, 3 or `high`, each is a category
_CELLS_TRIED = 500  # different ones, before a long column of ids or texts is parsed in vain
_MOST_CODES = 12  # of whole numbers that do not count up from 0 or 1
_SAMPLES_PER_CODE = 3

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


def parse_column(text: list[str]) -> Variable:
    """Return the column as numbers or dates if all but a few odd cells are, or as categories."""
    cells = [cell for cell in dict.fromkeys(text) if cell]
    filled = len(text) - text.count("")
    if len(cells) > _CELLS_TRIED and parse_column(cells[:_CELLS_TRIED]).type == "category":
        return Variable(text)
    # The point wins a tie, so that 1,234 is a whole number.
    numerals = list(map(without_bound, _without_unit(cells)))
    readings = [[number(numeral, mark) for numeral in numerals] for mark in ".,"]
    readings.sort(key=lambda reading: reading.count(None))
    usual, rarer = (np.array(reading, float) for reading in readings)
    values = np.where(np.isnan(usual), rarer, usual)
    is_number = np.isfinite(values)
    if _are_codes(np.unique(values[is_number]), filled):
        return Variable(text)
    if _are_most(is_number):
        return _variable(text, "number", cells, values)
    if not _are_most(np.array([bool(_DATE.search(cell)) for cell in cells], bool)):
        if 2 * is_number.sum() > len(cells):
            odd = listing(np.array(cells)[~is_number].tolist(), 3)
            return Variable(text, note=f"it has {odd} among its numbers, so each is a category")
        return Variable(text)

    values, *others = sorted(_date_readings(cells), key=_span)
    if not _are_most(np.isfinite(values)):
        return Variable(text)
    if not others or (values.argsort() == others[0].argsort()).all():
        return _variable(text, "date", cells, values)
    doubt = "its days cannot be told from its months, so "
    if filled >= _SAMPLES_PER_CODE * len(cells):
        return Variable(text, note=doubt + "each date is a category")
    return _variable(text, "date", cells, values, doubt + "it is read to span the shorter time")


@lru_cache(maxsize=2**14)
def number(cell: str, mark: str) -> float | None:
    """Return the cell's value with this decimal mark, or None if it is then no number."""
    cell = unicodedata.normalize("NFKC", cell)
    whole, _, fraction = cell.replace("−", "-").removesuffix("%").strip().partition(mark)
    if _WHOLE_PART[mark].fullmatch(whole):
        whole = re.sub(r"[^-\d]", "", whole)
    if "_" in cell or "." in whole:
        return None
    try:
        value = float(f"{whole}.{fraction}" if mark in cell else whole)
    except ValueError:
        return None
    return value / 100 if cell.endswith("%") else value


def without_bound(cell: str) -> str:
    """Return `89` for `>89` or `89+`: a value beyond a limit is taken to be at the limit."""
    return cell.lstrip("<>≤≥=~ ").removesuffix("+") or cell


def _without_unit(cells: list[str]) -> list[str]:
    """Return `58` for `58 years`, if many different numbers are followed by the same unit."""
    parts = [match.groups() if (match := _QUANTITY.fullmatch(c)) else (c, "") for c in cells]
    units = Counter(unit for _, unit in parts if unit)
    shared = {unit for unit, count in units.most_common(1) if count > _MOST_CODES}
    return [n if unit in shared else cell for cell, (n, unit) in zip(cells, parts, strict=True)]


def _are_most(is_read: NDArray[np.bool_]) -> bool:
    return bool(is_read.sum() > _VALUES_PER_ODD_CELL * (~is_read).sum())


def _are_codes(distinct: NDArray[np.float64], samples: int) -> bool:
    """Whether whole numbers repeat as those of runs or plates do."""
    if not 0 < _SAMPLES_PER_CODE * len(distinct) <= samples or (distinct % 1).any():
        return False
    count_up = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    return bool(count_up or len(distinct) <= _MOST_CODES)


def _variable(
    text: list[str], type: Literal["number", "date"], cells: list[str], values: NDArray, *notes: str
) -> Variable:
    value_of = {c: value for c, value in zip(cells, values, strict=True) if np.isfinite(value)}
    if odd := [cell for cell in cells if cell not in value_of]:
        notes += (f"{listing(odd, 3)} could not be read, and is taken as missing",)
    parsed = np.array([value_of.get(cell, np.nan) for cell in text])
    return Variable(text, type, parsed, "; ".join(notes))


def _date_readings(cells: Sequence[str]) -> list[NDArray[np.float64]]:
    """Return the seconds since 1970, for each order of day and month that suits the most cells."""
    from pandas import NaT, to_datetime

    def read(day: int, month: int) -> NDArray[np.float64]:
        spelt = []
        for cell in cells:
            if (parts := _YEAR_LAST.match(cell)) is None:
                spelt.append(cell)
            elif int(parts[month]) <= 12:
                spelt.append(f"{parts[month]}/{parts[day]}/{cell[parts.end() - 1 :]}")
            else:  # pandas would swap the two in this cell alone
                spelt.append("")
        dates = to_datetime(spelt, errors="coerce", format="mixed", utc=True)
        return np.array([np.nan if date is NaT else date.timestamp() for date in dates])

    readings = [read(day=1, month=2), read(day=2, month=1)]
    most = max(np.isfinite(reading).sum() for reading in readings)
    return [reading for reading in readings if np.isfinite(reading).sum() == most]


def _span(values: NDArray[np.float64]) -> float:
    return float(np.fmax.reduce(values) - np.fmin.reduce(values))
