"""The key `cell_type`: shares and mean expression by type, against pandas' groupby."""

import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.sparse import csc_matrix, csr_matrix

from hilbertian import load_model, run_study
from hilbertian.cli.evaluate import evaluate
from hilbertian.cli.init import init_from_data
from hilbertian.errors import InputError
from hilbertian.evaluation.splits import first_copies
from hilbertian.model.membership import Membership
from hilbertian.readers.formats import format_keys, read_dataset, read_new
from hilbertian.readers.inspection import inspect_data
from hilbertian.readers.points import cell_types, type_views
from hilbertian.readers.samples import concatenated
from hilbertian.readers.source import Source

KEYS = {"id": "donor", "label": "status", "cell_type": "cell type"}
QUICK = {"baselines": [], "progress": False, "n_jobs": 1, "association": False}


def cells(seed=0, donors=24, size=60):
    """Ill donors have more B cells, and more CD69 in their T cells."""
    rng = np.random.default_rng(seed)
    donor = np.repeat(range(donors), size)
    is_ill = donor % 2 == 1
    is_b = rng.random(len(donor)) < np.where(is_ill, 0.5, 0.15)
    kind = np.where(is_b, "B", rng.choice(["T", "NK"], len(donor)))
    return pd.DataFrame(
        {
            "number": range(len(donor)),
            "donor": [f"{seed}d{each:02}" for each in donor],
            "status": np.where(is_ill, "ill", "well"),
            "age": rng.integers(20, 80, donors)[donor],
            "X_centroid": rng.random(len(donor)) * 900,
            "Y_centroid": rng.random(len(donor)) * 900,
            "cell type": kind,
            "phase": rng.choice(["G1", "S"], len(donor)),
            "CD69": rng.normal(size=len(donor)) + 2 * (is_ill & (kind == "T")),
            "CD3": rng.normal(size=len(donor)),
        }
    )


def frame(samples):
    return pd.DataFrame(samples.values.toarray(), samples.ids, samples.bins)


def assert_means(samples, expected):
    """`expected` has a row for each donor and type."""
    wide = expected.unstack()
    wide.columns = [f"{channel} in {name}" for channel, name in wide.columns]
    found = frame(samples.others["expression"])
    np.testing.assert_allclose(found, wide.reindex(index=found.index, columns=found.columns))


def test_shares_and_means_are_those_of_groupby(tmp_path):
    table = cells().sample(frac=1, random_state=0).assign(number=range(24 * 60))
    table = table[(table.donor != "0d03") | (table["cell type"] != "NK")]
    table.loc[table.index[::7], "CD3"] = np.nan
    table.loc[table.index[::11], "cell type"] = None
    table.to_csv(tmp_path / "cells.csv", index=False)
    found = inspect_data(tmp_path / "cells.csv", label="status")
    assert {key: getattr(found.source, key) for key in KEYS} == KEYS

    samples, table = found.dataset, table.fillna({"cell type": "(no type)"})
    counts = pd.crosstab(table.donor, table["cell type"])
    np.testing.assert_array_equal(frame(samples).sort_index(), counts)
    assert_means(samples, table.groupby(["donor", "cell type"])[["CD69", "CD3"]].mean())
    assert len(samples.others["expression"].bins) == 8
    assert samples.others["cells"].bins == ["CD69", "CD3"]
    assert "age" in samples.obs
    for unused in ("number", "X_centroid", "Y_centroid", "phase"):
        assert any(repr(unused) in note for note in samples.notes if note.startswith("Left out"))


