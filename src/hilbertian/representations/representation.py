"""How counts become a positive measure. A ½-homogeneous metric is Hilbertian on any of them."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.pairwise.histograms import scale_to_unit_mass
from hilbertian.representations import weights
from hilbertian.representations.quantiles import Table, quantile_table, quantiles
from hilbertian.representations.weights import Weights


class Labels(Protocol):
    """What `relevance` weights need of the training labels."""

    def strata(self) -> NDArray[np.intp]: ...

    def basis(self) -> csr_array: ...


@dataclass(frozen=True, eq=False)
class Representation:
    """Counts × `before` → proportions → their roots or quantiles → × `after`."""

    name: str = "proportion"  # or root, or quantile
    bin_weights: str = "none"  # or idf, or relevance
    min_prevalence: float = 0.0
    parts: tuple[int, ...] = ()  # the widths of several histograms that lie side by side

    # What `fit` learns
    before: Weights | None = None
    table: Table | None = None
    samples: int = 0
    after: Weights | None = None

    def fit(self, counts: csr_array, labels: Labels) -> "Representation":
        fitted = replace(self, before=None, table=None, samples=counts.shape[0], after=None)
        if self.min_prevalence:
            common = weights.frequencies(counts) / counts.shape[0] >= self.min_prevalence
            fitted = replace(fitted, before=common.astype(np.float64))
        # Ranks would undo a weight on the counts, so there it comes last.
        if self.name == "quantile":
            fitted = replace(fitted, table=quantile_table(fitted._proportions(counts)))
            if self.bin_weights == "idf":
                fitted = replace(fitted, after=weights.idf(counts) ** 3)
            elif self.bin_weights == "relevance":
                statistic = weights.explained(fitted(counts), labels.basis())
                fitted = replace(fitted, after=(statistic + 0.5) ** 2)
        elif self.bin_weights == "idf":
            fitted = replace(fitted, before=_product(fitted.before, weights.idf(counts) ** 3))
        elif self.bin_weights == "relevance":
            relevance = 0.02 + weights.class_divergence(counts, labels.strata())
            before = _product(fitted.before, weights.idf(counts) * relevance)
            fitted = replace(fitted, before=before)
        if self.parts:
            balance = weights.balance(fitted(counts), self.parts)
            fitted = replace(fitted, after=_product(fitted.after, balance))
        return fitted

    def __call__(self, counts: csr_array) -> csr_array:
        """Further columns are unseen bins. They keep their mass, unless bins have weights."""
        measures = self._proportions(counts)
        if self.name == "root":
            measures = measures.sqrt()
        elif self.table is not None:
            measures = quantiles(measures, self.table, self.samples)
        return _weighted(measures, self.after)

    def _proportions(self, counts: csr_array) -> csr_array:
        return scale_to_unit_mass(_weighted(counts.copy(), self.before))


def _product(first: Weights | None, second: Weights) -> Weights:
    return second if first is None else first * second


def _weighted(measures: csr_array, factors: Weights | None) -> csr_array:
    """In place."""
    if factors is not None:
        measures.data *= np.append(factors, 0).take(measures.indices, mode="clip")
    measures.eliminate_zeros()
    return measures
