"""`HilbertianSurvival` beside scikit-survival's forest: the C-index, and CPU time on one core."""

from collections.abc import Iterator
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from benchmarks.data import unpacked
from hilbertian import HilbertianSurvival

TREES = 300
MOST_TIME = 0.2  # as a share of the forest's
SIZES = (500, 50_000)
MOST_GROWTH = 1.2  # beyond that of the number of samples


def tables() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield each table's name, its shares and its outcomes."""
    with unpacked("survival.tar.gz") as folder:
        for path in sorted(folder.rglob("counts.csv")):
            counts = pd.read_csv(path, index_col=0)
            metadata = pd.read_csv(path.with_name("metadata.csv"), index_col=0).loc[counts.index]
            time, event = metadata.iloc[:, :2].to_numpy(float).T
            yield path.parent.name, counts.to_numpy(float), np.rec.fromarrays([event > 0, time])


def tested(model: Any, X: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Return the mean C-index of five folds, and their CPU seconds."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(X, y["f0"])
    started = process_time()
    scores = [model.fit(X[train], y[train]).score(X[test], y[test]) for train, test in folds]
    return float(np.mean(scores)), process_time() - started


def simulated(samples: int) -> tuple[np.ndarray, np.ndarray]:
    """Return counts in 50 bins, of which the first sets the hazard, and outcomes."""
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(samples, 50))
    time, end = rng.exponential(np.exp(-logs[:, 0])), rng.exponential(size=samples)
    return rng.poisson(20 * np.exp(logs)), np.rec.fromarrays([time <= end, np.minimum(time, end)])


def fit_seconds(samples: int) -> float:
    X, y = simulated(samples)
    started = process_time()
    HilbertianSurvival().fit(X, y)
    return process_time() - started


def compare() -> None:
    from sksurv.ensemble import RandomSurvivalForest

    # Without curves, which `score` does not need, the forest is at its fastest.
    forest = RandomSurvivalForest(TREES, low_memory=True, random_state=0)
    for warm_up in (100, 2000):  # each solver loads its compiled code
        fit_seconds(warm_up)
    print("\n## survival\n\n| table | ours | its s | forest | its s |\n|---|--:|--:|--:|--:|")
    rows = []
    for name, X, y in tables():
        shares = X / X.sum(axis=1, keepdims=True)
        rows.append([*tested(HilbertianSurvival(), X, y), *tested(forest, shares, y)])
        print("| {} | {:.3f} | {:.1f} | {:.3f} | {:.1f} |".format(name, *rows[-1]), flush=True)
    ours, seconds, theirs, their_seconds = np.mean(rows, axis=0)
    print(f"| mean | {ours:.3f} | {seconds:.1f} | {theirs:.3f} | {their_seconds:.1f} |\n")
    print(f"No lower than the forest: {_verdict(ours >= theirs)}")
    share = seconds / their_seconds
    print(f"{share:.2f} of its time: {_verdict(share <= MOST_TIME)}", flush=True)
    small, large = map(fit_seconds, SIZES)
    is_linear = large / small <= MOST_GROWTH * SIZES[1] / SIZES[0]
    print(f"{SIZES} samples take {small:.2f} and {large:.2f} s: {_verdict(is_linear)}")


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"
