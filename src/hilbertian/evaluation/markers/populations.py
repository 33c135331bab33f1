"""Populations of points, described so that they can be gated. docs/points.md gives the method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.encoders.outliers import nearest_centres
from hilbertian.encoders.points import MARKED, Codebook, PointSets
from hilbertian.evaluation.interpretation.exchange import Codes, Floats
from hilbertian.pairwise.strips import one_blas_thread
from hilbertian.readers.assembly.prevalence import FEWEST_SUBJECTS
from hilbertian.readers.samples import Samples

ENDS = (0.025, 0.975)
"""The quantiles at which a range ends, so that each channel of a gate loses at most 5%."""

# A gate is one plot of two channels, or two such plots in a row. A further channel costs a
# twentieth of the population, so it must raise the gate's purity by twice that.
_FEWEST_CHANNELS, _MOST_CHANNELS, _LEAST_GAIN = 2, 4, 1.1

_SQUARES = 36  # along each side of a density
# Ranges come from a draw of each population, which is smaller where there are many channels.
_MOST_POINTS, _MOST_VALUES = 5000, 200_000


@dataclass(frozen=True)
class Population:
    """The points that are nearest to some neighbouring centres, on the reader's scale."""

    name: str
    ranges: Floats  # channels × (low, high)
    gate: Codes  # the few channels whose ranges best set it apart, the best first
    purity: float  # its share of all the points that are in that gate
    shares: Floats  # its mean share of a sample, in each stratum
    edges: Floats  # of the densities' squares, for the gate's first two channels
    densities: Floats  # (all points, its own) × squares × squares; 0 where few subjects have any


class _Pool(NamedTuple):
    """Points of all the samples, weighted so that each sample counts alike."""

    points: NDArray
    weights: Floats
    populations: Codes
    subjects: Codes


def find_populations(
    dataset: Samples, sets: PointSets, channels: Sequence[str], codebook: Codebook
) -> tuple[list[Population], csr_array]:
    """Return the populations of one view's `sets`, and each one's share of each sample."""
    merged, strata = codebook.merged(), dataset.target.strata()
    subjects = np.unique(dataset.groups or range(len(strata)), return_inverse=True)[1]
    most = min(_MOST_POINTS, _MOST_VALUES / len(channels)) / len(strata)  # from one sample
    random, parts = np.random.default_rng(0), []
    shares = np.zeros((len(strata), merged.max() + 1))
    with one_blas_thread():
        for row, (points, weights) in enumerate(codebook.weighted(sets)):
            numbers = merged[nearest_centres(codebook.standardised(points), codebook.centres)]
            weights = weights / weights.sum()
            shares[row] = np.bincount(numbers, weights, shares.shape[1])
            chances = (most / np.bincount(numbers)[numbers]).clip(max=1)
            drawn = random.random(len(points)) < chances
            owners = np.full(drawn.sum(), subjects[row])
            parts.append((points[drawn], (weights / chances)[drawn], numbers[drawn], owners))
    pool = _Pool(*map(np.concatenate, zip(*parts, strict=True)))
    by_stratum = np.array([shares[strata == each].mean(axis=0) for each in np.unique(strata)])
    present = np.unique(pool.populations)
    found = [_described(pool, n, by_stratum[:, n], channels, codebook) for n in present]
    return found, csr_array(shares[:, present])


def _described(
    pool: _Pool, number: int, shares: Floats, channels: Sequence[str], codebook: Codebook
) -> Population:
    is_own = pool.populations == number
    low, median, high = _quantiles(pool.points[is_own], pool.weights[is_own], 0.5)
    is_inside = (low <= pool.points) & (pool.points <= high)
    gate = _best_channels(is_inside, pool.weights, is_own)
    drawn = np.resize(gate, 2)
    gated = pool.weights * is_inside[:, gate].all(axis=1)
    z = codebook.standardised(median)
    levels = np.select([z > MARKED, z < -MARKED], ["high", "low"], "mid")
    described = ", ".join(f"{channels[c]} {levels[c]}" for c in gate[:2])

    plane = pool.points[:, drawn]
    bulk = _quantiles(plane, pool.weights)
    least, greatest = np.minimum(bulk[0], low[drawn]), np.maximum(bulk[-1], high[drawn])
    margin = np.where(greatest > least, 0.2 * (greatest - least), 1)
    edges = np.linspace(least - margin, greatest + margin, _SQUARES + 1, axis=1, dtype=float)
    squares = np.floor((plane - edges[:, 0]) / (edges[:, 1] - edges[:, 0]))
    is_shown = ((squares >= 0) & (squares < _SQUARES)).all(axis=1)
    densities = [
        _density(squares[rows].astype(np.intp), pool.weights[rows], pool.subjects[rows])
        for rows in (is_shown, is_shown & is_own)
    ]
    return Population(
        name=f"population {number + 1} ({described})",
        ranges=np.column_stack([low, high]).astype(float),
        gate=gate,
        purity=float(gated[is_own].sum() / gated.sum()),
        shares=shares,
        edges=edges,
        densities=np.array(densities),
    )


def _quantiles(points: NDArray, weights: Floats, *between: float) -> NDArray:
    """Return each channel's low end, any further quantiles, and its high end."""
    levels = (ENDS[0], *between, ENDS[1])
    return np.quantile(points, levels, axis=0, weights=weights, method="inverted_cdf")


def _best_channels(
    is_inside: NDArray[np.bool_], weights: Floats, is_own: NDArray[np.bool_]
) -> Codes:
    """Choose channels in turn: each time, the one whose range makes the gate purest."""
    gate: list[int] = []
    purity = 0.0
    while len(gate) < min(_MOST_CHANNELS, is_inside.shape[1]):
        own, every = (np.einsum("i,ij->j", w, is_inside) for w in (weights * is_own, weights))
        purities = own / np.where(every > 0, every, np.inf)
        purities[gate] = -1
        best = int(purities.argmax())
        if len(gate) >= _FEWEST_CHANNELS and purities[best] < _LEAST_GAIN * purity:
            break
        gate.append(best)
        purity, weights = purities[best], weights * is_inside[:, best]
    return np.array(gate)


def _density(squares: Codes, weights: Floats, subjects: Codes) -> Floats:
    """Return the mass in each square, but 0 in those that would show a few subjects' points."""
    size, places = _SQUARES**2, squares @ [_SQUARES, 1]
    holders = np.bincount(np.unique(subjects * size + places) % size, minlength=size)
    masses = np.bincount(places, weights, size) * (holders >= FEWEST_SUBJECTS)
    return masses.astype(np.float64).reshape(_SQUARES, _SQUARES)
