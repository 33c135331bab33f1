"""Cells and sequences: whole runs, their growth, and counting k-mers beside Jellyfish."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
from flowio import create_fcs

from benchmarks.measure import Row, alone, measure
from benchmarks.runs import Run, configured, growth, release, run
from hilbertian.cache.hdf5 import attributes, load
from hilbertian.readers.formats import read_unlabelled
from hilbertian.readers.source import Source

_FILES, _CHANNELS, _MOST_MB = 200, 20, 2000
_WITH_A_CUT = "3107abc"  # the last release, which read only 10,000 cells of a file
_LETTERS = np.frombuffer(b"ACGT", np.uint8)


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        yield from _cytometry(Path(name))
        yield from _sequence_lengths(Path(name))
        if shutil.which("jellyfish"):
            yield from _kmers(Path(name))
        else:
            print("With `jellyfish` on the PATH, there are rows for k-mers.", file=sys.stderr)


def _cytometry(folder: Path) -> Iterator[Row]:
    last = None
    for cells in (1000, 10_000, 100_000):
        entry = _cell_files(folder, cells)
        done = run(configured(folder, protocol="recommended", datasets={"cells": entry}))
        work = f"{_FILES} FCS files of {cells:,} cells × {_CHANNELS} channels, a whole run"
        note = f"{growth(last, done) + '; ' if last else ''}{done.by_stage()}"
        yield Row(work, done.seconds, peak_mb=done.peak_mb, limit_mb=_MOST_MB, note=note)
        last = done
    yield _every_cell(folder, entry, done)
    forests = (done.results / "cache/baseline").glob("*.h5")
    peer = [
        path for path in forests if attributes(path, "baseline")["baseline"] == "cluster_forest"
    ]
    ours, theirs = (np.mean(done.errors(name)) for name in ("selected", "cluster_forest"))
    yield Row(
        "… all our members, with the saved model's",
        done.computing_seconds("cv"),
        "the forest on clusters",
        sum(load(path, "baseline")["baseline"].seconds for path in peer),
        target=1,
        note=f"both work on the codebook, which takes {done.job_seconds('splits'):.0f} s; "
        f"error {ours:.3f} against {theirs:.3f}",
        agrees=ours <= theirs + 0.05,
    )


def _every_cell(folder: Path, entry: dict[str, str], done: Run) -> Row:
    """Set a run on large files beside that of the release which cut them."""
    config = configured(folder, protocol="recommended", datasets={"cells": entry})
    before = run(config, **release(_WITH_A_CUT, folder))
    return Row(
        "… every cell of those, in CPU seconds",
        done.cpu_seconds,
        f"{_WITH_A_CUT}, on 10,000 of each file",
        before.cpu_seconds,
        target=0.5,
        peak_mb=done.peak_mb,
        limit_mb=_MOST_MB,
    )


def _cell_files(folder: Path, cells: int, files: int = _FILES) -> dict[str, str]:
    """Twelve populations, of which one is twice as common in the cases."""
    rng, data = np.random.default_rng(0), Path(mkdtemp(dir=folder))
    centres = rng.uniform(0, 4, (12, _CHANNELS))
    for number in range(files):
        shares = rng.dirichlet([20 * (1 + number % 2), *[20] * 11])
        levels = centres[rng.choice(12, cells, p=shares)] + rng.normal(0, 0.4, (cells, _CHANNELS))
        path = data / ("control", "case")[number % 2] / f"{number}.fcs"
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as file:
            events = (150 * np.sinh(levels)).ravel().tolist()
            create_fcs(file, events, [f"CD{n}" for n in range(_CHANNELS)])
    return {"format": "points", "path": str(data)}


def _sequence_lengths(folder: Path) -> Iterator[Row]:
    rng, runs = np.random.default_rng(0), []
    for length in (3000, 30_000):
        data = Path(mkdtemp(dir=folder))
        for name, rich in (("poor", 0.25), ("rich", 0.26)):
            letters = rng.choice(_LETTERS, (150, length), p=[0.5 - rich, rich, rich, 0.5 - rich])
            records = (b">%s%d\n%s\n" % (name.encode(), n, s.data) for n, s in enumerate(letters))
            (data / f"{name}.fasta").write_bytes(b"".join(records))
        entry = {"format": "sequences", "path": str(data)}
        runs.append(done := run(configured(folder, protocol="recommended", datasets={"s": entry})))
        note = f"{growth(*runs) + '; ' if len(runs) > 1 else ''}{done.by_stage()}"
        work = f"300 sequences of {length:,} letters, a whole run"
        yield Row(work, done.seconds, peak_mb=done.peak_mb, note=note)


def _kmers(folder: Path) -> Iterator[Row]:
    rng, fastq, genome = np.random.default_rng(0), folder / "reads.fastq", folder / "genome.fasta"
    with fastq.open("wb") as reads, genome.open("wb") as lines:
        lines.write(b">chromosome\n")
        for _ in range(20):
            letters = rng.choice(_LETTERS, (100_000, 150))
            reads.writelines(b"@read\n%s\n+\n%s\n" % (row.data, b"I" * 150) for row in letters)
            lines.writelines(b"%s\n" % row.data for row in letters.reshape(-1, 60))
    for path, what in ((fastq, "2 million reads of 150"), (genome, "one sequence of 300 million")):
        ours, table = alone(_count, path), folder / "counts.jf"
        command = ["jellyfish", "count", "-C", "-m8", "-s65536", "-t1", "-o", table, path]
        theirs = measure(lambda command=command: subprocess.run(command, check=True))
        dump = subprocess.check_output(["jellyfish", "dump", "-c", table], text=True)
        counts = {
            int(word.translate(str.maketrans("ACGT", "0123")), 4): int(count)
            for word, count in map(str.split, dump.splitlines())
        }
        yield Row(
            f"4-, 6- and 8-mers of {what} letters",
            ours.seconds,
            "Jellyfish, 8-mers alone",
            theirs.seconds,
            target=0.5,
            peak_mb=ours.peak_mb,
            note=f"a file of {path.stat().st_size / 1e6:.0f} MB",
            agrees=ours.value == counts,
        )


def _count(path: Path) -> dict[int, int]:
    source = Source("sequences", path, sample="file", label="given elsewhere")
    counts = read_unlabelled(source).others["/8-mers"].counts
    return dict(zip(counts.indices.tolist(), counts.data.astype(int).tolist(), strict=True))
