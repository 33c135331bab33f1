"""The type of a column of metadata, decided for the whole column however its cells are spelt."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hilbertian.errors import listing
from hilbertian.readers.metadata import Variable
from hilbertian.readers.tables.numerals import number

_DATE = re.compile(r"\b\d\d?[-/. ](\d\d?|[A-Za-z]{3})[-/. ]\d\d\b|\b(19|20)\d\d\b")
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ](\d\d?)[-/. ]\d")
_VALUES_PER_ODD_CELL = 3  # with no more, as in a grade of 1, 2, 3 or `high`, each is a category
_CELLS_TRIED = 500  # different ones, before a long column of ids or texts is parsed in vain
_MOST_CODES = 12  # of whole numbers that do not count up from 0 or 1
_SAMPLES_PER_CODE = 3


def parse_column(text: list[str]) -> Variable:
    """Return the column as numbers or dates if all but a few odd cells are, or as categories."""
    cells = [cell for cell in dict.fromkeys(text) if cell]
    filled = len(text) - text.count("")
    if len(cells) > _CELLS_TRIED and parse_column(cells[:_CELLS_TRIED]).type == "category":
        return Variable(text)
    # The point wins a tie, so that 1,234 is a whole number.
    readings = [[number(without_bound(cell), mark) for cell in cells] for mark in ".,"]
    values = np.array(min(readings, key=lambda reading: reading.count(None)), float)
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


def without_bound(cell: str) -> str:
    """Return `89` for `>89` or `89+`: a value beyond a limit is taken to be at the limit."""
    return cell.lstrip("<>≤≥=~ ").removesuffix("+") or cell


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
