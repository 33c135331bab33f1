"""How runs grow with samples, bins and classes, and what `solver: features` costs and saves."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.datasets import dump_svmlight_file
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import LinearSVC

from benchmarks.data import archive, drawn_documents, hashed_documents, write_documents
from benchmarks.measure import Row, measure, solver_bound_mb
from benchmarks.runs import Run, configured, growth, run
from hilbertian.learning.distance import Distance
from hilbertian.learning.method import MethodSpec
from hilbertian.learning.search import search
from hilbertian.learning.settings import PENALTIES, Grid, Learner
from hilbertian.learning.tasks import Classification
from hilbertian.learning.training import Training

GRID: dict[str, Any] = {"grid": {"C": [0.1, 1, 10]}, "split": {"folds": 3}}

_MOST_ERROR_GAP = 0.005
_MOST_WIDE_MB = 800


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        yield from _accuracy(Path(name))
        yield from _samples(Path(name))
        yield from _bins_and_classes(Path(name))
    # Last, as this process's memory would count in the peak of the runs.
    _against_liblinear(500, [1], 3)  # compiles
    yield _against_liblinear(81_000, GRID["grid"]["C"], 3)
    yield _against_liblinear(81_000, PENALTIES, 3)


def _against_liblinear(samples: int, penalties: Sequence[float], folds: int) -> Row:
    """From counts to a refitted machine, on one thread each."""
    counts, y = drawn_documents(samples)
    splits = list(StratifiedKFold(folds, shuffle=True, random_state=0).split(counts, y))

    def ours() -> float:
        method = MethodSpec(Distance("chi2"), Learner("svm", "features"), Grid(penalties))
        backend = method.backend(Training({"main": counts}, Classification.of(y)), threads=1)
        return search(backend, splits, method.grid, "error").errors.min()

    def theirs() -> float:
        tfidf = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
        peer = GridSearchCV(LinearSVC(random_state=0), {"C": penalties}, cv=splits)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return 1 - peer.fit(tfidf, y).best_score_

    found, peer = measure(ours), measure(theirs)
    return Row(
        f"features, χ² direct, {samples:,} documents, {len(penalties)} C × {folds} folds",
        found.seconds,
        "LinearSVC on TF-IDF",
        peer.seconds,
        target=1,
        note=f"CV error {found.value:.4f} against {peer.value:.4f}",
        agrees=found.value <= peer.value + _MOST_ERROR_GAP,
    )


def _accuracy(folder: Path) -> Iterator[Row]:
    datasets = {
        "reuters": {"format": "reuters", "path": str(archive("reuters21578.tar.gz"))}
        | {"transforms": ["direct"]},
        "webkb": {"format": "webkb", "path": str(archive("webkb-data.gtar.gz"))},
    }
    keys = {
        "metrics": ["js"],
        "grid": {"C": [1, 10, 100], "lambda_factor": [0.1, 0.5, 2]},
        "split": {"folds": 3, "repeats": 3},
    }
    runs, errors = {}, defaultdict(list)
    for solver in ("exact", "features"):
        runs[solver] = _run(folder, datasets, solver=solver, **keys)
        for row in runs[solver].summary():
            errors[f"{row['dataset']} {row['transform']}", solver].append(float(row["test_error"]))
    notes = []
    for method in sorted({method for method, _ in errors}):
        ours, exact = (np.mean(errors[method, solver]) for solver in ("features", "exact"))
        verdict = "within" if abs(ours - exact) <= _MOST_ERROR_GAP else "NOT within"
        notes.append(f"{method} {ours:.4f}, {verdict} {_MOST_ERROR_GAP} of {exact:.4f}")
    yield Row(
        "features, JS on Reuters and WebKB, 3 repeats",
        runs["features"].seconds,
        "solver: exact",
        runs["exact"].seconds,
        peak_mb=runs["features"].peak_mb,
        note="mean test error: " + "; ".join(notes),
        agrees=not any("NOT within" in note for note in notes),
    )


def _samples(folder: Path) -> Iterator[Row]:
    for solver, samples, target, limit in (
        ("features", 8100, 1, 4000),
        ("exact", 2000, None, solver_bound_mb(20_000)),
    ):
        once, tenfold = (
            _counts_run(folder, *drawn_documents(n), solver) for n in (samples, 10 * samples)
        )
        yield Row(f"{solver}, {samples:,} documents", once.seconds, peak_mb=once.peak_mb)
        yield Row(
            f"{solver}, {10 * samples:,} documents",
            tenfold.seconds,
            "15 × the run above" if target else "",
            15 * once.seconds if target else None,
            target,
            peak_mb=tenfold.peak_mb,
            limit_mb=limit,
            note=growth(once, tenfold),
        )


def _bins_and_classes(folder: Path) -> Iterator[Row]:
    for solver in ("features", "exact"):
        last = None
        for bins, classes in ((2**20 // 10, 20), (2**20, 20), (2**20, 200)):
            done = _counts_run(folder, *hashed_documents(2000, bins, classes), solver)
            largest = max(file.stat().st_size for file in done.results.glob("cache/*/*.h5"))
            grown = f"{growth(last, done)}; " if last else ""
            yield Row(
                f"{solver}, 2,000 documents, {bins:,} bins, {classes} classes",
                done.seconds,
                peak_mb=done.peak_mb,
                limit_mb=_MOST_WIDE_MB,
                note=f"{grown}largest cache file {largest / 1e6:.0f} MB",
            )
            last = done


def text_run(folder: Path, samples: int, **keys: Any) -> Run:
    path = folder / f"{samples}.tsv"
    write_documents(path, samples)
    entry = {"format": "table", "path": str(path), "text": "text", "label": "topic"}
    return _run(folder, {"documents": entry}, **keys)


def _counts_run(folder: Path, counts: csr_array, y: NDArray[np.intp], solver: str) -> Run:
    path = Path(mkdtemp(dir=folder), "documents.svm")
    dump_svmlight_file(counts, y, str(path))
    datasets = {"documents": {"format": "svmlight", "path": str(path)}}
    return _run(folder, datasets, solver=solver, metrics=["chi2"], transforms=["direct"], **GRID)


def _run(folder: Path, datasets: dict[str, Any], **keys: Any) -> Run:
    return run(configured(folder, datasets=datasets, **keys))