@pytest.mark.parametrize("layout", [csr_matrix, csc_matrix, np.asarray])
def test_raw_counts_of_30000_genes_are_read_in_blocks(tmp_path, monkeypatch, layout):
    anndata = pytest.importorskip("anndata")
    monkeypatch.setattr(cell_types, "_BLOCK", 100_000)
    obs = cells(donors=6, size=20)[["donor", "status", "cell type"]].rename(index=str)
    X = np.random.default_rng(0).poisson(0.1, (len(obs), 30_000)).astype(np.float32)
    genes = pd.Index(map(str, range(30_000)), dtype=object)
    obs = obs.astype(object).set_axis(obs.index.astype(object))
    data = anndata.AnnData(layout(X), obs, pd.DataFrame(index=genes))
    data.write_h5ad(path := tmp_path / "cells.h5ad", convert_strings_to_categoricals=False)
    keys = {"format": "points", "id": "donor", "cell_type": "cell type"}
    assert format_keys(path, {"label": "status"}) == keys == format_keys(data, {"label": "status"})

    samples = read_dataset(Source("points", path, **KEYS))
    sums = pd.DataFrame(X, obs.index, dtype=float).groupby([obs.donor, obs["cell type"]]).sum()
    assert_means(samples, np.log1p(1e4 * sums.div(sums.sum(axis=1), axis=0)))
    assert list(samples.others) == ["expression"]
    assert len(samples.others["expression"].bins) == type_views.MOST_MEANS

    data.X = layout(np.log1p(X))
    data.write_h5ad(path, convert_strings_to_categoricals=False)
    with pytest.raises(InputError, match="training data had raw counts"):
        list(read_new(samples.plan, samples.bins, path))


def test_a_file_for_each_sample(tmp_path):
    table = cells()
    for (status, donor), own in table.groupby(["status", "donor"]):
        (tmp_path / status).mkdir(exist_ok=True)
        own[["cell type", "CD69", "CD3"]].to_csv(tmp_path / status / f"{donor}.csv", index=False)
    samples = inspect_data(tmp_path).dataset
    files = table.status + "/" + table.donor + ".csv"
    assert_means(samples, table.groupby([files, "cell type"])[["CD69", "CD3"]].mean())
    assert samples.others["cells"].ids == samples.ids


def test_a_test_part_gets_the_training_parts_columns(tmp_path):
    train, test = cells(), cells(1, 6).replace({"NK": "DC"})
    train.to_csv(tmp_path / "a.csv", index=False)
    test.to_csv(tmp_path / "b.csv", index=False)
    samples = read_dataset(
        Source("points", tmp_path / "a.csv", test_path=tmp_path / "b.csv", **KEYS)
    )
    assert samples.bins == ["B", "NK", "T", "DC"]
    both = pd.concat([train, test])
    assert_means(samples, both.groupby(["donor", "cell type"])[["CD69", "CD3"]].mean())


def uneven_cells():
    """The classes differ in nothing but their numbers of cells."""
    rng = np.random.default_rng(0)
    sizes = np.where(np.arange(40) % 2, 30, 300) + rng.integers(0, 10, 40)
    donor = np.repeat(range(40), sizes)
    table = pd.DataFrame(rng.normal(size=(len(donor), 6))).add_prefix("CD")
    table["cell type"] = rng.choice([*"ABCDEF"], len(donor))
    return table.assign(donor=[f"d{n}" for n in rng.permutation(40)[donor]], status=donor % 2)


@pytest.mark.parametrize(("depth", "answer"), [("auto", "not clearly"), ("keep", "yes")])
def test_means_by_type_do_not_give_away_the_number_of_cells(depth, answer):
    keys = {"split": {"outer_folds": 2, "folds": 2}, "importance": False, **QUICK}
    result = run_study(uneven_cells(), label="status", depth=depth, **keys)
    assert result.signal.answer == answer


def test_new_samples_means_are_cut_as_in_training(tmp_path):
    uneven_cells().to_csv(path := tmp_path / "cells.csv", index=False)
    samples = read_dataset(Source("points", path, **KEYS))
    assert 30 <= samples.plan.mean_depth < 40
    assert samples.counts.sum() == len(uneven_cells())
    (new,) = read_new(samples.plan, samples.bins, path)
    pd.testing.assert_frame_equal(*(frame(s.others["expression"]) for s in (new, samples)))


@pytest.mark.parametrize("name", ["Person", "orig.ident", "mouse_no", "patientImage"])
def test_the_column_of_samples_has_many_names(name):
    assert format_keys(cells().rename(columns={"donor": name}), {"label": "status"})["id"] == name


