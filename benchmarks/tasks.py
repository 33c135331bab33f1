"""The real prediction tasks of the accuracy benchmark, each with its outer splits."""

import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn import model_selection as splitters

from benchmarks.data import archive, unpacked
from hilbertian.learning.training import Split
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source

NUMERIC = ("pcdai", "nugent-score", "task-ph", "baby-age")
SEPARATORS = {".txt": "\t", ".tsv": "\t", ".csv": ","}


@dataclass(frozen=True)
class Task:
    name: str
    counts: csr_array
    y: np.ndarray  # class numbers, or floats for regression
    rounds: list[list[Split]]  # for each seed, its splits
    groups: np.ndarray | None = None
    kind: str = "counts"
    parts: tuple[int, ...] = ()
    depth: str = "auto"

    @property
    def numeric(self) -> bool:
        return self.y.dtype.kind == "f"


def _classes(labels: object) -> np.ndarray:
    return np.unique(np.asarray(labels), return_inverse=True)[1]


def _tables(name: str) -> dict[PurePosixPath, pd.DataFrame]:
    with tarfile.open(archive(name)) as files:
        return {
            path: pd.read_csv(files.extractfile(file), sep=SEPARATORS[path.suffix], index_col=0)
            for file in files
            if (path := PurePosixPath(file.name)).suffix in SEPARATORS
        }


def mlrepo(numeric: bool) -> Iterator[Task]:
    """Five shuffled outer folds, for seeds 0 and 1, by `ControlVar` where there is one."""
    tables = _tables("mlrepo.tar.gz")
    for path, labels in sorted(tables.items()):
        if not path.name.startswith("task") or numeric != any(w in path.name for w in NUMERIC):
            continue
        table, labels = tables[path.with_name("taxatable.txt")].T, labels.dropna().rename(str)
        table = table[table.index.isin(labels.index)]
        labels = labels.loc[table.index]
        y = labels["Var"].to_numpy(float) if numeric else _classes(labels["Var"])
        groups = _classes(labels["ControlVar"]) if "ControlVar" in labels else None
        kind = splitters.StratifiedKFold if groups is None else splitters.StratifiedGroupKFold
        kind = splitters.KFold if numeric else kind
        rounds = [list(kind(5, shuffle=True, random_state=s).split(y, y, groups)) for s in (0, 1)]
        name = path.parent.name + path.stem.removeprefix("task")
        yield Task(name, csr_array(table.to_numpy(float)), y, rounds, groups)


def kernelbiome() -> Iterator[Task]:
    """The protocol of Huang, Ailer, Kilbertus and Pfister (2023), with its first five seeds."""
    for task in mlrepo(numeric=False):
        if not task.name.startswith(("claesson", "sokol")):
            folds = (
                splitters.StratifiedKFold(10, shuffle=True, random_state=s) for s in range(100, 105)
            )
            yield replace(task, rounds=[list(f.split(task.y, task.y)) for f in folds], groups=None)


def colorectal() -> Iterator[Task]:
    tables = {path.stem: table for path, table in _tables("crc-cohorts.tar.gz").items()}
    counts = tables["species"].T
    samples = tables["metadata"].loc[counts.index]
    y = _classes(samples["Group"])
    splits = list(splitters.LeaveOneGroupOut().split(y, y, samples["Study"]))
    yield Task("colorectal", csr_array(counts.to_numpy(float)), y, [splits])


def case_control(across: bool) -> Iterator[Task]:
    """Five folds within each cohort or, with `across`, each left out from those of its disease."""
    for path, table in sorted(_tables("cohorts.tar.gz").items()):
        counts = table.drop(columns=["cohort", "label"]).to_numpy(float)
        y = _classes(table["label"] == "case")
        for cohort in table["cohort"].unique():
            name, is_in = f"{path.stem} {cohort}", (table["cohort"] == cohort).to_numpy()
            if across:
                split = np.flatnonzero(~is_in), np.flatnonzero(is_in)
                yield Task(name, csr_array(counts), y, [[split]])
            else:
                folds = splitters.StratifiedKFold(5, shuffle=True, random_state=0)
                splits = list(folds.split(y[is_in], y[is_in]))
                yield Task(name, csr_array(counts[is_in]), y[is_in], [splits])


def pcawg(depth: str = "auto") -> Iterator[Task]:
    counts = pd.read_csv(archive("pcawg-sbs96.csv"), index_col=[0, 1]).T
    types = counts.index.str.partition("::").get_level_values(0)
    common = types.map(types.value_counts()) >= 35
    y = _classes(types[common])
    splits = list(splitters.StratifiedKFold(5, shuffle=True, random_state=0).split(y, y))
    yield Task("PCAWG", csr_array(counts[common].to_numpy(float)), y, [splits], depth=depth)


def corel(texture: bool = True) -> Iterator[Task]:
    dataset = read_dataset(Source("corel1000", archive("test1.tar"), texture=texture))
    y = _classes(dataset.labels)
    splits = list(splitters.StratifiedShuffleSplit(20, test_size=0.2, random_state=0).split(y, y))
    parts = (0, Source.bins**3) * texture
    yield Task("Corel-1000", dataset.counts, y, [splits], None, "photos", parts, "keep")


def corpora() -> Iterator[Task]:
    """Each with its own split."""
    with unpacked("ohsumed.tar.gz", "r8.tar.gz") as folder:
        ohsumed, r8 = Path(folder, "ohsumed_single_23"), Path(folder, "R8")
        columns = {"header": False, "label": 1, "text": 2}
        sources = {
            "Ohsumed": Source("texts", ohsumed / "training", test_path=ohsumed / "test"),
            "R8": Source("table", r8 / "train.txt", test_path=r8 / "test.txt", **columns),
        }
        datasets = {name: read_dataset(source) for name, source in sources.items()}
    for name, dataset in datasets.items():
        yield _with_its_split(name, dataset)


def _with_its_split(name: str, dataset: Samples) -> Task:
    is_test = np.array(dataset.is_test)
    split = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    return Task(
        name, dataset.counts, _classes(dataset.labels), [[split]], None, "words", (), "lenient"
    )
