"""How whole runs grow with the samples, and what `solver: features` costs in accuracy."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import yaml
from sklearn.datasets import dump_svmlight_file

from benchmarks.data import archive, reuters
from benchmarks.measure import Row, memory_bound_mb
from benchmarks.runs import Run, run

_MOST_ERROR_GAP = {"reuters": 0.005, "webkb": 0.01}


def rows() -> Iterator[Row]:
    yield from _accuracy()
    with TemporaryDirectory() as name:
        once, tenfold = (_sampled_run(Path(name), n, "features") for n in (8100, 81_000))
        yield Row("features, χ² direct, 8,100 documents", once.seconds, peak_mb=once.peak_mb)
        solver = tenfold.computing_seconds("cv") / once.computing_seconds("cv")
        yield Row(
            "features, χ² direct, 81,000 documents",
            tenfold.seconds,
            "15 × the run above",
            15 * once.seconds,
            target=1,
            peak_mb=tenfold.peak_mb,
            limit_mb=4000,
            note=f"{tenfold.seconds / once.seconds:.1f}× as long; the solver alone {solver:.1f}×",
        )
    last = None
    for samples in (2000, 8000, 20_000):
        with TemporaryDirectory() as name:
            exact = _sampled_run(Path(name), samples, "exact")
        note = ""
        if last:
            power = math.log(exact.peak_mb / last[1]) / math.log(samples / last[0])
            note = f"memory grew as n^{power:.2f}"
        last = samples, exact.peak_mb
        work, bound = f"exact, χ² direct, {samples:,} documents", memory_bound_mb(samples)
        yield Row(work, exact.seconds, peak_mb=exact.peak_mb, limit_mb=bound, note=note)


def _accuracy() -> Iterator[Row]:
    files = {"reuters": "reuters21578.tar.gz", "webkb": "webkb-data.gtar.gz"}
    for name, file in files.items():
        runs, errors = {}, defaultdict(list)
        with TemporaryDirectory() as folder:
            for solver in ("exact", "features"):
                runs[solver] = _run(
                    Path(folder, solver),
                    {"format": name, "path": str(archive(file))},
                    metrics=["chi2", "js"],
                    split={"repeats": 3},
                    solver=solver,
                )
                for row in runs[solver].summary():
                    errors[row["metric"], solver].append(float(row["test_error"]))
        notes = []
        for metric in ("chi2", "js"):
            ours, exact = (np.mean(errors[metric, solver]) for solver in ("features", "exact"))
            verdict = "within" if abs(ours - exact) <= _MOST_ERROR_GAP[name] else "NOT within"
            notes.append(f"{metric} {ours:.4f}, {verdict} {_MOST_ERROR_GAP[name]} of {exact:.4f}")
        yield Row(
            f"features, {name}, χ² and JS direct, 3 repeats",
            runs["features"].seconds,
            "solver: exact",
            runs["exact"].seconds,
            peak_mb=runs["features"].peak_mb,
            note="mean test error: " + "; ".join(notes),
            agrees=not any("NOT within" in note for note in notes),
        )


def _sampled_run(folder: Path, samples: int, solver: str) -> Run:
    """Reuters' documents drawn with replacement, each losing a tenth of its words to differ."""
    rng, dataset = np.random.default_rng(0), reuters(min_df=1)
    drawn = rng.integers(len(dataset.ids), size=samples)
    counts = dataset.counts[drawn]
    counts.data = rng.binomial(counts.data.astype(int), 0.9).astype(float)
    counts.eliminate_zeros()
    counts.indices, counts.indptr = counts.indices.astype(np.int32), counts.indptr.astype(np.int32)
    path = folder / f"{samples}.svm"
    dump_svmlight_file(counts, np.unique(dataset.labels, return_inverse=True)[1][drawn], str(path))
    entry = {"format": "svmlight", "path": str(path)}
    return _run(folder / str(samples), entry, metrics=["chi2"], solver=solver)


def _run(folder: Path, entry: dict[str, str], **keys: Any) -> Run:
    folder.mkdir()
    config = {"datasets": {"documents": entry}, "transforms": ["direct"], **keys}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return run(folder / "config.yaml")
