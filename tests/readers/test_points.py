"""Sets of points in each kind of file, and files that are faulty."""

from io import BytesIO

import anndata
import flowio
import numpy as np
import pandas as pd
import pytest

from hilbertian.errors import InputError
from hilbertian.readers.formats import read_dataset, read_new
from hilbertian.readers.inspection import inspect_data
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.points.points import new_object
from hilbertian.readers.points.sets import as_sets
from hilbertian.readers.source import Source

SETS = np.random.default_rng(0).normal(size=(8, 30, 3)).round(3)
NAMES = ["CD3", "CD4", "CD8"]


def fcs(events, names=NAMES, **text):
    file = BytesIO()
    flowio.create_fcs(file, np.ravel(events).tolist(), names, metadata_dict=text)
    return file.getvalue()


def as_rows():
    donor = np.arange(8).repeat(30)
    about = {"donor": [f"d{n}" for n in donor], "label": donor % 2, "age": 40 + donor}
    return pd.DataFrame(SETS.reshape(-1, 3), columns=NAMES).assign(**about)


@pytest.mark.parametrize("name", ["comma.csv", "semicolon.csv", "cells.h5ad"])
def test_one_file_with_a_row_for_each_point(tmp_path, init, name):
    rows, path = as_rows(), tmp_path / name
    if name == "cells.h5ad":
        with pd.option_context("future.infer_string", False):  # which anndata cannot write
            rows = as_rows().rename(str)
            anndata.AnnData(rows[NAMES], rows.drop(columns=NAMES)).write_h5ad(path)
    else:
        rows.to_csv(path, index=False, **{"sep": ";", "decimal": ","} if "semi" in name else {})
    dataset, source, _ = init(path)
    assert (source.format, source.id, source.label) == ("points", "donor", "label")
    assert (dataset.bins, dataset.labels) == (NAMES, [*"01010101"])
    assert dataset.obs["age"] == [str(40 + n) for n in range(8)]
    np.testing.assert_allclose([*dataset.values], SETS, atol=1e-6)
    (new,) = read_new(dataset.plan, dataset.bins, path)
    np.testing.assert_array_equal(new.values.points, dataset.values.points)


def test_fcs_values_are_compensated_and_put_on_an_arcsinh_scale(write, tmp_path):
    true, spill = 1000 * SETS[0], np.array([[1, 0.2], [0.05, 1]])
    seen = np.column_stack([np.arange(30), true[:, 0], true[:, 1:] @ spill])
    write("a/1.fcs", fcs(seen, ["Time", *NAMES], SPILLOVER="2,CD4,CD8,1,0.2,0.05,1"))
    write("b/1.fcs", fcs(true[:, ::-1], NAMES[::-1]))
    dataset = read_dataset(Source("points", tmp_path))
    assert dataset.bins == NAMES
    np.testing.assert_allclose([*dataset.values], [np.arcsinh(true / 150)] * 2, atol=1e-4)


def test_faulty_files_are_listed_and_the_rest_go_on(write, tmp_path, reasons):
    for n in range(4):
        write(f"{'ab'[n % 2]}/{n}.fcs", fcs(SETS[n]))
    write("a/other.fcs", fcs(SETS[4], ["CD3", "CD4", "CD19"]))
    write("a/empty.fcs", "")
    write("a/cut.fcs", fcs(SETS[5])[:-100])
    dataset = read_dataset(Source("points", tmp_path))
    found = reasons(dataset)
    assert len(dataset.ids) == 4
    assert "lacks 'CD8'" in found["a/other.fcs"]
    assert "empty" in found["a/empty.fcs"]
    assert "cut off" in found["a/cut.fcs"]
    with pytest.raises(InputError, match="'CD44', which no file has"):
        read_dataset(Source("points", tmp_path, channels=("CD44",)))


def test_a_column_of_metadata_with_a_blank_is_no_channel(tmp_path):
    rows = as_rows()
    rows.assign(age=rows["age"].where(rows["donor"] != "d0")).to_csv(
        tmp_path / "a.csv", index=False
    )
    dataset = read_dataset(Source("points", tmp_path / "a.csv", id="donor", label="label"))
    assert (dataset.bins, dataset.obs["age"][:2]) == (NAMES, ["", "41"])


def test_a_time_that_is_one_for_each_sample_is_metadata(tmp_path):
    as_rows().rename(columns={"age": "time"}).to_csv(path := tmp_path / "a.csv", index=False)
    assert read_dataset(Source("points", path, id="donor", label="label")).obs["time"][1] == "41"


