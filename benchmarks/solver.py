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
from scipy.sparse import csr_array
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from benchmarks import data, tasks
from benchmarks.measure import Row, measure
from hilbertian import squared_distances
from hilbertian.learning.settings import LAMBDA_FACTORS, PENALTIES
from hilbertian.learning.svm.c_path import solve_c_path
from hilbertian.learning.svm.kernel import kernels
from hilbertian.learning.svm.memory import Scratch
from hilbertian.learning.svm.one_vs_all import class_signs
from hilbertian.learning.svm.path import held_out_decisions
from hilbertian.learning.svm.warm_start import WarmStarts
from hilbertian.learning.training import training_weights
from hilbertian.metrics.registry import resolve
from hilbertian.threads import Pool

FOLDS = 10
# At a small C, the best two classes often lie closer than a solver that stops at 1e-3 can tell.
CLEAR_LEAD = 0.01
# Decision values are no test at a large C: the dual is so flat that good solutions lie far apart.
SHORTFALL = 1e-4


def rows() -> Iterator[Row]:
    for name, load, target in (("WebKB", data.webkb, 50), ("Reuters", data.reuters, 30)):
        yield from compare(
            f"{name} χ²", *training_part(load().counts, load().labels), "chi2", target
        )
    task = next(tasks.pcawg())
    yield from compare("PCAWG Hellinger", *training_part(task.counts, task.y), "hellinger", 40)
    yield from compare("PCAWG thinned, Hellinger", *thinned(task), "hellinger", 30, runs=1)


def thinned(task):
    """4,000 spectra of 100 mutations from the eight commonest classes: an accuracy of 0.65."""
    rng, y = np.random.default_rng(0), np.arange(4000) % 8
    common = np.argsort(-np.bincount(task.y), kind="stable")
    drawn = [rng.choice(np.flatnonzero(task.y == common[label])) for label in y]
    shares = normalize(task.counts.toarray()[drawn], "l1")
    return csr_array(np.random.default_rng(1).multinomial(100, shares)), y


def training_part(counts, labels):
    y = np.unique(labels, return_inverse=True)[1]
    train, _ = train_test_split(np.arange(len(y)), test_size=0.2, stratify=y, random_state=0)
    return counts[train], y[train]


def compare(name, counts, y, metric, target, runs=2) -> Iterator[Row]:
    work = f"{name}, 7 C × 10 λ × 10 folds"
    squared = squared_distances(counts, metric=metric).astype(np.float32)
    gammas = [factor / resolve(metric).sigma for factor in sorted(LAMBDA_FACTORS)]
    splits = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(y, y))

    def ours(threads, splits=splits, gammas=gammas):
        return list(held_out_decisions(squared, y, splits, PENALTIES, gammas, threads=threads))

    ours(1, splits[:1], gammas[:2])  # compiles
    one, two = measure(partial(ours, 1), runs), measure(partial(ours, 2), runs)
    assert not any(each.unconverged for each in one.value)
    for alone, shared in zip(one.value, two.value, strict=True):
        np.testing.assert_array_equal(alone.decisions, shared.decisions)
    train, held_out = splits[0]
    mine = np.array([each.decisions[:, : len(held_out)] for each in one.value])
    objectives = our_objectives(squared, y, splits[0], gammas, mine)

    def row(peer_name, peer, how, target=None):
        seconds, theirs, betas = zip(*(peer(y, splits[0], g) for g in gammas), strict=True)
        reached = [dual(squared, train, g, b) for g, b in zip(gammas, betas, strict=True)]
        shortfall = (1 - objectives / np.array(reached)).max()
        differs = mine.argmax(axis=-1) != np.argmax(theirs, axis=-1)
        clear = np.count_nonzero(
            differs & (np.ptp(np.sort(theirs)[..., -2:], axis=-1) > CLEAR_LEAD)
        )
        note = (
            f"peer timed on the first fold, {how}; both stop at 1e-3; our dual objective is at "
            f"most {shortfall:.1g} lower, as a share; decision values within "
            f"{abs(mine - theirs).max():.1g}; {differs.sum()} of {differs.size:,} predictions "
            f"differ, {clear} of them where the peer's class leads by over {CLEAR_LEAD}"
        )
        agrees = shortfall < SHORTFALL and clear < 0.001 * differs.size
        return Row(work, one.seconds, peer_name, sum(seconds), target, note=note, agrees=agrees)

    how = "with or without shrinking, whichever was faster"
    yield row("SVC, precomputed", partial(libsvm, squared), how, target)
    if metric == "hellinger" and find_spec("sklearnex"):
        roots = np.sqrt(normalize(counts.toarray(), "l1")) / 2
        yield row("Intel's SVC", partial(intel, roots), "as the RBF kernel of the roots")
    elif metric == "hellinger":
        print("`pip install scikit-learn-intelex` adds a row for it.", file=sys.stderr)
    same = "the same decision values, to the bit"
    yield Row(f"{work}, two cores", two.seconds, "one core", one.seconds, target=1.7, note=same)


