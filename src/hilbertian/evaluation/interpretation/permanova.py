"""PERMANOVA (Anderson, 2001) on several distances, and one omnibus test over all of them.

The label's residuals, given the cohorts and covariates, are permuted, so that each distance
needs only one matrix product. docs/association.md gives the method and its simulations.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.sparse import csr_array

from hilbertian.evaluation.interpretation.exchange import (
    Codes,
    Exchange,
    Floats,
    codes_of,
    indicators,
)

MAX_SAMPLES = 1000
MAX_CLASSES = 25
PERMUTATIONS = 999

_WHOLE_GROUP = 50  # a subsample never thins a group to less than this
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Permanova:
    r2: Floats  # for each distance: the share of its sum of squares that the label adds
    p_values: Floats
    omnibus_p: float  # of the least p-value, among the permutations' least


def subsample(
    labels: Sequence[Any] | NDArray,
    *,
    numeric: bool = False,
    groups: Sequence[Any] | None = None,
    seed: int = 0,
) -> Codes:
    """The rows to test, ascending: at most `MAX_SAMPLES`, of the `MAX_CLASSES` largest classes.

    Groups are taken whole, unless they are so large that too few of them would fit.
    """
    rows = np.arange(len(labels))
    if not numeric:
        largest = dict(Counter(labels).most_common(MAX_CLASSES))
        rows = rows[[label in largest for label in labels]]
    if len(rows) <= MAX_SAMPLES:
        return rows
    random = np.random.default_rng(seed)
    group = rows if groups is None else codes_of(groups)[rows]
    order = np.lexsort((random.random(len(rows)), random.permutation(len(labels))[group]))
    starts = np.flatnonzero(np.diff(group[order], prepend=-1))
    sizes = np.minimum(
        np.diff(starts, append=len(rows)), max(MAX_SAMPLES // len(starts), _WHOLE_GROUP)
    )
    fits = sizes.cumsum() <= MAX_SAMPLES
    kept = [
        order[start : start + size] for start, size in zip(starts[fits], sizes[fits], strict=True)
    ]
    return np.sort(rows[np.concatenate(kept)])


def permanova(
    squared_distances: Iterable[NDArray],
    labels: Sequence[Any] | NDArray,
    *,
    numeric: bool = False,
    groups: Sequence[Any] | None = None,
    cohorts: Sequence[Any] | None = None,
    covariates: Floats | None = None,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
) -> Permanova:
    """Whether the label goes with each n × n matrix of d², beyond the cohorts and covariates.

    The labels are classes or, if `numeric`, numbers or their text. Covariates are the terms
    of a linear model. If they and the cohorts leave nothing of the label,
    or nothing may be permuted, every p-value is 1.
    """
    n = len(labels)
    group = np.arange(n) if groups is None else codes_of(groups)
    cohort = np.zeros(n, np.intp) if cohorts is None else codes_of(cohorts)
    design = _standardised(np.array(labels, float)[:, None]) if numeric else indicators(labels)
    terms = [indicators(cohort), *([] if covariates is None else [covariates])]
    nuisance = linalg.orth(np.hstack(terms))
    fitted = nuisance @ (nuisance.T @ design)
    exchange = Exchange.of(design, fitted, group, cohort)
    spaces = [_Space.of(matrix, nuisance, exchange.members) for matrix in squared_distances]

    explained, statistics = [], []
    for residuals in exchange.permuted(design - fitted, permutations, np.random.default_rng(seed)):
        bases = _orthonormal(residuals - residuals @ nuisance @ nuisance.T)
        columns = bases.reshape(-1, n)
        ranks = _by_permutation(columns**2, len(bases))
        clustering = _by_permutation((columns @ exchange.members) ** 2, len(bases))
        sums = [_by_permutation(columns @ space.inner * columns, len(bases)) for space in spaces]
        explained.append(sums)
        # A labelling that follows large groups explains more by chance, so each is measured
        # against its own expectation. Without groups that is a constant: the order is the F's.
        expected = [space.shared * clustering + space.own * ranks for space in spaces]
        statistics.append(_ratio(np.array(sums), np.array(expected)))

    p_values = np.array([_share_at_least(row) for row in np.hstack(statistics)])
    totals = np.array([space.total for space in spaces])
    return Permanova(
        r2=_ratio(np.array(explained[0])[:, 0], totals),
        p_values=p_values[:, 0],
        omnibus_p=float(_share_at_least(-p_values.min(axis=0))[0]),
    )


@dataclass(frozen=True)
class _Space:
    """One distance, as inner products of the samples once the nuisance is regressed out."""

    inner: Floats
    total: float  # the sum of squares before that
    shared: float  # the part of a sample's variance that its group shares
    own: float  # the rest

    @classmethod
    def of(cls, squared: NDArray, nuisance: Floats, members: csr_array) -> "_Space":
        n, inner = len(squared), -0.5 * np.asarray(squared, np.float64)
        total = -inner.sum() / n
        inner -= nuisance @ (nuisance.T @ inner)
        inner -= inner @ nuisance @ nuisance.T
        variance, mates = inner.trace() / n, (members.sum(axis=0) ** 2).sum() - n
        covariance = ((members.T @ inner @ members).trace() - inner.trace()) / mates if mates else 0
        shared = min(max(covariance, 0), variance)
        return cls(inner, total, shared, variance - shared)


def _orthonormal(rows: Floats) -> Floats:
    """For each matrix, an orthonormal basis of its rows' span, padded with rows of zeros."""
    values, vectors = np.linalg.eigh(rows @ rows.swapaxes(1, 2))
    lengths = np.sqrt(np.where(values > _ROUNDING, values, np.inf))
    return (vectors / lengths[:, None]).swapaxes(1, 2) @ rows


def _by_permutation(terms: Floats, count: int) -> Floats:
    return terms.reshape(count, -1).sum(axis=1)


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)


def _share_at_least(values: Floats) -> Floats:
    """For each value, the share of all that reach it, to within rounding."""
    return (len(values) - np.searchsorted(np.sort(values), values - _ROUNDING)) / len(values)


def _standardised(values: Floats) -> Floats:
    return (values - values.mean()) / values.std() if np.ptp(values) else np.zeros_like(values)
