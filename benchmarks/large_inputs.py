"""How a study's time grows with its sequences, its classes and its columns of metadata."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measure import Row, alone
from hilbertian import run_study

_LETTERS, _MOTIF = 60, "GATTACAG"
_MOST_GROWTH = 12  # for ten times the input


def rows() -> Iterator[Row]:
    _warm_up()  # so that no peak is the compiler's
    yield _growth("columns of metadata, on 300 samples", 500, partial(_table, 300, 2))
    yield _growth("classes, on 1,000 samples", 200, partial(_table, 1000, columns=1))
    yield _growth(f"sequences of {_LETTERS} letters", 50_000, _sequences)


def _growth(what: str, size: int, seconds: Callable[[int], float]) -> Row:
    tenth, whole = alone(_when_warm, seconds, size // 10), alone(_when_warm, seconds, size)
    return Row(
        f"{size:,} {what} (CPU seconds)",
        whole.value,
        "a tenth",
        tenth.value,
        target=1 / _MOST_GROWTH,
        peak_mb=whole.peak_mb,
        note=f"a tenth takes {tenth.peak_mb:.0f} MB",
    )


def _when_warm(seconds: Callable[[int], float], size: int) -> float:
    _warm_up()
    return seconds(size)


def _warm_up() -> None:
    """Import the libraries, and load or compile the loops."""
    _table(50, classes=2, columns=1)
    _sequences(50)


def _table(samples: int, classes: int, columns: int) -> float:
    random, y = np.random.default_rng(0), np.arange(samples) % classes
    ids = [f"s{row}" for row in random.permutation(samples)]
    logs = random.normal(size=(samples, 60)) + random.normal(size=(classes, 60))[y]
    counts = pd.DataFrame(random.poisson(30 * np.exp(logs)), ids).add_prefix("taxon")
    noise = {
        f"v{n}": random.normal(size=samples).round(2) if n % 2 else random.choice([*"abc"], samples)
        for n in range(columns)
    }
    metadata = pd.DataFrame(noise | {"status": [f"class {k}" for k in y]}, ids)
    return _seconds(counts, metadata=metadata, label="status")


def _sequences(count: int) -> float:
    """Time a study of random DNA, in which one class has a motif at a random place."""
    random = np.random.default_rng(0)
    with TemporaryDirectory() as name:
        for label, motif in (("bound", _MOTIF), ("unbound", "")):
            letters = random.choice([*"ACGT"], (count // 2, _LETTERS - len(motif)))
            places = random.integers(0, letters.shape[1] + 1, len(letters))
            records = (
                f">{label}{n}\n{text[:place]}{motif}{text[place:]}\n"
                for n, (text, place) in enumerate(zip(map("".join, letters), places, strict=True))
            )
            Path(name, f"{label}.fasta").write_text("".join(records))
        return _seconds(name)


def _seconds(data: Any, **keys: Any) -> float:
    started = process_time()
    run_study(data, baselines=[], n_jobs=1, progress=False, **keys)
    return process_time() - started
