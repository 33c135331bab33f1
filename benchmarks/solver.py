"""The paper's whole grid, 7 C × 10 λ × 10 folds, against scikit-learn's SVC on the same kernel.

On PCAWG, whose classes overlap, Intel's extension is a second peer if it is installed.
"""

import sys
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import product

import numpy as np
import sklearn
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from benchmarks import data, tasks
from benchmarks.measure import Row, measure
from hilbertian import squared_distances
from hilbertian.learning.settings import LAMBDA_FACTORS, PENALTIES
from hilbertian.learning.svm.path import held_out_decisions
from hilbertian.metrics.registry import resolve

FOLDS = 10
# At a small C, the best two classes often lie closer than a solver that stops at 1e-3 can tell.
CLEAR_LEAD = 0.01


def rows() -> Iterator[Row]:
    for name, load in (("WebKB", data.webkb), ("Reuters", data.reuters)):
        counts, y = training_part(load().counts, load().labels)
        yield from compare(f"{name} χ²", counts, y, "chi2", target=30, tolerance=0.01)
    task = next(tasks.pcawg())
    counts, y = training_part(task.counts, task.y)
    # At C = 10⁴ this dual is so flat that two solutions within 1e-3 of optimal lie far apart.
    yield from compare("PCAWG Hellinger", counts, y, "hellinger", target=40, tolerance=0.1)


def training_part(counts, labels):
    y = np.unique(labels, return_inverse=True)[1]
    train, _ = train_test_split(np.arange(len(y)), test_size=0.2, stratify=y, random_state=0)
    return counts[train], y[train]


def compare(name, counts, y, metric, target, tolerance) -> Iterator[Row]:
    work = f"{name}, 7 C × 10 λ × 10 folds"
    squared = squared_distances(counts, metric=metric).astype(np.float32)
    gammas = [factor / resolve(metric).sigma for factor in sorted(LAMBDA_FACTORS)]
    splits = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(y, y))

    def ours(threads, splits=splits, gammas=gammas):
        return list(held_out_decisions(squared, y, splits, PENALTIES, gammas, threads=threads))

    ours(1, splits[:1], gammas[:2])  # compiles
    one, two = measure(partial(ours, 1), runs=2), measure(partial(ours, 2), runs=2)
    assert not any(each.unconverged for each in one.value)
    for alone, shared in zip(one.value, two.value, strict=True):
        np.testing.assert_array_equal(alone.decisions, shared.decisions)
    starts = np.cumsum([0, *(len(held_out) for _, held_out in splits)])

    def row(peer_name, peer, how, target=None, tolerance=np.inf):
        peer_seconds, apart, differing, clear, compared = 0.0, 0.0, 0, 0, 0
        for fold, (gamma, held_out) in enumerate(zip(gammas, one.value, strict=True)):
            seconds, theirs = peer(y, splits[fold], gamma)
            mine = held_out.decisions[:, starts[fold] : starts[fold + 1]]
            peer_seconds += seconds
            apart = max(apart, abs(mine - theirs).max())
            differs = mine.argmax(axis=2) != theirs.argmax(axis=2)
            lead = np.ptp(np.sort(theirs)[..., -2:], axis=2)
            differing += np.count_nonzero(differs)
            clear += np.count_nonzero(differs & (lead > CLEAR_LEAD))
            compared += differs.size
        note = (
            f"peer timed on one fold of each λ, {how}; both stop at 1e-3; decision values within "
            f"{apart:.1g}; {differing} of {compared:,} predictions differ, {clear} of them where "
            f"the peer's class leads by over {CLEAR_LEAD}"
        )
        agrees = apart < tolerance and clear < 0.001 * compared
        return Row(work, one.seconds, peer_name, peer_seconds, target, note=note, agrees=agrees)

    how = "with or without shrinking, whichever was faster"
    yield row("SVC, precomputed", partial(libsvm, squared), how, target, tolerance)
    if metric == "hellinger" and find_spec("sklearnex"):
        roots = np.sqrt(normalize(counts.toarray(), "l1")) / 2
        yield row("Intel's SVC", partial(intel, roots), "as the RBF kernel of the roots")
    elif metric == "hellinger":
        print("`pip install scikit-learn-intelex` adds a row for it.", file=sys.stderr)
    same = "the same decision values, to the bit"
    yield Row(f"{work}, two cores", two.seconds, "one core", one.seconds, target=1.7, note=same)


def libsvm(squared, y, split, gamma):
    """The seconds that SVC would take for all folds of one λ, and its decisions on one of them."""
    kernel = measure(lambda: np.expm1(np.float32(-gamma) * squared))
    blocks = measure(
        lambda: [kernel.value[np.ix_(part, split[0])].astype(np.float64) for part in split]
    )
    make = partial(SVC, kernel="precomputed", cache_size=1000)
    fits = [
        one_vs_all(partial(make, shrinking=shrinking), *blocks.value, y[split[0]])
        for shrinking in (True, False)
    ]
    seconds, decisions = min(fits, key=lambda fit: fit[0])
    return kernel.seconds + FOLDS * (blocks.seconds + seconds), decisions


def intel(roots, y, split, gamma):
    """The same. It leaves a precomputed kernel to scikit-learn, so it gets points."""
    from sklearnex.svm import SVC as IntelSVC

    train, held_out = split
    make = partial(IntelSVC, gamma=gamma, cache_size=1000, n_jobs=1)
    seconds, decisions = one_vs_all(make, roots[train], roots[held_out], y[train])
    return FOLDS * seconds, decisions


def one_vs_all(make, train, held_out, y):
    decisions = np.empty((len(PENALTIES), len(held_out), y.max() + 1))
    start = time.perf_counter()
    with sklearn.config_context(assume_finite=True):
        for (c, penalty), label in product(enumerate(PENALTIES), np.unique(y)):
            decisions[c, :, label] = (
                make(C=penalty).fit(train, y == label).decision_function(held_out)
            )
    return time.perf_counter() - start, decisions
