"""After each change, exactly the jobs that it affects run, and the results are a fresh run's."""

import os
import shutil
import sys

import pytest

from hilbertian.installation import PACKAGE, ROOT

pytestmark = pytest.mark.slow

WINNER = {"model": 1, "insight": 1, "statistics": 1}
TESTED = WINNER | {"signal": 1}  # where the distances or the first split change


def grid(radius):
    similarities = {"near": {"kind": "grid", "shape": [3, 3], "radius": radius}}
    return {"toy": {"format": "npz", "path": "toy.npz", "similarities": similarities}}


@pytest.fixture
def project(undisturbed, new_project):
    """The finished project, moved to another folder."""
    assert undisturbed.computed == {"features": 1, "splits": 1, "gram": 1, "cv": 1, **TESTED}
    moved = new_project("moved")
    shutil.copytree(undisturbed.folder, moved.folder, dirs_exist_ok=True)
    return moved


def computed(project):
    """Without the report, which is in no cache and takes a third of a small run."""
    return project.run("--omit-from", "report").computed


def fresh_tables(project):
    assert computed(project.configure(results="fresh"))["features"]
    return project.tables()


def test_no_change_runs_nothing(undisturbed):
    before = (undisturbed.results / "summary.csv").stat().st_mtime_ns
    done = undisturbed.run()
    assert not done.computed
    assert "Nothing to be done" in done.screen
    assert "Is there signal?" in done.stdout
    assert (undisturbed.results / "summary.csv").stat().st_mtime_ns == before


def test_a_move_a_reinstall_and_lost_metadata_compute_nothing(undisturbed, project, tmp_path):
    # A second installation, laid out as in a wheel, whose files are all newer than the cache.
    package = shutil.copytree(PACKAGE, tmp_path / "hilbertian", copy_function=shutil.copy)
    for name in ("workflow", "envs"):
        shutil.copytree(ROOT / name, package / "bundle" / name, copy_function=shutil.copy)
    shutil.copy(ROOT / "Snakefile", package / "bundle")
    project.env["PYTHONPATH"], project.python = str(tmp_path), sys.executable
    assert not project.run().computed
    shutil.rmtree(project.folder / ".snakemake")
    assert not project.run().computed
    assert project.tables() == undisturbed.tables()


def test_additions_compute_only_their_own_jobs_and_removals_nothing(undisturbed, project):
    original = dict(project.values)

    project.configure(metrics=["chi2", "js"])
    assert computed(project) == {"gram": 1, "cv": 1, **TESTED}
    project.configure(metrics=["js"])
    assert computed(project) == TESTED  # a metric removed
    project.configure(datasets=grid(2))
    assert computed(project) == {"similarity": 1, "gram": 1, "cv": 1, **TESTED}
    project.configure(datasets=grid(3))
    assert computed(project) == {"similarity": 1, "gram": 1, "cv": 1, **TESTED}
    project.configure(split={"folds": 3, "repeats": 2})
    assert computed(project) == {"splits": 1, "cv": 2, **WINNER}

    project.write_toy("other.npz", seed=1)
    other = {"format": "npz", "path": "other.npz", "split": {"repeats": 1}}
    done = project.configure(datasets=grid(3) | {"other": other}).run()
    assert done.computed == {"features": 1, "splits": 1, "gram": 1, "cv": 1, **TESTED}
    assert project.tables() == fresh_tables(project)

    # Back to the start, with nothing for Snakemake to go by.
    shutil.rmtree(project.folder / ".snakemake")
    assert not project.configure(**original, results="results").run().computed
    assert project.tables() == undisturbed.tables()
    models = {path.name for path in (project.results / "models").iterdir()}
    assert models == {"toy.h5", "toy.training-samples.h5"}


def test_the_grid_folds_and_seed_redo_cv_but_no_distances(project):
    project.configure(grid={"C": [0.1, 10]})
    assert computed(project) == {"cv": 1, **WINNER}
    project.configure(split={"folds": 4, "seed": 5})
    assert computed(project) == {"splits": 1, "cv": 1, **TESTED}
    assert project.tables() == fresh_tables(project)


def test_a_deep_edit_with_an_old_time_redoes_that_data_set_alone(project):
    for number in range(24):
        kind = ("cats", "dogs")[number % 2]
        file = project.folder / "texts" / kind / "deep" / f"{number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{kind} sleep " + "often " * number)
    texts = {"format": "texts", "path": "texts"}
    assert computed(project.configure(datasets=project.values["datasets"] | {"texts": texts}))

    before = file.stat()
    file.write_text(file.read_text().replace("dogs", "cats"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert computed(project) == {"features": 1, "splits": 1, "gram": 1, "cv": 1, **TESTED}
    assert project.tables() == fresh_tables(project)


def test_a_new_algorithm_version_redoes_its_stage_and_those_after(undisturbed, project):
    project.prelude = "from hilbertian.cache import keys; keys.ALGORITHM_VERSIONS['gram'] += 1"
    assert computed(project) == {"gram": 1, "cv": 1, **WINNER}
    assert project.tables() == undisturbed.tables()