def test_a_row_of_totals_is_no_sample(write):
    path = write("a.csv", as_rows().to_csv(index=False) + "1,2,3,Total,4,5\n")
    assert len(read_dataset(Source("points", path, id="donor", label="label")).ids) == 8


def test_a_running_number_is_no_channel(tmp_path):
    as_rows().assign(object=np.arange(240)).to_csv(path := tmp_path / "a.csv", index=False)
    assert read_dataset(Source("points", path, id="donor", label="label")).bins == NAMES


def test_a_view_says_why_it_lacks_a_sample(write, tmp_path, reasons):
    write("counts.csv", "id,label,a,b\n" + "".join(f"s{n},{'xy'[n % 2]},{n},9\n" for n in range(4)))
    for n in range(4):
        write(f"cells/s{n}.fcs", fcs(SETS[n], NAMES if n else ["CD3", "CD4", "CD8a"]))
    views = (("cells", Source("points", tmp_path / "cells")),)
    dataset = read_dataset(Source("table", tmp_path / "counts.csv", label="label", views=views))
    assert list(reasons(dataset)) == ["s0"]
    assert "lacks the view 'cells': its channels differ" in reasons(dataset)["s0"]


def test_a_table_without_numbers_is_refused(write):
    path = write("a.csv", "donor,label,CD4\np1,a,(1.5)\np2,b,(2.5)\n")
    with pytest.raises(InputError, match="no column of plain numbers"):
        read_dataset(Source("points", path, id="donor", label="label"))


def test_a_label_that_varies_within_a_sample_is_refused(tmp_path):
    as_rows().assign(label=np.arange(240) % 2).to_csv(path := tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match="differ in 'label'"):
        read_dataset(Source("points", path, id="donor", label="label"))


def test_init_finds_the_labels_and_the_test_part_among_the_files(write, tmp_path, init):
    for n, points in enumerate(SETS):
        write(f"blood/{n}.fcs", fcs(points))
    rows = (f"{n}.fcs,{'ab'[n % 2]},{'test' if n > 5 else 'train'}\n" for n in range(8))
    write("blood/info.csv", "file,state,dataset\n" + "".join(rows))
    dataset, source, _ = init(tmp_path / "blood")
    assert (source.label, source.cohort, sum(dataset.is_test)) == ("state", None, 2)


def test_an_fcs_files_date_and_instrument_are_columns(write, tmp_path):
    for n in range(4):
        keywords = {"date": f"0{n + 1}-MAR-2021", "cyt": "XY"[n % 2]}
        write(f"{'ab'[n // 2]}/{n}.fcs", fcs(SETS[n], **keywords))
    obs = read_dataset(Source("points", tmp_path)).obs
    assert (obs["$CYT"], obs.variables["$DATE"].type) == (list("XYXY"), "date")


@pytest.mark.parametrize("ending", ["fcs", "npy", "csv"])
def test_too_many_channels_are_refused_in_every_format(tmp_path, ending):
    points = np.random.default_rng(0).normal(size=(3, 2001))
    names = [str(n) if ending == "npy" else f"CD{n}" for n in range(2001)]
    for label in "ab":
        (path := tmp_path / label / f"1.{ending}").parent.mkdir()
        if ending == "fcs":
            path.write_bytes(fcs(points, names))
        elif ending == "npy":
            np.save(path, points)
        else:
            pd.DataFrame(points, columns=names).to_csv(path, index=False)
    with pytest.raises(InputError, match="2,001 channels, and the limit is 2,000"):
        read_dataset(Source("points", tmp_path))
    assert read_dataset(Source("points", tmp_path, channels=tuple(names[:3]))).bins == names[:3]


def test_the_limit_of_channels_holds_for_training_in_memory_and_not_for_a_stored_model():
    assert as_sets([np.ones((2, 2000))], None).shape[1] == 2000
    assert as_sets([np.ones((2, 2001))], 2001).shape[1] == 2001
    with pytest.raises(InputError, match="2,001 channels"):
        as_sets([np.ones((2, 2001))], None)


def test_a_table_of_points_without_samples_is_not_called_damaged(write):
    path = write("cells.csv", pd.DataFrame(SETS[0], columns=NAMES).to_csv(index=False))
    with pytest.raises(InputError, match="Name the column that says whose point"):
        inspect_data(path, format="points")


