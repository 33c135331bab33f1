"""Data that would give a meaningless result are refused, and their lookalikes are not."""

import tarfile

import numpy as np
import pandas as pd
import pytest

from hilbertian import run_study
from hilbertian.errors import InputError
from hilbertian.readers.assembly.unsuitable import check_not_censored
from hilbertian.readers.formats import check_learnable, read_dataset, read_new
from hilbertian.readers.source import Source

RANDOM = np.random.default_rng(0)
TIMES, FLAGS = RANDOM.exponential(500, 40).round() + 1, RANDOM.integers(0, 2, 40)
COUNTS = pd.DataFrame(RANDOM.poisson(30, (40, 8)), [f"s{n}" for n in range(40)]).add_prefix("otu")


@pytest.mark.parametrize("is_raw", [True, False])
def test_spectra_need_a_common_grid(tmp_path, is_raw):
    random = np.random.default_rng(0)
    for number in range(12):
        (folder := tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        positions = (np.linspace(200, 900, 300) + is_raw * random.normal(0, 0.05, 300)).round(4)
        spectrum = pd.DataFrame({"mz": positions, "intensity": random.integers(1, 999, 300)})
        spectrum.to_csv(folder / f"s{number}.csv", index=False)
    dataset = read_dataset(Source("table", tmp_path))
    if is_raw:
        with pytest.raises(InputError, match="raw spectra"):
            check_learnable(dataset)
    else:
        check_learnable(dataset)
        assert len(dataset.bins) == 300


def is_refused(counts, metadata, label, folder):
    counts.to_csv(folder / "counts.csv", index_label="sample")
    metadata.to_csv(folder / "metadata.csv", index_label="sample")
    keys = {"metadata": folder / "metadata.csv", "label": label, "task": "regression"}
    dataset = read_dataset(source := Source("table", folder / "counts.csv", **keys))
    try:
        check_not_censored(dataset, source)
    except InputError:
        return True
    return False


@pytest.mark.parametrize(
    ("columns", "is_censored"),
    [
        ({"OS.time": TIMES, "OS": FLAGS}, True),
        ({"time": TIMES, "status": FLAGS + 1}, True),
        ({"days_to_death": TIMES, "vital_status": np.where(FLAGS, "Dead", "Alive")}, True),
        ({"x": TIMES.clip(max=600), "y": TIMES < 600}, True),
        ({"time": TIMES, "sex": FLAGS}, False),
        ({"time": TIMES, "smoking_status": FLAGS}, False),
        ({"host_age_days": TIMES, "status": FLAGS}, False),
        ({"calprotectin": TIMES, "status": FLAGS}, False),
        ({"stay_days": TIMES, "stay": TIMES > 400}, False),
    ],
)
def test_times_beside_events_are_no_regression(tmp_path, columns, is_censored):
    metadata = pd.DataFrame(columns, COUNTS.index)
    assert is_refused(COUNTS, metadata, next(iter(columns)), tmp_path) == is_censored


def test_a_user_can_insist_on_regression():
    metadata = pd.DataFrame({"time": TIMES, "event": FLAGS}, COUNTS.index)
    keys = {"metadata": metadata, "label": "time", "task": "regression", "baselines": []}
    with pytest.raises(InputError, match="`task: survival` and `event: event`"):
        run_study(COUNTS, **keys)
    result = run_study(COUNTS, event="none", association=False, **keys)
    assert "r2" in set(result.estimates["measure"])


def test_of_all_numbers_in_real_metadata_only_survival_times_are_refused(real_data, tmp_path):
    refused, tried = [], 0
    for archive in ("survival", "crc-cohorts", "views", "field-studies"):
        with tarfile.open(real_data / f"{archive}.tar.gz") as files:
            for file in (f for f in files if f.name.rpartition("/")[2].startswith("metadata.")):
                table = pd.read_csv(files.extractfile(file), sep=None, engine="python")
                table = table.sample(frac=1, random_state=0).drop(columns="sample", errors="ignore")
                for label in table.select_dtypes("number"):
                    if len(known := table.dropna(subset=label)[:40]) == 40:
                        tried += 1
                        metadata = known.set_axis(COUNTS.index)
                        refused += [label] * is_refused(COUNTS, metadata, label, tmp_path)
    assert sorted(refused) == ["OS.time"] * 4 + ["T1Dweek"]
    assert tried > 50


@pytest.mark.parametrize("has_loadings", [True, False])
def test_cells_on_their_own_principal_components_are_refused(tmp_path, has_loadings):
    anndata = pytest.importorskip("anndata")
    training, new = np.random.default_rng(0).normal(size=(2, 120, 9)) * np.arange(1, 10)

    def written(name, cells, fitted_on):
        obs = {"donor": [f"d{n // 20}" for n in range(120)], "label": ["a"] * 60 + ["b"] * 60}
        data = anndata.AnnData(cells, pd.DataFrame(obs).rename(index=str))
        data.obs = data.obs.astype(object).set_axis(data.obs_names.astype(object))
        data.var.index = data.var_names.astype(object)
        loadings = np.linalg.svd(fitted_on - fitted_on.mean(axis=0))[2][:3].T
        data.obsm["X_pca"] = ((cells - fitted_on.mean(axis=0)) @ loadings).astype(np.float32)
        if has_loadings:
            data.varm["PCs"] = loadings
        data.write_h5ad(tmp_path / name, convert_strings_to_categoricals=False)
        return tmp_path / name

    keys = {"id": "donor", "label": "label", "obsm": "X_pca"}
    path, own = written("train.h5ad", training, training), written("own.h5ad", new, new)
    dataset = read_dataset(Source("points", path, **keys))
    for same in (path, written("projected.h5ad", new, training)):
        assert len(next(read_new(dataset.plan, dataset.bins, same)).ids) == 6
    with pytest.raises(InputError, match="its own X_pca"):
        next(read_new(dataset.plan, dataset.bins, own))
    with pytest.raises(InputError, match="its own X_pca"):
        read_dataset(Source("points", path, test_path=own, **keys))
