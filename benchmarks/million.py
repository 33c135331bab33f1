"""A million documents, from raw text to a model. Only `make bench ONLY=million` runs it."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import Row
from benchmarks.scale import GRID, text_run

_MOST_MB = 16_000


def rows() -> Iterator[Row]:
    keys = {"solver": "features", "metrics": ["js"], "transforms": ["direct"], **GRID}
    with TemporaryDirectory() as folder:
        tenth = text_run(Path(folder), 100_000, **keys)
        yield Row("JS direct, 100,000 documents", tenth.seconds, peak_mb=tenth.peak_mb)
        whole = text_run(Path(folder), 1_000_000, **keys)
        stages = ("features", "splits", "cv", "model", "insight")
        yield Row(
            "JS direct, 1,000,000 documents",
            whole.seconds,
            "15 × the run above",
            15 * tenth.seconds,
            target=1,
            peak_mb=whole.peak_mb,
            limit_mb=_MOST_MB,
            note=f"{whole.cpu_seconds:.0f} CPU seconds against {tenth.cpu_seconds:.0f}: "
            + ", ".join(f"{stage} {whole.job_seconds(stage):.0f}" for stage in stages),
        )
    with TemporaryDirectory() as folder:
        run = text_run(Path(folder), 100_000, protocol="recommended")
        yield Row("the recommended protocol, 100,000 documents", run.seconds, peak_mb=run.peak_mb)