def test_two_columns_of_one_name_are_both_channels(tmp_path):
    as_rows().rename(columns={"CD8": "CD4"}).to_csv(path := tmp_path / "a.csv", index=False)
    dataset = read_dataset(Source("points", path, id="donor", label="label"))
    assert dataset.bins == ["CD3", "CD4 (P2)", "CD4 (P3)"]
    np.testing.assert_allclose([*dataset.values], SETS, atol=1e-6)


def test_a_test_part_is_read_over_the_training_parts_channels(tmp_path):
    as_rows().to_csv(tmp_path / "a.csv", index=False)
    as_rows().assign(CD19=SETS.ravel()[:240]).iloc[:, ::-1].to_csv(tmp_path / "b.csv", index=False)
    keys = {"test_path": tmp_path / "b.csv", "id": "donor", "label": "label"}
    dataset = read_dataset(Source("points", tmp_path / "a.csv", **keys))
    np.testing.assert_allclose([*dataset.values], [*SETS, *SETS], atol=1e-6)


@pytest.mark.parametrize(("first", "is_kept"), [("FSC-A", False), ("intensity", True)])
def test_a_rising_column_is_a_clock_only_in_a_cytometers_export(tmp_path, first, is_kept):
    rows = as_rows().rename(columns={"CD3": first}).assign(T=np.arange(240) / 7)
    rows.to_csv(path := tmp_path / "a.csv", index=False)
    assert ("T" in read_dataset(Source("points", path, id="donor", label="label")).bins) == is_kept


def test_a_marker_that_most_files_have_no_trace_of_is_a_channel(write, tmp_path):
    for n, points in enumerate(SETS):
        write(f"{'ab'[n > 5]}/{n}.fcs", fcs(points * [1, 1, n > 5]))
    assert read_dataset(Source("points", tmp_path)).bins == NAMES


def test_numbers_of_images_coordinates_and_empty_columns_are_no_channels(tmp_path):
    rng = np.random.default_rng(0)
    extra = {
        "ImageNumber": np.arange(240) // 15,
        "nCount_RNA": rng.integers(500, 900, 240),
        "Centroid X µm": rng.random(240),
        "Centroid Y µm": rng.random(240),
        "rarely": np.where(np.arange(240) % 10, np.nan, rng.random(240)),
    }
    as_rows().assign(**extra).to_csv(path := tmp_path / "a.csv", index=False)
    dataset = read_dataset(Source("points", path, id="donor", label="label"))
    assert dataset.bins == NAMES
    np.testing.assert_allclose([*dataset.values], SETS, atol=1e-6)
    assert all(repr(name) in " ".join(dataset.notes) for name in extra)


@pytest.mark.parametrize("names", [["x", "y", "ink"], ["x", "y", "z", "intensity", "returns"]])
def test_a_point_clouds_coordinates_are_its_channels(write, tmp_path, names):
    for n in range(4):
        voxels = np.random.default_rng(n).integers(0, 20, (2000, len(names)))
        table = pd.DataFrame(voxels, columns=names).sort_values(names)
        write(f"{'ab'[n % 2]}/{n}.csv", table.to_csv(index=False))
    assert read_dataset(Source("points", tmp_path)).bins == names


def test_what_each_samples_own_file_says_of_it_is_metadata(write, tmp_path):
    for name, own in as_rows().groupby("donor"):
        own = own.assign(patient=f"p{int(name[1]) % 4}", batch=int(name > "d3"))
        write(f"{name}.csv", own.to_csv(index=False))
    dataset = read_dataset(Source("points", tmp_path, label="label", group="patient"))
    assert (dataset.bins, dataset.labels) == (NAMES, [*"01010101"])
    assert dataset.groups == ["p0", "p1", "p2", "p3"] * 2
    assert dataset.obs["batch"] == [*"00001111"]


def test_init_finds_the_column_that_the_metadata_has_too(write):
    rows = as_rows().drop(columns=["label", "age"]).rename(columns={"donor": "Image"})
    path = write("a.csv", rows.assign(uuid=[f"u{n}" for n in range(240)]).to_csv(index=False))
    metadata = write("m.csv", "Image,arm\n" + "".join(f"d{n},{'xy'[n % 2]}\n" for n in range(8)))
    assert inspect_data(path, metadata=metadata).source.id == "Image"


@pytest.mark.parametrize("cell_type", [None, "type"])
@pytest.mark.parametrize("X", [None, iter(SETS)], ids=["none", "iterator"])
def test_new_input_that_is_no_list_of_sets_is_refused_clearly(X, cell_type):
    with pytest.raises(InputError, match=r"must be a list|takes a path or DataFrames"):
        new_object(ReadPlan("points", cell_type=cell_type), NAMES, X)
