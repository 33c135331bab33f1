import csv
import io
import tarfile
from collections import Counter, defaultdict

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run(real_data, new_project):
    project, tables = new_project(), real_data / "microbiome"
    with tarfile.open(real_data / "bbc.tar.gz") as archive:
        archive.extractall(project.folder / "news", filter="data")
    # Two articles of each class are kept from the training.
    (project.folder / "new").mkdir()
    for article in project.folder.glob("news/**/00[12].txt"):
        article.replace(project.folder / "new" / f"{article.parent.name}-{article.name}")

    def microbiome(name, ending, format, **keys):
        files = {"path": tables / f"{name}{ending}", "metadata": tables / f"{name}-labels.txt"}
        return {"format": format, "label": "Var", **{k: str(v) for k, v in files.items()}, **keys}

    project.configure(
        datasets={
            "ravel": microbiome("ravel", "-otutable.txt", "table"),
            "kostic": microbiome("kostic", "-otutable.txt", "table", group="ControlVar"),
            "sokol": microbiome("sokol", ".biom", "biom"),
            "bbc": {"format": "texts", "path": "news"},
        }
    ).run()
    return project


def test_the_files_run_as_they_are(run):
    sizes = Counter(row["dataset"] for row in run.rows("splits.csv"))
    assert sizes == {"ravel": 342, "kostic": 172, "sokol": 81, "bbc": 2215}
    (news,) = [row for row in run.rows("summary.csv") if row["dataset"] == "bbc"]
    assert float(news["test_error"]) < 0.05


def test_no_patient_is_in_two_parts(run, real_data):
    with (real_data / "microbiome/kostic-labels.txt").open() as file:
        patient = {
            row["#SampleID"]: row["ControlVar"] for row in csv.DictReader(file, delimiter="\t")
        }
    parts = defaultdict(set)
    for row in run.rows("splits.csv"):
        if row["dataset"] == "kostic":
            parts[patient[row["sample"]]].add(row["fold"])
    assert Counter(map(len, parts.values())) == {1: 86}


def test_unseen_articles_are_labelled_from_their_raw_files(run):
    done = run.call("predict", run.results / "models/bbc.h5", run.folder / "new")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert len(rows) == 10
    assert sum(row["sample"].startswith(row["predicted"]) for row in rows) >= 9
    assert "known_mass" not in done.stderr


def test_another_studys_samples_get_a_warning(run, real_data):
    other = real_data / "microbiome/ravel-otutable.txt"
    assert "known_mass" in run.call("predict", run.results / "models/kostic.h5", other).stderr
