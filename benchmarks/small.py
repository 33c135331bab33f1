"""What a user waits for: a small study from `init`, and one prediction from a cold process."""

import csv
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd
import yaml
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_predict

from benchmarks.data import archive, unpacked
from benchmarks.measure import Row, measure
from benchmarks.runs import Run, hilbertian, release, run
from hilbertian import load_model, run_study

_EARLIER = "3107abc"  # whose jobs were forks of one server
_TABLE, _LABELS = "microbiome/kostic-otutable.txt", "microbiome/kostic-labels.txt"
_RUNS = 4  # the first also compiles


def rows() -> Iterator[Row]:
    yield _in_python()
    with TemporaryDirectory() as name:
        folder = Path(name)
        sides = {"ours": {}, "theirs": release(_EARLIER, folder)}
        runs = [[_study(folder / f"{s}-{n}", sides[s]) for s in sides] for n in range(_RUNS)]
        ours, theirs = (min(side, key=lambda r: r.seconds) for side in zip(*runs, strict=True))
        (error,), (before,) = ours.errors("selected"), theirs.errors("selected")
        table = theirs.summary("comparisons.csv")
        (limits,) = ((r["ci_low"], r["ci_high"]) for r in table if r["metric"] == "selected")
        yield Row(
            "kostic from `init`, warm",
            ours.seconds,
            _EARLIER,
            theirs.seconds,
            target=1 / 1.2,
            peak_mb=ours.peak_mb,
            note=f"{ours.by_stage()}; against {theirs.cpu_seconds:.1f}; "
            f"test error {error:.3f} against {before:.3f}",
            agrees=float(limits[0]) < error < float(limits[1]),
        )
        yield _prediction(folder, ours, theirs, sides["theirs"])


def _in_python() -> Row:
    """A whole study of one colorectal cohort, beside only the five forests of its outer folds."""
    with unpacked("crc-cohorts.tar.gz") as folder:
        species = pd.read_csv(folder / "crc/species.tsv", sep="\t", index_col=0).T
        people = pd.read_csv(folder / "crc/metadata.tsv", sep="\t", index_col=0)
    people = people.query("Study == 'FR-CRC'")
    species, forest = species.loc[people.index], RandomForestClassifier(500, random_state=0)

    def ours() -> object:
        keys = {"label": "Group", "baselines": [], "n_jobs": 1, "progress": False}
        return run_study(species, metadata=people, **keys).verdict

    def theirs() -> object:
        return cross_val_predict(forest, species.to_numpy(), people["Group"], cv=5)

    times = np.min([[_cpu_seconds(ours), _cpu_seconds(theirs)] for _ in range(_RUNS)], axis=0)
    work = f"`run_study` on {len(people)} samples × {species.shape[1]} bins, warm (CPU seconds)"
    return Row(work, times[0], "five forests of 500 trees", times[1], target=1 / 0.75)


def _cpu_seconds(work: Callable[[], object]) -> float:
    started = process_time()
    work()
    return process_time() - started


def _study(folder: Path, environment: dict[str, str]) -> Run:
    data = "--from", archive(_TABLE), "--metadata", archive(_LABELS), "--label", "Var"
    hilbertian("init", folder, *data, **environment)
    config = folder / "config.yaml"
    values = yaml.safe_load(config.read_text(encoding="utf-8"))
    values["datasets"] = {"kostic": {"group": "ControlVar"} | values["datasets"].popitem()[1]}
    config.write_text(yaml.safe_dump(values))
    return run(config, **environment)


def _prediction(folder: Path, ours: Run, theirs: Run, earlier: dict[str, str]) -> Row:
    one, compiled = folder / "one.tsv", folder / "numba"
    lines = archive(_TABLE).read_text().splitlines()
    one.write_text("".join("\t".join(line.split("\t")[:2]) + "\n" for line in lines))
    model, old = (each.results / "models/kostic.h5" for each in (ours, theirs))
    done = measure(lambda: hilbertian("predict", model, one, NUMBA_CACHE_DIR=str(compiled)), 5)
    peer = measure(lambda: hilbertian("predict", old, one, **earlier), 5)
    (answer,) = csv.DictReader(done.value.splitlines())
    gap = abs(float(answer["p_Healthy"]) - load_model(model).predict_proba(archive(_TABLE))[0, 0])
    return Row(
        "`predict` for one sample, in a new process with no compiled code",
        done.seconds,
        f"{_EARLIER}, compiled",
        peer.seconds,
        note=f"the target of 1 s is {'met' if done.seconds <= 1 else 'MISSED'}; "
        f"within {gap:.0e} of its answer among all the samples",
        agrees=gap < 1e-12 and not any(compiled.rglob("*.nbc")),
    )
