"""The engine for Kantorovich: one network simplex for each pair, on the bins that it fills."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.engines.layout import Engine, Pairs, Strip
from hilbertian.errors import InputError
from hilbertian.installation import install_command
from hilbertian.threads import checkpoint

MAX_HOURS = 24

_TRIAL_PAIRS, _TRIAL_SECONDS = 32, 2.0
_NO_PIVOT_LIMIT = 2**62  # at POT's default, a large problem would stop short of the optimum


@dataclass(frozen=True)
class _Histogram:
    bins: NDArray[np.integer]
    masses: NDArray[np.float64]


_Transport = Callable[[_Histogram, _Histogram], float]


def transport_distances(pairs: Pairs, cost: NDArray[np.float64]) -> Engine:
    """For rows of mass 1. A run that is estimated to take over `MAX_HOURS` is refused."""
    transport = _exact_transport(cost)
    rows = _histograms(pairs.P)
    columns = None if pairs.Q is pairs.P else _histograms(pairs.Q)
    _refuse_days(transport, rows, columns, pairs.threads)

    def distances(start: int, stop: int, width: int) -> Strip:
        strip = np.zeros((stop - start, width))
        for row in range(start, stop):
            others = columns or rows[:row]
            strip[row - start, : len(others)] = [transport(rows[row], other) for other in others]
        return strip

    return distances


def _histograms(X: csr_array) -> list[_Histogram]:
    return [_Histogram(X.indices[a:b], X.data[a:b]) for a, b in pairwise(X.indptr)]


def _exact_transport(cost: NDArray[np.float64]) -> _Transport:
    try:
        from ot import emd2
    except ImportError as error:
        raise InputError(
            f"Kantorovich needs the POT library: {install_command('kantorovich')}"
        ) from error
    farthest = cost.max() or 1.0

    def transport(p: _Histogram, q: _Histogram) -> float:
        checkpoint()
        total = emd2(
            p.masses,
            q.masses,
            cost[p.bins[:, None], q.bins] / farthest,  # the solver's tolerances are absolute
            numItermax=_NO_PIVOT_LIMIT,
            center_dual=False,
            check_marginals=False,
        )
        return farthest * total

    return transport


def _refuse_days(
    transport: _Transport, rows: list[_Histogram], columns: list[_Histogram] | None, threads: int
) -> None:
    """Time a few random pairs, in CPU time, so that a busy machine changes no verdict."""
    pairs = len(rows) * (len(rows) - 1) // 2 if columns is None else len(rows) * len(columns)
    if pairs <= _TRIAL_PAIRS:
        return
    columns = columns or rows
    random = np.random.default_rng(0)
    start, seconds, tried = time.thread_time(), 0.0, 0
    while tried < _TRIAL_PAIRS and seconds < _TRIAL_SECONDS:
        transport(rows[random.integers(len(rows))], columns[random.integers(len(columns))])
        seconds, tried = time.thread_time() - start, tried + 1
    hours = pairs * seconds / tried / threads / 3600
    if hours > MAX_HOURS:
        filled = np.mean([len(row.bins) for row in rows])
        raise InputError(
            f"Kantorovich would take about {hours / 24:,.1f} days on {threads} core(s): {pairs:,} "
            f"pairs at {1e3 * seconds / tried:.3g} ms each, with {filled:,.0f} filled bins a "
            f"sample. The limit is {MAX_HOURS} hours. Use fewer samples or bins, more cores, or "
            "another metric with a similarity of the bins."
        )
