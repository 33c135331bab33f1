"""A million documents, from raw text to a report. Only `make bench ONLY=million` runs it."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import Row
from benchmarks.runs import growth
from benchmarks.scale import GRID, text_run

_MOST_MB, _MOST_ERROR_GAP = 8000, 0.005
_KEYS = {
    "the recommended protocol": {"protocol": "recommended"},
    "direct JS": {"solver": "features", "metrics": ["js"], "transforms": ["direct"], **GRID},
}


def rows() -> Iterator[Row]:
    for name, keys in _KEYS.items():
        with TemporaryDirectory() as folder:
            tenth = text_run(Path(folder), 100_000, **keys)
            work, note = f"{name}, 100,000 documents", tenth.by_stage()
            yield Row(work, tenth.seconds, peak_mb=tenth.peak_mb, note=note)
            whole = text_run(Path(folder), 1_000_000, **keys)
            error, before = min(whole.errors()), min(tenth.errors())
            yield Row(
                f"{name}, 1,000,000 documents",
                whole.seconds,
                "12 × the run above",
                12 * tenth.seconds,
                target=1,
                peak_mb=whole.peak_mb,
                limit_mb=_MOST_MB,
                note=f"{growth(tenth, whole)}; {whole.by_stage()}; least error {error:.4f}",
                agrees=error <= before + _MOST_ERROR_GAP,
            )
