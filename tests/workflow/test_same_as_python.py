"""On real data, `hilbertian run` and `run_study` write the same files."""

import tarfile

import pandas as pd
import pytest

from hilbertian import run_study

pytestmark = pytest.mark.slow

FEW = {"protocol": "recommended", "split": {"outer_folds": 2}}


def counts(data, folder):
    """The files, and the same as DataFrames."""
    table, labels = (data / f"microbiome/kostic-{name}.txt" for name in ("otutable", "labels"))
    frames = (pd.read_csv(path, sep="\t", index_col=0) for path in (table, labels))
    files = {"format": "table", "path": str(table), "metadata": str(labels)}
    keys = {"label": "Var", "group": "ControlVar", "panel": 3, "baselines": ["lasso"]}
    return files, keys, next(frames).T, next(frames)


def points(data, folder):
    with tarfile.open(data / "points.tar.gz") as archive:
        archive.extract("points/musk1.csv", folder, filter="data")
    path = folder / "points/musk1.csv"
    files = {"format": "points", "path": str(path)}
    return files, {"format": "points", "id": "set", "label": "label"}, pd.read_csv(path), None


def documents(data, folder):
    with tarfile.open(data / "bbc.tar.gz") as archive:
        some = [each for each in archive if each.name.endswith("7.txt")]
        archive.extractall(folder, some, filter="data")
    return {"format": "texts", "path": str(folder / "bbc")}, {}, folder / "bbc", None


@pytest.mark.parametrize("study", [counts, points, documents])
def test_both_ways_give_the_same_files(study, real_data, project, tmp_path):
    files, keys, data, metadata = study(real_data, tmp_path)
    project.values = {}
    project.configure(datasets={"real": files | keys | FEW}).run()

    result = run_study(data, metadata=metadata, dataset="real", progress=False, **keys, **FEW)
    result.save(tmp_path / "saved")

    def names(folder):
        return {
            path.relative_to(folder)
            for part in ("[a-z]*.*", "[fm]*/*")
            for path in folder.glob(part)
        }

    assert names(tmp_path / "saved") == names(project.results)
    for path in (*project.results.glob("*.csv"), *project.results.glob("table.*")):
        assert (tmp_path / "saved" / path.name).read_bytes() == path.read_bytes(), path.name
    assert result.verdict == (project.results / "verdict.txt").read_text(encoding="utf-8")
