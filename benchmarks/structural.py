"""Structural distances on Corel-1000, beside a compiled sparse sum for each pair.

No library has them, so the peer is written here: the textbook k̂, with all that depends on one
mass alone worked out beforehand.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numba import njit
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from benchmarks import data
from benchmarks.distances import agreement, peak_mb, two_cores
from benchmarks.measure import Row, measure, memory_bound_mb
from hilbertian import cie94_similarity
from hilbertian.metrics.registry import resolve
from hilbertian.pairwise.distances import measure_distances
from hilbertian.pairwise.histograms import as_histograms

SLICE = 60

# For each metric: u(x), and k̂ from x, y, u(x) and u(y).
TEXTBOOK = {
    "chi2": (np.copy, lambda x, y, u, v: 2 * x * y / (x + y)),
    "hellinger": (np.sqrt, lambda x, y, u, v: u * v / 4),
    "js": (lambda x: x * np.log(x), lambda x, y, u, v: ((x + y) * np.log(x + y) - u - v) / 4),
    "tv": (np.copy, lambda x, y, u, v: min(x, y) / 2),
}


def rows() -> Iterator[Row]:
    counts = data.corel("rgb").counts
    similarity = csr_array(cie94_similarity("rgb", 16, 20))
    n = counts.shape[0]
    chosen = np.linspace(0, n - 1, SLICE).astype(int)
    histograms = csr_array(normalize(counts[chosen], "l1"))
    distances = partial(_distances, counts, similarity)
    for metric, (alone, kernel) in TEXTBOOK.items():
        work = f"Corel structural {metric}"
        ours = measure(partial(distances, metric=metric), runs=2)
        peer = partial(_pair_by_pair, similarity, alone, njit(kernel, error_model="numpy"))
        peer(histograms[:2])
        theirs = measure(partial(peer, histograms))
        same = agreement(work, ours.value[np.ix_(chosen, chosen)], theirs.value, 1e-9)
        yield Row(
            work,
            ours.seconds,
            "a compiled sparse sum for each pair",
            theirs.seconds * n * (n + 1) / (SLICE * (SLICE + 1)),
            target=30,
            peak_mb=peak_mb(partial(distances, metric=metric)),
            limit_mb=memory_bound_mb(n),
            note=f"peer timed on {SLICE} of {n} samples; neither checks definiteness; {same}",
        )
    yield two_cores("Corel structural js", partial(distances, metric="js"))


def _distances(
    counts: csr_array, similarity: csr_array, metric: str, n_jobs: int = 1
) -> np.ndarray:
    """As in a run, which checks the similarity's definiteness once for all metrics."""
    P = as_histograms(counts)
    return measure_distances(P, None, resolve(metric), similarity=similarity, threads=n_jobs)


def _pair_by_pair(k: csr_array, alone: Callable, kernel: Callable, P: csr_array) -> np.ndarray:
    def lists(matrix: csr_array) -> tuple:
        return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data

    K = _sums(*lists(P), alone(P.data), *lists(k), kernel)
    return K.diagonal()[:, None] + K.diagonal() - 2 * K


@njit(error_model="numpy")
def _sums(starts, bins, masses, alone, link_starts, neighbours, weights, kernel):
    n = len(starts) - 1
    K = np.empty((n, n))
    for j in range(n):
        q, v = np.zeros(len(link_starts)), np.zeros(len(link_starts))
        for entry in range(starts[j], starts[j + 1]):
            q[bins[entry]], v[bins[entry]] = masses[entry], alone[entry]
        for i in range(j + 1):
            total = 0.0
            for entry in range(starts[i], starts[i + 1]):
                a, p, u = bins[entry], masses[entry], alone[entry]
                for link in range(link_starts[a], link_starts[a + 1]):
                    b = neighbours[link]
                    if q[b] > 0:
                        total += weights[link] * kernel(p, q[b], u, v[b])
            K[i, j] = K[j, i] = total
    return K
