"""Bringing samples to one depth, where their depths go with the label.

A shallow sample has more empty bins and more noise, so a model can tell depths apart even from
proportions. docs/checks.md gives the method and its cost.
"""

import zlib
from dataclasses import replace
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.encoders.base import Encoder, Labels
from hilbertian.encoders.proportions import Roots
from hilbertian.encoders.weights import explained
from hilbertian.engines.layout import row_sums, with_values

Floats = NDArray[np.float64]

_TESTED = 2000  # samples
_VALUES, _READS = 8, 200  # the smallest values that show the unit, and the most reads in the least
# From one level of depth to the next. A larger step loses more reads, and a smaller one leaves
# fewer samples to compare at each level.
_LEVEL_RATIO = 1.2


class Thinning(Encoder):
    """Each sample as a draw of `depth` of its reads, at its own total.

    The draw is seeded by the sample's content, so the same sample always gets the same answer.
    """

    learns = uses_labels = True

    lenient: bool = False  # for documents and photos: not where the content differs anyway
    depth: int = 0  # 0 leaves the samples as they are
    least: int = 1  # the least count, where smaller ones were filtered out
    sparse: bool = False

    @property
    def is_idle(self) -> bool:
        return not self.depth

    def fit(self, counts: csr_array, labels: Labels) -> Self:
        rows = np.sort(np.random.default_rng(0).permutation(counts.shape[0])[:_TESTED])
        counts, labels = counts[rows], labels[rows]
        sparse = is_sparse(counts)
        units = read_sizes(counts, sparse)
        if not (depth := common_depth(depths := _depths(counts, units), labels)):
            return self
        smallest = np.rint(_minima(counts)[units > 0] / units[units > 0]).min()
        fitted = replace(self, depth=depth, least=int(smallest) if sparse else 1, sparse=sparse)
        if self.lenient and fitted._differ_at_equal_depths(counts, depths, labels):
            return self
        tenth = np.quantile(depths, 0.1, method="lower")
        is_costly = 2 * depth < tenth < np.inf
        if (self.lenient or is_costly) and differ(
            Roots().transform(fitted.transform(counts)), labels
        ):
            # The signal is real, so a few very shallow samples need not decide for all.
            return self if self.lenient else replace(fitted, depth=int(tenth))
        return fitted

    def transform(self, counts: csr_array) -> csr_array:
        if self.is_idle:
            return counts
        return self._thinned(counts, np.full(counts.shape[0], self.depth))

    def _differ_at_equal_depths(self, counts: csr_array, depths: Floats, labels: Labels) -> bool:
        """Whether the content goes with the label among samples that are about equally deep.

        Each is thinned only to the level just below it. The common depth, which the shallowest
        samples set, may leave too little of the others to show anything.
        """
        levels = np.ceil(_LEVEL_RATIO ** np.floor(np.log(depths.clip(1)) / np.log(_LEVEL_RATIO)))
        return differ(Roots().transform(self._thinned(counts, levels)), labels, levels)

    def _thinned(self, counts: csr_array, depths: NDArray) -> csr_array:
        """Thin each sample to its own item of `depths`, if it is deeper."""
        thinned, units = counts.copy(), read_sizes(counts, self.sparse)
        for row in np.flatnonzero(
            (_depths(counts, units) > depths) & (units > 1e-15 * row_sums(counts))
        ):
            masses = thinned.data[thinned.indptr[row] : thinned.indptr[row + 1]]
            reads = np.rint(masses / units[row]).astype(np.int64)
            random, total, depth = seeded(reads), int(reads.sum()), int(depths[row])
            if total < 10**9:
                drawn = random.multivariate_hypergeometric(reads, min(depth, total))
            else:
                drawn = random.multinomial(depth, reads / total)
            drawn[drawn < min(self.least, drawn.max())] = 0
            masses[:] = drawn * (masses.sum() / drawn.sum())
        thinned.eliminate_zeros()
        return thinned


