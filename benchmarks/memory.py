"""Peak memory of the exact solver and of wide tables, each in a process of its own."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.spatial.distance import pdist, squareform

from benchmarks.data import drawn_documents, hashed_documents
from benchmarks.measure import Row, alone, measure, solver_bound_mb
from hilbertian import HilbertianSVCCV, squared_distances

SLICE = 12


def rows() -> Iterator[Row]:
    gaussian = partial(HilbertianSVCCV, "chi2", gaussian=True, cv=3, n_jobs=2)
    model = gaussian(Cs=[1, 10], lambda_factors=[1, 2])
    alone(_fit, model, *drawn_documents(2000))  # compiles
    for samples in (2000, 20_000):
        done = alone(_fit, model, *drawn_documents(samples))
        work = f"HilbertianSVCCV, {samples:,} documents, 2 C × 2 λ × 3 folds, two cores"
        yield Row(work, done.seconds, peak_mb=done.peak_mb, limit_mb=solver_bound_mb(samples))

    documents = hashed_documents(3000, 2**16, 500)
    one, ten = (alone(_fit, gaussian(lambda_factors=each), *documents) for each in ([1], None))
    work = "HilbertianSVCCV, 3,000 samples in 500 classes, 7 C × {} λ × 3 folds, two cores"
    yield Row(work.format(1), one.seconds, peak_mb=one.peak_mb)
    yield Row(
        work.format(10),
        ten.seconds,
        peak_mb=ten.peak_mb,
        limit_mb=1.1 * one.peak_mb,
        note="the limit is a tenth above the row before",
    )

    squared_distances(_wide_table(2))  # compiles
    ours, corner = alone(_wide_distances), _wide_table(SLICE)
    theirs = measure(partial(pdist, corner, "jensenshannon"))
    gap = abs(ours.value[:SLICE, :SLICE] - squareform(theirs.value) ** 2).max()
    yield Row(
        "dense js, 200 × 200,000 (320 MB)",
        ours.seconds,
        "SciPy pdist",
        theirs.seconds * 200 * 199 / (SLICE * (SLICE - 1)),
        peak_mb=ours.peak_mb,
        limit_mb=1300,
        note=f"peer timed on {SLICE} of 200 samples; answers differ by at most {gap:.0e}",
        agrees=gap < 1e-10,
    )


def _fit(model: HilbertianSVCCV, X: object, y: np.ndarray) -> None:
    model.fit(X, y)


def _wide_table(samples: int) -> np.ndarray:
    return np.random.default_rng(0).random((samples, 200_000))


def _wide_distances() -> np.ndarray:
    return squared_distances(_wide_table(200), metric="js")
