"""Squared distances and kernels between histograms."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.engines.layout import Pairs, Strip, row_sums, without_empty_bins
from hilbertian.errors import InputError
from hilbertian.metrics.base import Metric
from hilbertian.metrics.registry import MetricLike, resolve
from hilbertian.pairwise.histograms import as_histograms, as_sparse
from hilbertian.pairwise.strips import filled, strips, thread_count
from hilbertian.similarities.definiteness import Similarity, check_similarity, symmetric_matrix


def squared_distances(
    X: Any,
    Y: Any = None,
    metric: MetricLike = "js",
    *,
    similarity: Any = None,
    n_jobs: int | None = None,
) -> NDArray[np.float64]:
    """The squared distance d² between each row of X and each row of Y.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame of shape (n, bins)
        Counts. Each row is scaled to mass 1, or is the zero measure if it is all zero, with a
        warning. X itself is not changed.
    Y : array, sparse matrix or DataFrame of shape (m, bins), optional
        X, if not given. What a metric learns, as "aitchison" does, it learns from Y.
    metric : str, AlphaBeta, Spectral, Kantorovich, UniFrac, UnweightedUniFrac or function
        The names are "geodesic", "chi2", "hellinger", "js", "tv", "euclidean", "aitchison",
        "braycurtis" and "jaccard". A function takes two arrays of bin masses and returns d²(x, y)
        for each pair. It must be symmetric, with d²(cx, cy) = c·d²(x, y).
    similarity : array or sparse matrix of shape (bins, bins), optional
        A positive semi-definite k(a, b). With it, the result is the structural distance
        K(P, P) + K(Q, Q) − 2K(P, Q), with K as in `gram`, to about 1e-11 of K.
    n_jobs : int, optional
        Threads: one by default, and −1 for all cores. The result does not depend on it.

    Returns
    -------
    ndarray of shape (n, m)
    """
    metric, pairs = _checked(X, Y, metric, similarity, n_jobs, fit=True)
    return filled(metric.distance_engine(pairs), pairs, metric.strip_height)


def gram(
    X: Any,
    Y: Any = None,
    metric: MetricLike = "js",
    *,
    similarity: Any = None,
    n_jobs: int | None = None,
) -> NDArray[np.float64]:
    """The positive definite kernel K(P, Q) = Σ_a Σ_b k(a, b)·k̂(p_a, q_b) of a metric.

    k̂(x, y) = ½[d²(x, 0) + d²(y, 0) − d²(x, y)], and k is `similarity` or the identity. The
    arguments and the shape are those of `squared_distances`. A metric that is no sum over
    the bins has no such kernel, and is refused.
    """
    metric, pairs = _checked(X, Y, metric, similarity, n_jobs)
    return filled(metric.kernel_engine(pairs), pairs, metric.strip_height)


def measure_distances(
    P: csr_array, Q: csr_array | None, metric: Metric, *, similarity: Any = None, threads: int = 1
) -> NDArray[np.float64]:
    """d² between positive measures, which are not scaled, checked, copied or changed.

    P and Q are float64, with sorted indices and no stored zeros; a row may be empty. Without Q,
    it is P. `similarity` is as `check_similarity` returns it. A metric whose `Traits.any_measure`
    is false takes proportions.
    """
    pairs = _pairs(P, Q, metric, similarity, threads)
    return filled(metric.distance_engine(pairs), pairs, metric.strip_height)


def measure_strips(
    P: csr_array,
    Q: csr_array | None,
    metric: Metric,
    *,
    similarity: Any = None,
    threads: int = 1,
    rows: range | None = None,
) -> Iterator[tuple[int, Strip]]:
    """`measure_distances` as (first row, strip of rows), in order and in little memory.

    Without Q, the strip of rows a..b holds only the columns 0..b: the lower triangle, and the
    whole of its diagonal block. With `rows`, only the strips that start among them.
    """
    pairs = _pairs(P, Q, metric, similarity, threads)
    return strips(metric.distance_engine(pairs), pairs, metric.strip_height, rows)


def _checked(
    X: Any, Y: Any, metric: MetricLike, similarity: Any, n_jobs: int | None, fit: bool = False
) -> tuple[Metric, Pairs]:
    metric, threads = resolve(metric), thread_count(n_jobs)
    P = as_histograms(X, "X", metric)
    Q = P if Y is None else as_histograms(Y, "Y", metric)
    _check_same_bins(X, Y, P.shape[1], Q.shape[1])
    check_bin_order(X, similarity, metric)
    if similarity is not None:
        given, similarity = similarity, checked_similarity(similarity, P.shape[1])
        check_similarity(given)  # in its own precision, which sets the tolerance
    metric = metric.fit(Q) if fit else metric
    return metric, _pairs(P, Q, metric, similarity, threads)


def _pairs(
    P: csr_array, Q: csr_array | None, metric: Metric, similarity: Any, threads: int
) -> Pairs:
    Q = P if Q is None else Q
    if similarity is not None and not metric.traits.structural:
        raise InputError(
            f"The {metric.name} distance has no structural form. Leave out `similarity`, "
            "or choose another metric, such as 'hellinger'."
        )
    if metric.traits.unit_mass and not all(np.allclose(row_sums(M), 1) for M in (P, Q)):
        raise InputError(
            f"The {metric.name} distance needs samples of mass 1. Give it proportions, and no "
            "empty sample, or choose another metric, such as 'hellinger'."
        )
    if metric.bins is None:
        P, Q, bins = without_empty_bins(P, Q)
        if similarity is not None:
            similarity = _among(bins, similarity)
    elif metric.bins != P.shape[1]:
        raise InputError(
            f"X has {P.shape[1]} bins, but the {metric.name} metric was made for {metric.bins}. "
            "Give both the same bins, in the same order."
        )
    return Pairs(P, Q, similarity, threads)


def _check_same_bins(X: Any, Y: Any, in_X: int, in_Y: int) -> None:
    if in_X != in_Y:
        raise InputError(f"Y has {in_Y} bins, but X has {in_X}. Expected the same bins in both.")
    if _reordered(getattr(X, "columns", ()), getattr(Y, "columns", ())):
        raise InputError("X and Y have the same columns in another order. Pass Y[X.columns].")


def check_bin_order(X: Any, similarity: Any, metric: Metric | None = None) -> None:
    """Bins are taken by position, so their names, if any, must not say otherwise."""
    if metric and _reordered(getattr(X, "columns", ()), metric.bin_names):
        raise InputError(f"{metric!r} has the bins in another order than X. Give it X.columns.")
    if hasattr(similarity, "columns"):
        bins = getattr(X, "columns", similarity.columns)
        if _reordered(bins, similarity.columns) or _reordered(
            bins, getattr(similarity, "index", ())
        ):
            raise InputError(
                "The similarity has the bins in another order than X. "
                "Pass similarity.loc[X.columns, X.columns]."
            )


def _reordered(ours: Iterable[object], theirs: Iterable[object]) -> bool:
    first, second = list(map(str, ours)), list(map(str, theirs))
    return first != second and set(first) == set(second)


def checked_similarity(similarity: Any, bins: int) -> Similarity:
    matrix = symmetric_matrix(similarity, "The similarity")
    if matrix.shape != (bins, bins):
        raise InputError(
            f"The similarity has the shape {matrix.shape}, but X has {bins} bins. "
            f"Expected the shape {(bins, bins)}."
        )
    return matrix


def _among(bins: NDArray[np.intp], similarity: Similarity) -> csr_array:
    narrow = len(bins) < similarity.shape[0]
    if isinstance(similarity, np.ndarray):
        return as_sparse(similarity[np.ix_(bins, bins)] if narrow else similarity, "The similarity")
    return similarity[bins][:, bins] if narrow else similarity
