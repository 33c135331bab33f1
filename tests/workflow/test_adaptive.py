"""A data set whose protocol depends on its features is planned at a checkpoint."""

import json
import shutil
import sys

import pytest

# Every data set gets one repeat for each of its classes beyond the first.
PATCH = """
from dataclasses import replace
from hilbertian.config import settings
settings.DatasetConfig.adaptive = True
given = settings.DatasetConfig.protocol_for
settings.DatasetConfig.protocol_for = lambda self, facts: replace(
    given(self, facts), repeats=facts.get("classes", 2) - 1
)
"""


def adaptive(project):
    program = f"{PATCH}\nimport hilbertian.__main__"
    project.command = lambda *words: [sys.executable, "-c", program, *map(str, words)]
    toy = project.values["datasets"]["toy"]
    return project.configure(datasets={"late": toy})


@pytest.fixture(scope="module")
def run(new_project):
    project = adaptive(new_project())
    project.forecast = project.run("-n").stdout
    project.done = project.run()
    return project


def test_a_cold_dry_run_estimates(run):
    assert "1 features, 1 splits, 1 gram, 1 cv" in run.forecast
    assert "For 'late' this is an estimate" in run.forecast


def test_the_plan_follows_the_features_and_is_registered(run):
    assert (run.done.computed["splits"], run.done.computed["cv"]) == (2, 2)
    assert {row["repeat"] for row in run.rows("splits.csv")} == {"0", "1"}
    assert "[4/6] " not in run.done.stderr  # the count of jobs has grown at the checkpoint
    assert "[11/11] " in run.done.stderr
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
    assert adaptive(project).run("--until", "splits").computed == {"features": 1, "splits": 2}
