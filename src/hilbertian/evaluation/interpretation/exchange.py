"""Permutations of the labels that respect the groups, the cohorts and the covariates."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_MOST_STRATA, _LEAST_STRATUM = 5, 10  # of a cohort; groups in one stratum
_BLOCK = 2000  # columns in one matrix product

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


@dataclass(frozen=True)
class Exchange:
    """Which labels may change places under the null hypothesis."""

    group: Codes  # of each sample
    members: csr_array  # samples × groups
    cells: Codes  # of each sample: one group in one cohort, within which samples are exchanged
    strata: Codes  # of each group: whole groups are exchanged within one

    @classmethod
    def of(cls, design: Floats, fitted: Floats, group: Codes, cohort: Codes) -> "Exchange":
        members = csr_array((np.ones(len(group)), (np.arange(len(group)), group)))
        first = np.unique(group, return_index=True)[1]
        varies = members.T @ (design != design[first[group]]).any(axis=1) > 0
        strata = _combined(members.T @ indicators(cohort) > 0)
        # Among groups whose covariates predict the same label, the label is unrelated to the
        # covariates (Rosenbaum and Rubin, 1983), even where their effect is not linear.
        predicted = (members.T @ fitted) / members.sum(axis=0)[:, None]
        bands = np.zeros_like(strata)
        for stratum in np.unique(strata[~varies]):
            inside = (strata == stratum) & ~varies
            bands[inside] = _bands(predicted[inside])
        alone = np.where(varies, np.arange(len(strata)), -1)
        return cls(group, members, _combined(group, cohort), _combined(strata, bands, alone))

    def permuted(
        self, residuals: Floats, count: int, random: np.random.Generator
    ) -> Iterator[Floats]:
        """Blocks of permutations × columns × samples. The very first is the identity."""
        means = (self.members.T @ residuals) / self.members.sum(axis=0)[:, None]
        deviations = residuals - means[self.group]
        yield residuals.T[None]
        step = max(_BLOCK // residuals.shape[1], 1)
        for done in range(0, count, step):
            size = min(step, count - done)
            between = _shuffles(self.strata, size, random)[:, self.group]
            within = _shuffles(self.cells, size, random)
            yield np.ascontiguousarray((means[between] + deviations[within]).swapaxes(1, 2))


def _shuffles(blocks: Codes, count: int, random: np.random.Generator) -> Codes:
    """Rows that each permute the places within every block."""
    shuffled = (blocks + random.random((count, len(blocks)))).argsort(axis=1)
    return shuffled[:, blocks.argsort().argsort()]


def _bands(predicted: Floats) -> Codes:
    """Quantile bands along the direction in which the rows vary most. Equal rows share a band."""
    centred = predicted - predicted.mean(axis=0)
    score = (centred @ np.linalg.svd(centred, full_matrices=False).Vh[0]).round(8)
    count = min(len(score) // _LEAST_STRATUM, _MOST_STRATA)
    edges = np.quantile(score, np.linspace(0, 1, count + 1)[1:-1])
    return np.searchsorted(edges, score, "left") + np.searchsorted(edges, score, "right")


def codes_of(values: Any) -> Codes:
    return np.unique(values, return_inverse=True)[1]


def _combined(*columns: NDArray) -> Codes:
    return np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1]


def indicators(values: Any) -> Floats:
    codes = codes_of(values)
    return (codes[:, None] == np.arange(codes.max() + 1)).astype(np.float64)