def test_a_list_of_tables_is_read_as_the_one_table():
    table = cells()
    sets = {name: own[["cell type", "CD69", "CD3"]] for name, own in table.groupby("donor")}
    source = Source("points", Path("X"), metadata=Path("M"), label="status", cell_type="cell type")
    objects = {"path": sets, "metadata": table.groupby("donor")[["status"]].first()}
    samples = read_dataset(source, objects=objects)
    assert_means(samples, table.groupby(["donor", "cell type"])[["CD69", "CD3"]].mean())


def test_a_type_in_another_case_and_a_row_of_totals_change_nothing(tmp_path):
    table = cells()
    table.to_csv(tmp_path / "clean.csv", index=False)
    table.loc[table.index[:200:3], "cell type"] = table["cell type"].str.lower()
    table.loc[len(table), ["donor", "CD3"]] = "Total", 7.5
    table.to_csv(tmp_path / "typed.csv", index=False)
    clean, typed = (
        read_dataset(Source("points", tmp_path / name, **KEYS))
        for name in ("clean.csv", "typed.csv")
    )
    for view in ("main", "expression"):
        pd.testing.assert_frame_equal(frame(typed.by_view()[view]), frame(clean.by_view()[view]))


def test_deeper_sequencing_of_one_class_is_no_signal():
    anndata = pytest.importorskip("anndata")
    rng, obs = np.random.default_rng(0), cells(size=20)[["donor", "status"]].rename(index=str)
    obs["cell type"] = rng.choice([*"AB"], len(obs))
    depths = np.where(obs.status == "ill", 2.0, 1.0) * rng.uniform(0.9, 1.1, 24).repeat(20)
    counts = rng.poisson(np.outer(depths, rng.gamma(0.5, 1, 300))).astype(np.float32)
    X = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))
    keys = {"split": {"outer_folds": 2, "folds": 2}, "importance": False, **QUICK}
    result = run_study(anndata.AnnData(X, obs), label="status", **keys)
    assert result.signal.answer == "confounded"
    assert "genes per cell" in result.verdict
    source = Source("points", Path("X"), **KEYS)
    with_layer = anndata.AnnData(X, obs, layers={"counts": counts})
    assert read_dataset(source, objects={"path": with_layer}).plan.raw_counts


def test_a_faulty_file_among_the_samples_is_skipped(tmp_path, reasons):
    for (status, donor), own in cells().groupby(["status", "donor"]):
        (tmp_path / status).mkdir(exist_ok=True)
        own[["cell type", "CD69", "CD3"]].to_csv(tmp_path / status / f"{donor}.csv", index=False)
    (tmp_path / "ill/bare.csv").write_text("cell type,CD69,CD3\n")
    (tmp_path / "ill/other.csv").write_text("cell type,CD19\nB,1.5\nT,2.5\n")
    samples = read_dataset(Source("points", tmp_path, cell_type="cell type"))
    new = concatenated(read_new(samples.plan, samples.bins, tmp_path))
    for each in (samples, new):
        assert (len(each.ids), sorted(reasons(each))) == (24, ["ill/bare.csv", "ill/other.csv"])


def test_samples_with_equal_numbers_of_each_type_are_no_copies(tmp_path):
    for seed, name in enumerate(("a.csv", "b.csv")):
        cells(seed, size=6).to_csv(tmp_path / name, index=False)
    train, new = (read_dataset(Source("points", tmp_path / n, **KEYS)) for n in ("a.csv", "b.csv"))
    assert len(set(first_copies(train.values))) < len(set(first_copies(train.identifying_values)))
    membership = Membership.of(train)
    assert membership.recognises(train, train.bins).all()
    assert not membership.recognises(new, train.bins).any()


def test_a_types_share_does_not_move_the_genes_per_cell():
    anndata = pytest.importorskip("anndata")
    obs = cells(size=200)[["donor", "status", "cell type"]].rename(index=str)
    X = 1.0 * (
        np.arange(300) < obs["cell type"].map({"B": 250, "T": 100, "NK": 50}).to_numpy()[:, None]
    )
    objects = {"path": anndata.AnnData(X, obs)}
    samples = read_dataset(Source("points", Path("X"), **KEYS), objects=objects)
    assert set(samples.obs["genes per cell"]) == {"100"}


