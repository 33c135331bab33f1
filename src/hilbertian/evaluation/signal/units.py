"""The units whose signs are flipped: subjects, whether or not anything names them."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from hilbertian.evaluation.interpretation.exchange import Codes, Floats, codes_of

# Samples are compared only within blocks of this many to twice as many, so the cost grows as n.
BLOCK = 500
MOST_SAMPLES = 10_000
_LEAST_OF_A_UNIT = 10  # a block takes at least so many samples of a unit, if it has them

# Chosen on real studies of repeated visits and of independent samples; docs/signal.md has both.
_LEADING_AXES = 5
_ALIKE = 1.5  # in robust standard deviations of the correlations
_BEYOND_CHANCE = 0.75  # in the same unit; unless neighbours are that much closer, none are joined
_NORMAL_MAD = 0.6745


def blocks_of(units: Codes, strata: Codes, seed: int) -> list[Codes]:
    """Deal whole units into blocks of samples. Rare strata come first, so that none is missed."""
    random = np.random.default_rng(seed)
    rows = random.permutation(len(units))
    if len(rows) >= 2 * BLOCK:
        most = max(BLOCK // (units.max() + 1), _LEAST_OF_A_UNIT)
        rows = rows[_occurrence(units[rows]) < most]
    # A unit counts towards the rarest stratum that it has a sample of.
    rows = rows[np.argsort(np.bincount(strata)[strata[rows]], kind="stable")]
    first = rows[np.sort(np.unique(units[rows], return_index=True)[1])]
    first = random.permutation(first)
    order = units[first[np.argsort(_occurrence(strata[first]), kind="stable")]]
    ends = np.bincount(units[rows])[order].cumsum()
    total = min(ends[-1], MOST_SAMPLES)
    count = max(total // BLOCK, 1)
    block = np.empty(len(order), np.intp)
    block[order] = (ends - 1) * count // total
    blocks = (np.sort(rows[block[units[rows]] == number]) for number in range(count))
    return [each for each in blocks if len(each)]


def by_likeness(squared_distances: Sequence[Floats], classes: int) -> Codes:
    """Cluster the samples that are so alike that they may be of one subject. No label is used.

    What large sets of samples share, as a class or a batch does, lies on the leading axes, so
    those shrink to the length of the next. Joining a few strangers costs the test little power.
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    kernel = -np.sum([matrix / (matrix.mean() or 1) for matrix in squared_distances], axis=0)
    kernel = kernel - kernel.mean(axis=0)
    values, vectors = np.linalg.eigh(kernel - kernel.mean(axis=1, keepdims=True))
    values, vectors = values[::-1].clip(0), vectors[:, ::-1]
    values = values.clip(max=values[min(_LEADING_AXES, len(values) // 2)])
    if classes > 2:  # many small classes look just like subjects, so their axes go altogether
        values[: min(classes - 1, len(values) // 4)] = 0
    points = vectors * np.sqrt(values)
    points /= np.linalg.norm(points, axis=1, keepdims=True).clip(1e-12)
    square = (1 - points @ points.T).clip(0)
    gaps = square[np.triu_indices(len(points), 1)]
    usual = np.median(gaps)
    spread = np.median(abs(gaps - usual)) / _NORMAL_MAD
    np.fill_diagonal(square, np.inf)
    # Among strangers, a quarter of the samples have a neighbour that is so many deviations closer.
    by_chance = special.ndtri(0.75 ** (1 / (len(points) - 1)))
    if np.quantile(square.min(axis=1), 0.25) >= usual - (by_chance + _BEYOND_CHANCE) * spread:
        return np.arange(len(points))
    limit = usual - _ALIKE * spread
    return codes_of(fcluster(linkage(gaps, "average"), limit - 1e-9, "distance"))


def _occurrence(codes: Codes) -> Codes:
    """Count, for each item, the equal ones before it."""
    order = np.argsort(codes, kind="stable")
    counts = np.empty(len(codes), np.intp)
    counts[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return counts
