"""Each value as its quantile among the training samples, in 16 steps.

The quantiles are tabulated on a fixed grid around each bin's mean, so the table holds no training
value, and is made in one pass.
"""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.encoders.base import Encoder, Labels
from hilbertian.encoders.proportions import Proportions
from hilbertian.encoders.weights import explained
from hilbertian.engines.layout import row_sums, with_values
from hilbertian.errors import InputError

STEPS = 16
_CELLS, _CELL = 32, 0.15  # of the grid, and the width of one in standard deviations
_CHUNK = 2**14  # values at a time, which stay in the processor's cache
_FEWEST = 5  # a bin that fewer samples fill is only present or absent


class Steps(Encoder):
    """A proportion's mid-rank, less that of 0. Zeros stay zeros, and so do unseen bins."""

    learns = ranks = stepped = True
    cost = 6e-8

    rows: Any = None  # of the tables below, for each bin; 0 for one that no training sample fills
    centres: Any = None
    densities: Any = None  # cells for each unit of the scale
    table: Any = None  # the step in each cell

    def fit(self, counts: csr_array, labels: Any = None) -> Self:
        return self._tabulated(self._scaled(counts), count_zeros=True)

    def transform(self, counts: csr_array) -> csr_array:
        steps = self._looked_up(self._scaled(counts))
        steps.eliminate_zeros()
        return steps

    def step_sizes(self, before: NDArray | None) -> NDArray | None:
        return np.full(len(self.rows), 1 / STEPS)

    def _scaled(self, counts: csr_array) -> csr_array:
        shares = Proportions().transform(counts)
        np.log(shares.data, out=shares.data)
        return shares

    def _tabulated(self, scaled: csr_array, count_zeros: bool) -> Self:
        filled = np.bincount(scaled.indices, minlength=scaled.shape[1])
        numbers = ((filled > 0).cumsum() * (filled > 0)).astype(np.int32)
        rows, sizes = numbers[scaled.indices], np.append(1, filled[filled > 0])
        centres = np.bincount(rows, scaled.data, len(sizes)) / sizes
        squares = np.bincount(rows, (scaled.data - centres[rows]) ** 2, len(sizes))
        varies = (sizes >= _FEWEST) & (squares > 1e-12 * sizes)
        densities = varies / (_CELL * np.sqrt(squares / sizes).clip(1e-9))
        grid = replace(self, rows=numbers, centres=centres * varies, densities=densities)
        found = np.bincount(grid._cells(scaled), minlength=len(sizes) * _CELLS).reshape(-1, _CELLS)
        samples = np.full(len(sizes), scaled.shape[0]) if count_zeros else sizes
        ranks = ((samples - sizes)[:, None] + 2 * found.cumsum(axis=1) - found) / 2
        table = np.rint(STEPS * ranks / samples[:, None]).clip(1, STEPS).astype(np.uint8)
        table[0] = 0
        return replace(grid, table=table)

    def _cells(self, scaled: csr_array) -> NDArray[np.intp]:
        cells, known = np.empty(scaled.nnz, np.intp), np.append(self.rows, 0).astype(np.intp)
        for part in (slice(start, start + _CHUNK) for start in range(0, len(cells), _CHUNK)):
            rows = known.take(scaled.indices[part], mode="clip")
            places = (scaled.data[part] - self.centres[rows]) * self.densities[rows] + _CELLS / 2
            # Off centre by a little, so that rounding never decides for a value that is the mean.
            cells[part] = rows * _CELLS + (places + 0.013).clip(0, _CELLS - 1).astype(np.intp)
        return cells

    def _looked_up(self, scaled: csr_array) -> csr_array:
        return with_values(scaled, self.table.take(self._cells(scaled)) / STEPS)


class Ranks(Steps):
    """The same for measurements, which may be negative. A missing one takes the middle step."""

    units: Any = None  # below which the grid is even, and above which it is logarithmic

    def fit(self, values: csr_array, labels: Any = None) -> Self:
        sizes = np.ma.masked_invalid(np.ma.log2(abs(values.toarray())))
        units = 2.0 ** (sizes.mean(axis=0) - sizes.std(axis=0)).round().filled(0)
        scaled = replace(self, units=units)
        return scaled._tabulated(scaled._scaled(values), count_zeros=False)

    def transform(self, values: csr_array) -> csr_array:
        steps = self._looked_up(self._scaled(values)).toarray()
        return csr_array(np.where(steps > 0, steps, 0.5 * (self.rows > 0)))

    def _scaled(self, values: csr_array) -> csr_array:
        dense = np.arcsinh(values[:, : len(self.units)].toarray() / self.units)
        known = csr_array(~np.isnan(dense))
        return with_values(known, dense[~np.isnan(dense)])


class Panel(Steps):
    """Only the `size` bins whose quantiles go best with the label, in that order.

    A sample with nothing outside them may have been measured on them alone, so it is taken to have
    the training samples' usual total.
    """

    uses_labels = True

    size: int = 15
    bins: Any = None
    total: float = 1.0

    def fit(self, counts: csr_array, labels: Labels) -> Self:  # type: ignore[override]
        strengths = explained(Steps().fit(counts).transform(counts), labels.basis())
        bins = np.argsort(-strengths, kind="stable")[: self.size]
        chosen = replace(self, bins=bins, total=float(np.median(row_sums(counts))))
        return chosen._tabulated(chosen._scaled(counts), count_zeros=True)

    def check_units(self, counts: csr_array) -> None:
        """Of input that has only the panel's bins, and so no total to divide by."""
        are_shares = self.total > 1000 and counts.max() <= 100 and (counts.data % 1).any()
        if are_shares or (self.total < 101 and row_sums(counts).max() > 1.01 * self.total):
            raise InputError(
                "The input has only the panel's bins, and in other units than in training, where a "
                f"sample's total was about {self.total:,.0f}. Scale each sample to that total, or "
                "add a bin that holds the rest of each."
            )

    def _scaled(self, counts: csr_array) -> csr_array:
        own, totals = counts[:, self.bins].sorted_indices(), row_sums(counts)
        is_alone = np.diff(own.indptr) == np.diff(counts.indptr)
        totals = np.where(is_alone, np.maximum(totals, self.total), totals)
        return with_values(own, np.log(own.data / totals.repeat(np.diff(own.indptr))))
