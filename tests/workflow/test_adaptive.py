"""A data set whose protocol depends on its features is planned at a checkpoint."""

import json
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run(new_project):
    project = new_project().make_adaptive()
    project.forecast = project.run("-n").stdout
    project.done = project.run()
    return project


def test_a_cold_dry_run_estimates(run):
    assert "1 features, 2 splits, 1 gram, 2 cv" in run.forecast
    assert "For 'toy' this is an estimate" in run.forecast


def test_the_plan_follows_the_features_and_is_registered(run):
    assert (run.done.computed["splits"], run.done.computed["cv"]) == (3, 3)
    assert {row["repeat"] for row in run.rows("splits.csv")} == {"0", "1", "2"}
    assert "[13/13] " in run.done.stderr  # from 6 before the checkpoint
    (record,) = run.cache.glob("projects/*.json")
    assert set(json.loads(record.read_text())["files"]) == run.cache_files().keys()
    assert "Nothing to be done" in run.run().screen


def test_lost_features_cost_only_themselves(run):
    shutil.rmtree(run.cache / "features")
    assert "Removed 0" in run.call("cache", run.config, "--prune").stdout
    done = run.run()
    assert done.computed == {"features": 1}
    assert not (run.results / "previous").exists()
    assert (run.results / "report.html").exists()


def test_until_reaches_past_the_checkpoint(project):
    assert project.make_adaptive().run("--until", "splits").computed == {"features": 1, "splits": 3}


def test_another_workflow_imports_an_adaptive_one(project):
    project.make_adaptive()
    (project.folder / "Snakefile").write_text(f"""
from hilbertian.installation import ROOT

module hilbertian:
    snakefile: str(ROOT / "Snakefile")
    config: {project.values}

use rule * from hilbertian as hilbertian_*
""")
    command = [project.python, "-m", "snakemake", "--cores", "2", "results/summary.csv"]
    subprocess.run(command, cwd=project.folder, env=project.env, check=True)

    assert {row["repeat"] for row in project.rows("splits.csv")} == {"0", "1", "2"}
    (record,) = project.cache.glob("projects/*.json")
    assert set(json.loads(record.read_text())["files"]) >= project.cache_files().keys()


# One data set's splits are written, but their job has not ended, just as the other is planned.
BEFORE = """
while [ $rule = features ] && grep -q toy.npz "$5" && [ ! -e written ]; do sleep 0.05; done
"""
AFTER = """
if [ $rule = splits ] && grep -q fixed.npz "$5"; then
    touch written
    while [ ! -e planned ]; do sleep 0.05; done
fi
"""
PLANNING = """
extend = Run.extend
Run.extend = lambda *given: (extend(*given), open("planned", "w").close())
"""


def test_a_job_that_ends_while_a_data_set_is_planned_does_not_end_the_run(project):
    project.make_adaptive().write_toy("fixed.npz", seed=1)
    fixed = {"fixed": {"format": "npz", "path": "fixed.npz"}}
    project.configure(datasets=project.values["datasets"] | fixed).wrap_jobs(BEFORE, AFTER)
    project.prelude += PLANNING
    project.run()
    assert {row["dataset"] for row in project.rows("summary.csv")} == {"toy", "fixed"}
