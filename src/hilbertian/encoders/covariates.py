"""Columns of metadata, as the terms of a linear model."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.encoders.base import Encoder

_MOST_PIECES, _LEAST_PIECE = 4, 15  # of a spline; samples in one piece


class Design(Encoder):
    """Numbers give a linear spline and a mark for the missing; text, a term for each value.

    It takes an array of text, with "" where a value is missing.
    """

    learns = True

    categorical: tuple[int, ...] = ()  # columns whose numbers are only codes
    terms: tuple[Any, ...] = ()  # for each column: its values, or its mean, spread and pieces

    def fit(self, cells: NDArray[np.str_], labels: Any = None) -> Self:
        terms: list[Any] = []
        for place, column in enumerate(cells.T):
            known = None if place in self.categorical else numbers(column[column != ""])
            if known is None or not len(known):
                terms.append(sorted(set(column.tolist())))
            else:
                pieces = int(np.clip(len(known) // _LEAST_PIECE, 1, _MOST_PIECES))
                terms.append((float(known.mean()), float(known.std()) or 1.0, pieces))
        return replace(self, terms=tuple(terms))

    @property
    def widths(self) -> list[int]:
        """How many terms each column gives."""
        return [len(terms) if isinstance(terms, list) else terms[2] + 1 for terms in self.terms]

    def transform(self, cells: NDArray[np.str_]) -> csr_array:
        return csr_array(np.hstack(list(map(_terms, cells.T, self.terms))))


def numbers(cells: Any) -> NDArray[np.float64] | None:
    """NaN where a cell is empty. None if any other cell is not a number."""
    try:
        return np.array([float(cell or "nan") for cell in cells])
    except ValueError:
        return None


def _terms(cells: NDArray[np.str_], terms: Any) -> NDArray[np.float64]:
    if isinstance(terms, list):
        return 1.0 * (cells[:, None] == terms)
    mean, spread, pieces = terms
    z = np.nan_to_num((np.where(cells == "", "nan", cells).astype(float) - mean) / spread)[:, None]
    return np.hstack(
        [z, (z - np.linspace(-1.4, 1.4, pieces + 1)[1:-1]).clip(0), cells[:, None] == ""]
    )
