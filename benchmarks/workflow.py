"""What the workflow costs around the library. The peer is the first release."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.data import archive
from benchmarks.measure import Row, measure, memory_bound_mb
from benchmarks.runs import Run, configured, release, run
from hilbertian.installation import PRESETS

_FIRST_RELEASE = "e0e2950"
_REUTERS_SAMPLES = 8085


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        first = release(_FIRST_RELEASE, folder)
        yield _ordinary_study(folder, first)
        yield _dry_run(folder)
        yield from _paper(folder, first)


def _ordinary_study(folder: Path, first: dict[str, str]) -> Row:
    """Each side first runs one repeat elsewhere, so that neither pays for compiling."""
    kostic = {
        "format": "table",
        "path": str(archive("microbiome/kostic-otutable.txt")),
        "metadata": str(archive("microbiome/kostic-labels.txt")),
        "label": "Var",
        "group": "ControlVar",
    }
    runs = []
    for environment, entry in (({}, kostic | {"depth": "keep"}), (first, kostic)):
        for repeats in (1, 10):
            config = configured(folder, datasets={"kostic": entry}, split={"repeats": repeats})
            done = run(config, **environment)
        runs.append(done)
    ours, theirs = runs
    errors = ([(row["cv_error"], row["test_error"]) for row in each.summary()] for each in runs)
    gap = np.abs(np.subtract(*(np.array(table, float) for table in errors))).max()
    return Row(
        "kostic, the paper's protocol, 10 repeats (CPU seconds)",
        ours.cpu_seconds,
        "the first release",
        theirs.cpu_seconds,
        target=4,
        note=f"CV and test errors differ by at most {gap:.2g}",
        agrees=gap < 0.035,  # one test sample of 34, on the border within the solver's tolerance
    )


def _dry_run(folder: Path) -> Row:
    datasets = {f"d{seed}": {"format": "npz", "path": f"{seed}.npz"} for seed in range(30)}
    config = configured(folder, datasets=datasets, split={"repeats": 20})
    for seed in range(30):
        counts = np.random.default_rng(seed).integers(1, 9, (200, 50))
        np.savez(config.parent / f"{seed}.npz", X=counts, y=np.arange(200) % 3)
    seconds = run(config, "-n").seconds
    note = f"the target of 10 s is {'met' if seconds < 10 else 'MISSED'}"
    return Row("a dry run of 30 data sets × 20 repeats", seconds, note=note)


def _cold_run(preset: Path, folder: Path, **environment: str) -> Run:
    config = Path(shutil.copy(preset, configured(folder)))
    return run(config, NUMBA_CACHE_DIR=str(config.parent / "numba"), **environment)


def _paper(folder: Path, first: dict[str, str]) -> Iterator[Row]:
    archive("reuters21578.tar.gz")
    cold = _cold_run(PRESETS["paper"], folder)
    config = cold.results.with_name("config.yaml")
    yield Row(
        "paper preset from cold",
        cold.seconds,
        peak_mb=cold.peak_mb,
        limit_mb=memory_bound_mb(_REUTERS_SAMPLES),
        note=f"{len(cold.summary())} cells, the report and the models; numba compiles too",
    )
    parts = {
        "features and bin similarities": sum(map(cold.job_seconds, ("features", "similarity"))),
        "Gram matrices, with writing them": cold.computing_seconds("gram"),
        "cross-validation": cold.computing_seconds("cv"),
    }
    for part, seconds in parts.items():
        yield Row(f"… {part}", seconds, note=f"{seconds / cold.cpu_seconds:.0%} of the CPU time")
    rest = cold.cpu_seconds - sum(parts.values())
    share = rest / cold.cpu_seconds
    jobs = sum(map(cold.job_seconds, ("features", "similarity", "gram", "cv")))
    yield Row(
        "… the rest: Snakemake, imports, Schoenberg's test, models, report",
        rest,
        note=f"{share:.0%}; the target of 15% is {'met' if share <= 0.15 else 'MISSED'}; "
        f"{1 - jobs / cold.cpu_seconds:.0%} is outside those stages' jobs",
    )

    old = _cold_run(folder / _FIRST_RELEASE / "workflow/presets/paper.yaml", folder, **first)
    errors = ([float(row["test_error"]) for row in each.summary()] for each in (cold, old))
    gap = np.abs(np.subtract(*errors)).max()
    yield Row(
        "… its cross-validation again",
        cold.computing_seconds("cv"),
        "the first release",
        old.computing_seconds("cv"),
        target=1,
        note=f"whole runs: {cold.cpu_seconds:.0f} against {old.cpu_seconds:.0f} CPU seconds; "
        f"test errors differ by at most {gap:.2g}",
        agrees=gap < 0.011,  # two of Corel's 200 test photos
    )

    compiled = {"NUMBA_CACHE_DIR": str(config.parent / "numba")}
    warm = run(Path(shutil.copy(PRESETS["paper"], configured(folder))), **compiled)
    work = sum(map(warm.job_seconds, ("features", "similarity")))
    work += sum(map(warm.computing_seconds, ("gram", "cv")))
    yield Row(
        "paper preset, once the code is compiled",
        warm.seconds,
        note=f"{warm.cpu_seconds:.0f} CPU seconds, of which {warm.computing_seconds('cv'):.0f} are "
        f"cross-validation; the rest is {1 - work / warm.cpu_seconds:.0%}",
    )

    (folder / "empty").mkdir()
    (folder / "empty/Snakefile").write_text("rule all:\n    input: 'Snakefile'\n")
    command = [sys.executable, "-m", "snakemake", "--cores", "all"]
    start = measure(
        lambda: subprocess.run(command, cwd=folder / "empty", capture_output=True, check=True), 5
    )
    idle = run(config, runs=5)
    yield Row("paper preset, nothing to do", idle.seconds, "Snakemake, one rule", start.seconds)