def our_objectives(squared, y, split, gammas, decisions):
    """λ × C × classes, of feasible solutions that give the `decisions` of the timed run."""
    (train, held_out), signs = split, class_signs(y)
    weights, scratch = training_weights(y, train, None, None)[None], Scratch(len(y), 1)
    starts, objectives = [WarmStarts() for _ in signs], []
    with Pool(1) as pool:
        for kernel, gamma, expected in zip(
            kernels(squared, gammas, 1.0, squared.nbytes, pool), gammas, decisions, strict=True
        ):
            betas = np.empty((len(PENALTIES), len(signs), len(train)))
            for label, start in enumerate(starts):
                path = solve_c_path(kernel, scratch, signs[label], weights, PENALTIES, start)
                for c, (penalty, found) in enumerate(zip(PENALTIES, path, strict=True)):
                    same = found.decisions(np.zeros_like(held_out), held_out)
                    np.testing.assert_array_equal(same, expected[c, :, label])
                    alpha = found.beta[0] * signs[label]
                    assert ((alpha >= 0) & (alpha <= penalty * weights[0])).all()
                    assert abs(found.beta.sum()) <= 1e-9 * alpha.sum()
                    betas[c, label] = found.beta[0, train]
            objectives.append(dual(squared, train, gamma, betas))
    return np.array(objectives)


def dual(squared, train, gamma, betas):
    """Σα − ½·βᵀKβ, for β = y·α along the last axis."""
    kernel = np.expm1(-gamma * squared[np.ix_(train, train)].astype(np.float64))
    flat = betas.reshape(-1, len(train))
    return (abs(flat) - flat @ kernel * flat / 2).sum(axis=1).reshape(betas.shape[:-1])


def libsvm(squared, y, split, gamma):
    """The seconds that SVC would take for all folds of one λ, and its decisions and β on one."""
    kernel = measure(lambda: np.expm1(np.float32(-gamma) * squared))
    blocks = measure(
        lambda: [kernel.value[np.ix_(part, split[0])].astype(np.float64) for part in split]
    )
    make = partial(SVC, kernel="precomputed", cache_size=1000)
    fits = [
        one_vs_all(partial(make, shrinking=shrinking), *blocks.value, y[split[0]])
        for shrinking in (True, False)
    ]
    seconds, *answers = min(fits, key=lambda fit: fit[0])
    return kernel.seconds + FOLDS * (blocks.seconds + seconds), *answers


def intel(roots, y, split, gamma):
    """The same. It leaves a precomputed kernel to scikit-learn, so it gets points."""
    from sklearnex.svm import SVC as IntelSVC

    train, held_out = split
    make = partial(IntelSVC, gamma=gamma, cache_size=1000, n_jobs=1)
    seconds, *answers = one_vs_all(make, roots[train], roots[held_out], y[train])
    return FOLDS * seconds, *answers


def one_vs_all(make, train, held_out, y):
    decisions = np.empty((len(PENALTIES), len(held_out), y.max() + 1))
    betas = np.zeros((len(PENALTIES), y.max() + 1, len(y)))
    start = time.perf_counter()
    with sklearn.config_context(assume_finite=True):
        for (c, penalty), label in product(enumerate(PENALTIES), np.unique(y)):
            fitted = make(C=penalty).fit(train, y == label)
            decisions[c, :, label] = fitted.decision_function(held_out)
            betas[c, label, fitted.support_] = fitted.dual_coef_[0]
    return time.perf_counter() - start, decisions, betas
