"""How the recommended protocol grows, and its additive members beside LightGBM."""

from collections.abc import Iterator
from functools import partial
from time import perf_counter

import numpy as np
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix, vstack
from sklearn.metrics import roc_auc_score

from benchmarks.data import as_samples
from benchmarks.measure import Row, alone, measure
from hilbertian import HilbertianClassifier
from hilbertian.config.defaults import Data, View
from hilbertian.config.protocol import make_protocol
from hilbertian.evaluation.ranking import select
from hilbertian.evaluation.results import fold_indices, training_of
from hilbertian.learning.training import MAIN
from hilbertian.study.fit import fit_protocol

_MANY, _BINS, _MOST_MB = 200_000, 1000, 4000
_MOST_AUC_GAP = 0.01


def rows() -> Iterator[Row]:
    _fit(*taxa(300, 200, 0.5))  # loads the compiled code
    small = measure(partial(_fit, *taxa(300, 200, 0.5)), 5)
    yield Row("HilbertianClassifier.fit, 300 samples × 200 bins", small.seconds)
    for samples, bins in ((3000, 200), (300, 2000)):
        done = measure(partial(_fit, *taxa(samples, bins, 0.5)), 2)
        yield Row(
            f"the same, {samples:,} × {bins:,}",
            done.seconds,
            "15 × the first row",
            15 * small.seconds,
            target=1,
            note=f"{done.seconds / small.seconds:.1f}× its time",
        )
    yield from _beside_lightgbm()


def taxa(samples: int, bins: int, filled: float) -> tuple[csr_array, NDArray[np.intp]]:
    """Log-normal counts. In one class, a tenth of the bins are higher and a tenth lower."""
    rng, y = np.random.default_rng(0), np.arange(samples) % 2
    shifts, parts = np.resize([0.3, -0.3, *[0] * 8], bins), []
    for labels in np.split(y, range(5000, samples, 5000)):
        logs = rng.normal(3, 1, (len(labels), bins)) + labels[:, None] * shifts
        parts.append(csr_array(np.ceil(np.exp(logs)) * (rng.random(logs.shape) < filled)))
    return vstack(parts, format="csr"), y


def _fit(counts: csr_array, y: NDArray[np.intp]) -> None:
    HilbertianClassifier("counts").fit(counts, y)


def _beside_lightgbm() -> Iterator[Row]:
    work = f"the additive members, {_MANY:,} samples × {_BINS:,} bins, a tenth filled"
    ours, two, theirs = alone(_additive, 1), alone(_additive, 2), alone(_boosted)
    (seconds, scores), first = ours.value, np.arange(0, _MANY, 3)
    area, peer_area = (roc_auc_score(first % 2, each) for each in (scores[first], theirs.value[1]))
    yield Row(
        work,
        seconds,
        "LightGBM, 200 trees",
        theirs.value[0],
        target=1,
        peak_mb=ours.peak_mb,
        limit_mb=_MOST_MB,
        note="three folds and a refit; peer timed on the first fold, where the AUC is "
        f"{area:.3f} against {peer_area:.3f}",
        agrees=area > peer_area - _MOST_AUC_GAP,
    )
    same = np.array_equal(scores, two.value[1])
    yield Row(
        "the same on two cores",
        two.value[0],
        "one core",
        seconds,
        peak_mb=two.peak_mb,
        limit_mb=_MOST_MB,
        note="the same decisions, to the bit" if same else "the decisions DIFFER",
        agrees=same,
    )


def _additive(threads: int) -> tuple[float, NDArray[np.float64]]:
    """The seconds, and the held-out scores."""
    (counts, y), started = taxa(_MANY, _BINS, 0.1), perf_counter()
    keys = {"protocol": "recommended", "transforms": ["direct"]}
    protocol = make_protocol([keys], Data({MAIN: View("counts")}, "classification", _MANY))
    fit = fit_protocol(samples := as_samples(counts, y), protocol, threads)
    seconds = perf_counter() - started
    selected = select(fit.runs, training_of(samples, None), fit.folds, ensemble=True)
    return seconds, selected.held_out @ [-1, 1]


def _boosted() -> tuple[float, NDArray[np.float64]]:
    (counts, y), started = taxa(_MANY, _BINS, 0.1), perf_counter()
    shares = csr_matrix(counts / counts.sum(axis=1)[:, None])
    train, held_out = fold_indices(np.arange(_MANY) % 3)[0]
    trees = LGBMClassifier(n_estimators=200, n_jobs=1, verbose=-1).fit(shares[train], y[train])
    scores = trees.predict_proba(shares[held_out])[:, 1]
    return (3 + _MANY / len(train)) * (perf_counter() - started), scores
