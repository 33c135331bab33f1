"""A DataFrame as the rows of a table. Its numbers stay numbers until a cell's text is asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, hstack

from hilbertian.pairwise.histograms import as_sparse
from hilbertian.readers.tables.cells import Row, cell_text
from hilbertian.readers.tables.columns import Columns

_LARGEST_EXACT = 1e15  # a longer whole number, such as an id, may lose digits as a float


@dataclass(frozen=True)
class FrameRows:
    """Calling it gives the cells that a file would hold, a row at a time, as `Sheet.rows` does."""

    numbers: csr_array  # as wide as the table, and empty in the columns of `texts`
    texts: dict[int, list[str]]  # the columns that are not numbers, by position
    missing: str = ""  # the text of NaN
    first_line: int = 1

    @classmethod
    def of(cls, frame: Any, is_number: Sequence[bool], missing: str = "") -> Self:
        places = np.flatnonzero(is_number)
        numbers = csr_array(frame.shape)
        if places.size and len(frame):
            numbers = widened(as_sparse(frame.iloc[:, places], "X"), places, frame.shape[1])
        dtypes = list(frame.dtypes)
        large = np.unique(numbers.indices[np.abs(numbers.data) >= _LARGEST_EXACT]).tolist()
        worded = [place for place in large if dtypes[place].kind in "iu"]
        if worded:
            numbers = emptied(numbers, worded)
        worded += np.flatnonzero(np.logical_not(is_number)).tolist()
        return cls(numbers, {c: texts_of(frame.iloc[:, c]) for c in sorted(worded)}, missing)

    def __call__(self) -> Iterator[Row]:
        numbers = self.numbers
        for row in range(numbers.shape[0]):
            cells, stored = ["0"] * numbers.shape[1], slice(*numbers.indptr[row : row + 2])
            filled = numbers.indices[stored].tolist()
            for column, value in zip(filled, numbers.data[stored].tolist(), strict=True):
                cells[column] = self._text(value)
            for column, texts in self.texts.items():
                cells[column] = texts[row]
            yield self.first_line + row, cells

    def columns(self, places: Sequence[int]) -> dict[int, list[str]]:
        """Return the text of these columns alone."""
        found = {place: self.texts[place] for place in places if place in self.texts}
        if numeric := [place for place in places if place not in self.texts]:
            for place, values in zip(numeric, self.numbers[:, numeric].T.toarray(), strict=True):
                found[place] = list(map(self._text, values.tolist()))
        return {place: found[place] for place in places}

    def chunks(self, size: int) -> Iterator[Self]:
        for start in range(0, self.numbers.shape[0], size):
            rows = slice(start, start + size)
            texts = {column: cells[rows] for column, cells in self.texts.items()}
            line = self.first_line + start
            yield replace(self, numbers=self.numbers[rows], texts=texts, first_line=line)

    def with_first_column(self, cells: list[str]) -> Self:
        numbers = hstack([csr_array((len(cells), 1)), self.numbers], format="csr")
        texts = {0: cells} | {column + 1: own for column, own in self.texts.items()}
        return replace(self, numbers=numbers, texts=texts)

    def _text(self, value: float) -> str:
        return cell_text(value) if value == value else self.missing


def texts_of(values: Any) -> list[str]:
    """Return the cells of a pandas Series or Index, with "" where a value is missing."""
    pairs = zip(values.tolist(), np.asarray(values.isna()).tolist(), strict=True)
    return ["" if is_missing else cell_text(value) for value, is_missing in pairs]


def frame_columns(place: str, frame: Any) -> Columns:
    """Return all the columns of a DataFrame as text."""
    names = list(map(cell_text, frame.columns))
    coded = [name for name, dtype in zip(names, frame.dtypes, strict=True) if dtype == "category"]
    cells = (texts_of(column) for _, column in frame.items())
    return Columns(place, names, dict(enumerate(cells)), categorical=tuple(coded))


def widened(matrix: csr_array, places: Any, width: int) -> csr_array:
    """Move a matrix's columns to these ascending places in a wider one."""
    columns = np.asarray(places, np.int32)[matrix.indices]
    return csr_array((matrix.data, columns, matrix.indptr), (matrix.shape[0], width))


def emptied(matrix: csr_array, columns: Sequence[int]) -> csr_array:
    """Return a copy with nothing in these columns."""
    copy = matrix.copy()
    copy.data[np.isin(copy.indices, columns)] = 0
    copy.eliminate_zeros()
    return copy
