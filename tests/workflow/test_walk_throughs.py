"""The docs' walk-throughs, run as they are written, on the real data."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import yaml

from hilbertian import InputError, load_model

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def shell(script, folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": folder, "env": os.environ | {"PATH": path} | variables, "text": True}
    done = subprocess.run(["bash", "-euc", script], capture_output=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def follow(steps, folder):
    """What the commands print. A config's first line names its file."""
    printed = ""
    for kind, text in steps:
        if kind == "yaml":
            (folder / text.splitlines()[0].removeprefix("# ")).write_text(text, "utf-8")
        elif kind == "sh":
            printed += shell(text, folder)
    return printed


@pytest.fixture(scope="module")
def unpacked(real_data, tmp_path_factory):
    def unpack(name, inner):
        with tarfile.open(real_data / f"{name}.tar.gz") as files:
            own = [file for file in files if file.name.startswith(inner)]
            files.extractall(folder := tmp_path_factory.mktemp(name), own, filter="data")
        return folder / inner

    return unpack


def test_from_four_cohorts_to_a_panel_its_validation_and_one_explanation(unpacked):
    printed = follow(blocks("counts.md"), folder := unpacked("crc-cohorts", "crc"))
    assert "Is there signal? Yes." in printed
    assert "Sampling_rel_to_colonoscopy" in printed
    rates = pd.read_csv(folder / "validation/estimates.csv").query("method == 'selected'")
    assert rates.set_index("measure").loc[["sensitivity", "specificity"], "value"].sum() > 1.1
    models = folder / "gut/results/models"
    assert len(load_model(models / "species.panel.h5").bins) == 15
    for path in models.iterdir():
        with h5py.File(path) as file:
            file.visit((names := []).append)
            assert not any(471 in getattr(file[name], "shape", ()) for name in names), path
    terms = pd.read_csv(folder / "explanations.csv")
    scores = terms.groupby(["sample", "class"])["contribution"].sum().unstack()
    chances = pd.read_csv(folder / "predictions.csv", index_col=0).loc[scores.index]
    odds = np.log(chances["p_CRC"] / chances["p_CTR"])
    np.testing.assert_allclose(scores["CRC"] - scores["CTR"], odds, atol=1e-3)
    assert not terms.query("bin == '(rest)'")["contribution"].abs().gt(1e-9).any()

    whole = pd.read_csv(folder / "species.tsv", sep="\t", index_col=0).T
    panel = load_model(models / "species.panel.h5")
    with pytest.raises(InputError, match="other units"):
        panel.predict(whole.div(whole.sum(axis=1), axis=0)[panel.bins])


def test_views(unpacked):
    printed = follow(blocks("views.md"), folder := unpacked("views", "views/sinha"))
    assert all(name in printed for name in ("view:main", "view:metabolites"))
    assert "Do the views together beat each alone?" in printed
    assert pd.read_csv(folder / "predictions.csv")["predicted"].notna().tolist() == [True] * 3
    model, new = load_model(folder / "stool/results/models/genera.h5"), folder / "new-genera.tsv"
    with pytest.raises(InputError, match="needs the view 'metabolites'"):
        model.predict(new)
    other = pd.read_csv(folder / "metabolites.tsv", sep="\t", index_col=0)
    with pytest.raises(InputError, match=r"shares no id .* 'xCRC"):
        model.predict(new, views={"metabolites": other.add_prefix("x", axis=0)})
    (foreign,) = model.predict_batches(new, views={"metabolites": 1000 + other})
    assert foreign.unlike.all()
    renamed = other.set_axis([f"peak at {n} s" for n in range(other.shape[1])], axis=1)
    with pytest.raises(InputError, match="Its view 'metabolites' has bins such as"):
        model.predict(new, views={"metabolites": renamed})


def test_points(unpacked):
    follow(blocks("points.md"), folder := unpacked("points", "points/aml").parent)
    assert pd.read_csv(folder / "predictions.csv")["predicted"].tolist() == ["aml"]
    assert "populations that matter" in (folder / "blood/results/report.html").read_text("utf-8")


def test_survival(unpacked):
    printed = follow(blocks("survival.md"), folder := unpacked("survival", "survival"))
    assert "Adjusted hazard ratio" in printed
    assert "Kaplan–Meier" in (folder / "glioma/results/report.html").read_text("utf-8")
    assert pd.read_csv(folder / "predictions.csv")["event_free"].between(0, 1).all()


def test_sequences(unpacked):
    follow(blocks("sequences.md"), folder := unpacked("sequences", "sequences"))
    found = pd.read_csv(folder / "predictions.csv", index_col=0)["predicted"]
    truth = pd.read_csv(folder / "hiv-metadata.csv", index_col=0)["subtype"]
    assert len(found) == 30
    assert np.mean(found == truth[found.index]) > 0.9


def from_the_embedding_on(page):
    steps = blocks(page)
    return steps[[kind for kind, _ in steps].index("yaml") :]


@pytest.mark.pretrained
def test_documents_with_an_embedding(unpacked):
    corpus = unpacked("bbc", "bbc")
    (folder := corpus.parent / "work").mkdir()
    for name in ("news", "new-articles"):
        (folder / name).mkdir()
    with tarfile.open(folder / "bbc.tar.gz", "w:gz") as few:
        for path in corpus.glob("*/01?.txt"):
            few.add(path, path.relative_to(corpus.parent))
    shutil.copy(corpus / "sport/100.txt", folder / "new-articles")
    printed = follow(from_the_embedding_on("documents.md"), folder)
    assert "linear model of the embedding" in printed
    assert pd.read_csv(folder / "predictions.csv")["predicted"].tolist() == ["sport"]


@pytest.mark.pretrained
def test_photos_with_an_embedding(unpacked):
    photos = unpacked("trashnet", "trashnet")
    for name in ("cardboard", "glass"):
        for n, path in enumerate(sorted((photos / name).iterdir())[:16]):
            place = photos.parent / (f"photos/{name}" if n else "new-photos")
            place.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, place)
    (photos.parent / "colours").mkdir()
    follow(from_the_embedding_on("photos.md"), photos.parent)
    found = pd.read_csv(photos.parent / "predictions.csv").sort_values("sample")
    assert found["predicted"].tolist() == ["cardboard", "glass"]


def test_a_new_encoder_is_one_file_and_one_line(tmp_path):
    for name in ("src", "workflow", "envs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "Snakefile", tmp_path)
    example = dict(blocks("development.md")[-3:])
    (tmp_path / example["python"].splitlines()[0][2:]).write_text(example["python"], "utf-8")
    registry, start = tmp_path / "src/hilbertian/encoders/registry.py", "REPRESENTATIONS = {\n"
    registry.write_text(registry.read_text("utf-8").replace(start, start + example["text"], 1))
    config = yaml.safe_load(example["yaml"]) | {"representations": ["log"]}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    check = "hilbertian.load_model('results/models/digits.h5').settings['representation'] == 'log'"
    script = f'hilbertian run config.yaml; python -c "import hilbertian; assert {check}"'
    shell(script, tmp_path, PYTHONPATH=str(tmp_path / "src"))
    assert pd.read_csv(tmp_path / "results/summary.csv")["test_error"].min() < 0.1
