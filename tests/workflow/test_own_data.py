"""From a user's files to a model, and from the model to predictions."""

import csv
import io
import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import yaml

from hilbertian import load_model

pytestmark = pytest.mark.slow

INPUTS = Path(__file__).parents[1] / "inputs"
ODD = """=it's "{é}" $x"""


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture(scope="module")
def run(new_project):
    """One run of several data sets: the cost of a run is mostly its start and its report."""
    project = new_project()
    for number in range(24):
        kind = (ODD, "-plain")[number % 2]
        file = project.folder / f"{ODD} texts" / kind / f"{ODD} {number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(("purr ", "bark ")[number % 2] * 9 + "sleep " * number, encoding="utf-8")
    (file.parent / "empty.txt").write_text("1 2 3")
    project.write_toy("test.npz", samples=12, seed=1)
    project.configure(
        datasets={
            "sites": {"format": "table", "path": str(INPUTS / "counts.csv"), "label": "site"},
            ODD: {"format": "texts", "path": f"{ODD} texts", "solver": "features"},
            "x<y>": {"format": "npz", "path": "toy.npz"},
            "fixed": {
                "format": "npz",
                "path": "toy.npz",
                "test_path": "test.npz",
                "metrics": ["kantorovich"],
                "similarities": {"line": {"kind": "grid", "shape": [9], "radius": 2}},
            },
        },
        scoring="balanced_error",
        class_weight="balanced",
    )
    project.screen = project.run().screen
    return project


@pytest.fixture
def model_path(run, tmp_path):
    """Far from the cache and the training data."""
    shutil.copy(run.results / "models/sites.training-samples.h5", tmp_path)
    return Path(shutil.copy(run.results / "models/sites.h5", tmp_path))


def test_odd_names_pass_through_as_text_and_nothing_vanishes(run):
    assert {row["dataset"] for row in run.rows("summary.csv")} == {
        "sites",
        f"'{ODD}",
        "x<y>",
        "fixed",
    }
    assert (run.results / "models/x<y>.h5").exists()
    (skipped,) = run.rows("skipped.csv")
    assert skipped["sample"].endswith("empty.txt")
    assert "(1 more skipped)" in run.screen
    folder = run.folder / f"{ODD} texts" / ODD
    rows = table(run.call("predict", run.results / "models" / f"{ODD}.h5", folder).stdout)
    assert [row["predicted"] for row in rows] == [f"'{ODD}"] * 12


def test_a_fixed_test_part_stays_out_of_the_model(run):
    model = load_model(run.results / "models/fixed.h5")
    assert model.settings["n_train"] == 60
    tested = [row["predicted"] for row in run.rows("predictions.csv") if row["dataset"] == "fixed"]
    assert model.predict(run.folder / "test.npz").tolist() == tested


def test_predict_matches_bins_by_name_and_shows_the_unknown_mass(run, model_path):
    rows = table(run.call("predict", model_path, INPUTS / "new-samples.csv").stdout)
    model, new = load_model(model_path), pd.read_csv(INPUTS / "new-samples.csv", index_col=0)
    chances = [f"p_{name}" for name in model.classes_]
    assert list(rows[0]) == ["sample", "predicted", "known_mass", *chances, "unlike", "unlike_in"]
    known = new[model.bins].sum(axis=1) / new.sum(axis=1)
    assert known.min() < 1
    assert [float(row["known_mass"]) for row in rows] == pytest.approx(known.tolist())
    assert [row["predicted"] for row in rows] == model.predict(new).tolist()
    found = np.array([[float(row[name]) for name in chances] for row in rows])
    np.testing.assert_allclose(found, model.predict_proba(new), atol=1e-6)
    np.testing.assert_allclose(found.sum(axis=1), 1)


def test_input_that_shares_little_gets_a_warning_and_a_wrong_width_an_error(model_path):
    model = load_model(model_path)
    with (
        pytest.warns(UserWarning, match="1 of 1 are marked `unlike`"),
        pytest.warns(UserWarning, match=r"known_mass below 0\.5 \(their median is 0\.1\)"),
    ):
        model.predict(pd.DataFrame({model.bins[0]: [1], "stranger": [9]}))
    with pytest.raises(ValueError, match="X has 2 columns, and the model has 6 bins"):
        model.predict([[1, 2]])


def test_a_newer_or_damaged_model_is_refused(run, model_path):
    with h5py.File(model_path, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(ValueError, match="Upgrade hilbertian"):
        load_model(model_path)
    model_path.write_bytes(model_path.read_bytes()[:2000])
    done = run.call("predict", model_path, INPUTS / "new-samples.csv", ok=False)
    assert "damaged" in done.stderr
    assert not done.stdout


def test_init_writes_a_config_for_the_data_and_overwrites_none(project):
    folder = project.folder / "new"
    done = project.call("init", folder, "--from", INPUTS / "counts.csv")
    assert "24 samples, 6 bins" in done.stdout
    values = yaml.safe_load((folder / "config.yaml").read_text(encoding="utf-8"))
    (entry,) = values["datasets"].values()
    assert (folder / entry["path"]).resolve() == (INPUTS / "counts.csv").resolve()
    assert entry["label"] == "site"
    assert values["protocol"] == "recommended"
    assert "exists already" in project.call("init", folder, ok=False).stderr


def test_init_lists_the_columns_that_could_be_the_label(project):
    lines = [f"s{n},{'ab'[n % 2]},{'xy'[n // 10]},{n + 1},3" for n in range(20)]
    (project.folder / "t.csv").write_text("\n".join(["id,diet,town,p,q", *lines]))
    done = project.call("init", project.folder / "new", "--from", project.folder / "t.csv")
    assert "'diet', 'town'" in done.stdout


def test_a_run_needs_no_home_to_write_in(project):
    del project.env["XDG_CACHE_HOME"]
    project.env["HOME"] = os.devnull
    assert project.run("--until", "features").computed == {"features": 1}
