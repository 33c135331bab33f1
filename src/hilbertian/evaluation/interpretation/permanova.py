"""PERMANOVA (Anderson, 2001) on several distances, and one omnibus test over all of them.

The label's residuals, given the cohorts and covariates, are permuted, so that each distance
needs only one matrix product. docs/association.md gives the method and its simulations.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.sparse import csr_array

MAX_SAMPLES = 1000
MAX_CLASSES = 25
PERMUTATIONS = 999

_WHOLE_GROUP = 50  # a subsample never thins a group to less than this
_MOST_STRATA, _LEAST_STRATUM = 5, 10  # of a cohort; groups in one stratum
_MOST_PIECES, _LEAST_PIECE = 4, 15  # of a covariate's spline; samples in one piece
_BLOCK = 2000  # columns in one matrix product
_ROUNDING = 1e-9

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


@dataclass(frozen=True)
class Permanova:
    r2: Floats  # for each distance: the share of its sum of squares that the label adds
    p_values: Floats
    omnibus_p: float  # of the least p-value, among the permutations' least


def subsample(
    labels: Sequence[Any],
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
    group = rows if groups is None else _codes(groups)[rows]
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
    labels: Sequence[Any],
    *,
    numeric: bool = False,
    groups: Sequence[Any] | None = None,
    cohorts: Sequence[Any] | None = None,
    covariates: Mapping[str, Sequence[str]] | None = None,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
) -> Permanova:
    """Whether the label goes with each n × n matrix of d², beyond the cohorts and covariates.

    The labels are classes or, if `numeric`, numbers or their text. Covariates are columns of
    text, with "" where a value is missing. If they and the cohorts leave nothing of the label,
    or nothing may be permuted, every p-value is 1.
    """
    n = len(labels)
    group = np.arange(n) if groups is None else _codes(groups)
    cohort = np.zeros(n, np.intp) if cohorts is None else _codes(cohorts)
    design = _standardised(np.array(labels, float)[:, None]) if numeric else _indicators(labels)
    nuisance = linalg.orth(
        np.hstack([_indicators(cohort), *map(_covariate, (covariates or {}).values())])
    )
    fitted = nuisance @ (nuisance.T @ design)
    exchange = _Exchange.of(design, fitted, group, cohort)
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


@dataclass(frozen=True)
class _Exchange:
    """Which labels may change places under the null hypothesis."""

    group: Codes  # of each sample
    members: csr_array  # samples × groups
    cells: Codes  # of each sample: one group in one cohort, within which samples are exchanged
    strata: Codes  # of each group: whole groups are exchanged within one

    @classmethod
    def of(cls, design: Floats, fitted: Floats, group: Codes, cohort: Codes) -> "_Exchange":
        members = csr_array((np.ones(len(group)), (np.arange(len(group)), group)))
        first = np.unique(group, return_index=True)[1]
        varies = members.T @ (design != design[first[group]]).any(axis=1) > 0
        strata = _combined(members.T @ _indicators(cohort) > 0)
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


def _covariate(cells: Sequence[str]) -> Floats:
    """Numbers give a linear spline and a mark for the missing; text, a term for each value."""
    try:
        values = np.array([float(cell or "nan") for cell in cells])
    except ValueError:
        return _indicators(cells)
    missing = ~np.isfinite(values)
    if missing.all():
        return missing[:, None].astype(np.float64)
    known = _standardised(values[~missing])
    pieces = np.clip(len(known) // _LEAST_PIECE, 1, _MOST_PIECES)
    terms = np.zeros((len(values), pieces))
    terms[~missing] = np.maximum(known[:, None] - np.quantile(known, np.arange(pieces) / pieces), 0)
    return np.column_stack([terms, missing])


def _standardised(values: Floats) -> Floats:
    return (values - values.mean()) / values.std() if np.ptp(values) else np.zeros_like(values)


def _codes(values: Any) -> Codes:
    return np.unique(values, return_inverse=True)[1]


def _combined(*columns: NDArray) -> Codes:
    return np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1]


def _indicators(values: Any) -> Floats:
    codes = _codes(values)
    return (codes[:, None] == np.arange(codes.max() + 1)).astype(np.float64)