def test_other_tables_are_not_taken_for_cells():
    table = cells()
    long = table.groupby(["donor", "status", "cell type"]).size().rename("count").reset_index()
    visits = table.groupby("donor").head(5)
    one_type_each = table.assign(**{"cell type": table.status})
    sorted_cells = table.assign(sample_id=table.number)
    specimens = table.rename(columns={"cell type": "specimen type"})
    atoms = cells(size=120).rename(columns={"cell type": "atom type"})
    cloud = cells(size=120).rename(columns={"cell type": "classification", "CD3": "z"})
    for other in (atoms, cloud, long, visits, one_type_each, sorted_cells, specimens):
        assert "cell_type" not in format_keys(other, {"label": "status"})


def test_none_reads_plain_points_and_says_what_is_left_out(tmp_path):
    cells().to_csv(path := tmp_path / "cells.csv", index=False)
    keys = format_keys(path, {"label": "status", "cell_type": "none"})
    assert keys == {"format": "points", "id": "donor"}
    samples = read_dataset(Source(path=path, label="status", **keys))
    assert any("'cell type'" in note for note in samples.notes)


def test_a_label_that_differs_within_a_sample_is_refused(tmp_path):
    cells().to_csv(path := tmp_path / "cells.csv", index=False)
    with pytest.raises(InputError, match="differ in 'phase'"):
        read_dataset(Source("points", path, **KEYS | {"label": "phase"}))


def test_a_study_names_the_types_and_its_model_reads_new_cells(tmp_path, capsys):
    split = {"outer_folds": 2, "folds": 2}
    result = run_study(
        cells(size=40),
        label="status",
        split=split,
        cache=tmp_path / "cache",
        **QUICK | {"baselines": ["random_forest"]},
    )
    assert "CD69 in T" in result.verdict
    assert {"B", "CD69 in T"} <= set(result.markers.query("q_value < 0.01").bin)
    result.save(tmp_path / "results")
    assert "X_centroid" in (tmp_path / "results/report.html").read_text()
    model = load_model(saved := tmp_path / "results/models/study.h5")

    new = cells(1, 12)
    new = new[(new.donor != "1d00") | (new["cell type"] != "NK")]
    new.loc[(new.donor == "1d01") & (new["cell type"] == "NK"), "cell type"] = "DC"
    new.iloc[:, ::-1].to_csv(path := tmp_path / "new.csv", index=False)
    assert list(model.predict(path)) == list(model.predict(new)) == ["well", "ill"] * 6
    new[new.donor == "1d03"].drop(columns="donor").to_csv(tmp_path / "one.csv", index=False)
    assert list(model.predict(tmp_path / "one.csv")) == ["ill"]
    with pytest.raises(InputError, match="no column 'cell type'"):
        model.predict(new.drop(columns="cell type"))

    evaluate(saved, path, views=[], metadata=None, cores=1, label=None, out=tmp_path / "tested")
    assert "The model never saw the type 'DC'" in capsys.readouterr().err
    assert pd.read_csv(tmp_path / "tested/scores.csv")["sample"].nunique() == 12


@pytest.mark.parametrize(
    ("archive", "name", "options", "id", "cell_type"),
    [
        ("field-studies", "tnbc-cells.csv", {"label": "Class"}, "Person", "Phenotype"),
        (
            "survival",
            "lung-cells.csv",
            {"label": "survival_days", "task": "survival", "event": "survival_status"},
            "patient_id",
            "cell_type",
        ),
    ],
)
@pytest.mark.slow
def test_real_tables_run_from_init(real_data, tmp_path, archive, name, options, id, cell_type):
    with tarfile.open(real_data / f"{archive}.tar.gz") as tar:
        member = next(each for each in tar if each.name.endswith(name))
        (path := tmp_path / name).write_bytes(tar.extractfile(member).read())
    init_from_data(tmp_path / "study", [path], None, **options)
    (keys,) = yaml.safe_load((tmp_path / "study/config.yaml").read_text())["datasets"].values()
    assert (keys["id"], keys["cell_type"]) == (id, cell_type)

    del keys["path"]
    result = run_study(path, **keys, split={"outer_folds": 2, "folds": 2}, **QUICK)
    print(result.verdict)
    table = pd.read_csv(path)
    assert set(result.markers.bin) == set(table[cell_type])
    assert len(result.model.predict(path)) == table[id].nunique()