def seeded(content: NDArray) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(content.tobytes()))


def depths_of(values: Any, sparse: bool | None = None) -> Floats:
    """Each sample's reads or points. Infinite where its values are not counted at all."""
    if not isinstance(values, csr_array):
        return values.totals * 1.0
    return _depths(values, read_sizes(values, is_sparse(values) if sparse is None else sparse))


def common_depth(depths: Floats, labels: Labels) -> int:
    """0 unless the depths go with the label, in their level or in their spread.

    Otherwise the greatest depth below which they no longer do. Samples that stay under it would
    still give their class away, so a fixed percentile will not do.
    """
    targets, n = labels.basis(), len(depths)
    distinct, places, sizes = np.unique(depths, return_inverse=True, return_counts=True)
    if len(distinct) < 2 or (degrees := targets.shape[1] - 1) < 1:
        return 0
    ranks = (sizes.cumsum() - sizes / 2)[places] / n

    def between(scores: Floats) -> float:
        return float(((targets.T @ (scores - scores.mean())) ** 2).sum())

    for scores, level in ((ranks, 0.04), (abs(ranks - 0.5), 0.01)):
        spread = scores.var()
        if spread > 1e-9 and scipy.special.chdtrc(degrees, between(scores) / spread) < level:
            break
    else:
        return 0
    depth = distinct[0]
    for cap in distinct[1:][np.isfinite(distinct[1:])]:
        if between(1.0 * (depths < cap)) > degrees / 4:  # which chance gives an even split
            break
        depth = cap
    return max(round(depth), 1)


def is_sparse(counts: csr_array) -> bool:
    """Whether samples fill many bins, and lack many: then a least value is a detection limit."""
    filled = len(np.unique(counts.indices))
    return 15 * counts.shape[0] <= counts.nnz <= 0.9 * counts.shape[0] * filled


def read_sizes(counts: csr_array, sparse: bool) -> Floats:
    """What one read adds to each sample, or 0 if nothing shows it.

    Proportions and counts per million give it away, since their values are its multiples.
    """
    is_whole = row_sums(with_values(counts, counts.data % 1)) == 0
    minima = _minima(counts)
    units = np.where(is_whole, 1, minima * sparse)
    for row in np.flatnonzero(~is_whole | (minima > 2)):
        values = np.unique(counts.data[counts.indptr[row] : counts.indptr[row + 1]])[:_VALUES]
        if len(values) == _VALUES:
            reads = np.arange(1, _READS + 1)[:, None] * (values / values[0])
            fits = (abs(reads - reads.round()) < 0.02).all(axis=1) & (np.diff(reads) > 0.9).all(1)
            units[row] = values[0] / (fits.argmax() + 1) if fits.any() else units[row]
    return units


def _depths(counts: csr_array, units: Floats) -> Floats:
    # No instrument counts further, and a count must fit 64 bits.
    depths = np.divide(row_sums(counts), units, out=np.full(len(units), np.inf), where=units > 0)
    return np.where(depths < 1e15, depths.round(), np.inf)


def _minima(counts: csr_array) -> Floats:
    minima, filled = np.ones(counts.shape[0]), np.diff(counts.indptr) > 0
    minima[filled] = np.minimum.reduceat(counts.data, counts.indptr[:-1][filled])
    return minima


def differ(measures: csr_array, labels: Labels, strata: NDArray | None = None) -> bool:
    """Whether the bins go with the label far better than with any of a few shuffles of it.

    With `strata`, labels are exchanged only among the samples of one stratum.
    """
    targets, random = labels.basis(), np.random.default_rng(0)
    strata = np.zeros(measures.shape[0]) if strata is None else strata
    places, chance = np.argsort(strata, kind="stable").argsort(), []
    for _ in range(19):
        shuffled = random.permutation(len(strata))
        by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
        chance.append(explained(measures, targets[by_stratum[places]]).sum())
    return bool(explained(measures, targets).sum() > np.mean(chance) + 5 * np.std(chance))
