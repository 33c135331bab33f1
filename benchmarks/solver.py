"""The paper's whole grid, 7 C × 10 λ × 10 folds, against scikit-learn's SVC on the same kernel."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import sklearn
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.svm import SVC

from benchmarks import data
from benchmarks.measure import Row, measure, memory_bound_mb
from hilbertian import squared_distances
from hilbertian.learning.settings import LAMBDA_FACTORS, PENALTIES
from hilbertian.learning.svm.path import held_out_decisions
from hilbertian.metrics.registry import resolve

FOLDS = 10
GAMMAS = [factor / resolve("chi2").sigma for factor in sorted(LAMBDA_FACTORS)]


def rows() -> Iterator[Row]:
    for name, load in (("WebKB", data.webkb), ("Reuters", data.reuters)):
        squared, truth = training_part(load())
        yield from compare(f"{name} χ², 7 C × 10 λ × 10 folds", squared, truth, GAMMAS)


def training_part(dataset):
    truth = np.unique(dataset.labels, return_inverse=True)[1]
    train, _ = train_test_split(
        np.arange(len(truth)), test_size=0.2, stratify=truth, random_state=0
    )
    return squared_distances(dataset.counts[train], metric="chi2").astype(np.float32), truth[train]


def compare(work, squared, truth, gammas) -> Iterator[Row]:
    splits = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(truth, truth))

    def ours(threads, splits=splits, gammas=gammas):
        path = held_out_decisions(squared, truth, splits, PENALTIES, gammas, threads=threads)
        return list(path)

    ours(1, splits[:1], gammas[:2])  # compiles
    one, two = measure(partial(ours, 1), runs=2), measure(partial(ours, 2), runs=2)
    assert not any(each.unconverged for each in one.value)
    for alone, shared in zip(one.value, two.value, strict=True):
        np.testing.assert_array_equal(alone.decisions, shared.decisions)

    peer_seconds, apart, differing, compared = 0.0, 0.0, 0, 0
    starts = np.cumsum([0, *(len(held_out) for _, held_out in splits)])
    for fold, (gamma, held_out) in enumerate(zip(gammas, one.value, strict=True)):
        seconds, theirs = peer(squared, truth, splits[fold], gamma)
        mine = held_out.decisions[:, starts[fold] : starts[fold + 1]]
        peer_seconds += seconds
        apart = max(apart, abs(mine - theirs).max())
        differing += np.count_nonzero(mine.argmax(axis=2) != theirs.argmax(axis=2))
        compared += mine[..., 0].size
    assert apart < 0.01, f"{work}: decision values differ from SVC's by {apart:.3g}"

    yield Row(
        work,
        one.seconds,
        "SVC, precomputed",
        peer_seconds,
        target=30,
        peak_mb=one.peak_mb,
        limit_mb=memory_bound_mb(len(truth)),
        note=(
            f"peer timed on one fold of each λ, with or without shrinking, whichever was faster; "
            f"both stop at 1e-3; decision values within {apart:.1g}; "
            f"{differing} of {compared:,} predictions differ"
        ),
    )
    yield Row(
        f"{work}, two cores",
        two.seconds,
        "one core",
        one.seconds,
        target=1.7,
        peak_mb=two.peak_mb,
        limit_mb=memory_bound_mb(len(truth)),
        note="the same decision values, to the bit",
    )


def peer(squared, truth, split, gamma):
    """The seconds that SVC would take for all folds of one λ, and its decisions on one of them."""
    train, held_out = split
    kernel = measure(lambda: np.expm1(np.float32(-gamma) * squared))
    blocks = measure(
        lambda: [kernel.value[np.ix_(part, train)].astype(np.float64) for part in (train, held_out)]
    )
    inner, outer = blocks.value
    decisions = np.empty((len(PENALTIES), len(held_out), truth.max() + 1))
    fastest = np.inf
    for shrinking in (True, False):
        start = time.perf_counter()
        with sklearn.config_context(assume_finite=True):
            for (c, penalty), label in product(enumerate(PENALTIES), np.unique(truth)):
                svc = SVC(kernel="precomputed", C=penalty, shrinking=shrinking, cache_size=1000)
                svc.fit(inner, truth[train] == label)
                decisions[c, :, label] = svc.decision_function(outer)
        fastest = min(fastest, time.perf_counter() - start)
    return kernel.seconds + FOLDS * (blocks.seconds + fastest), decisions
