"""A queue that, like plain `qsub`, gives a job neither our variables nor our working directory."""

import os

import pytest

pytestmark = pytest.mark.slow

SUBMIT = """#!/bin/sh
echo "$1 $2 $3" >>"$(dirname "$0")/requests"
cd / && env -i sh "$4" >&2
echo 1
"""


def test_jobs_run_in_a_clean_environment(undisturbed, new_project, tmp_path):
    project = new_project("Jo's data: 100%")
    (tmp_path / "submit").write_text(SUBMIT)
    (tmp_path / "submit").chmod(0o755)
    submit = f"{tmp_path}/submit {{threads}} {{resources.mem_mb}} {{resources.runtime}}"
    options = ["--profile", "cluster", "--cluster-generic-submit-cmd", submit, "--retries", 0]
    options += ["--seconds-between-status-checks", 1]
    if "PYTHONPATH" in os.environ:  # the code under test may not be the installed one
        options += ["--envvars", "PYTHONPATH"]

    project.call("run", project.config, *options, timeout=300)

    assert project.tables() == undisturbed.tables()
    # The features, one group for so small a data set, and the statistics
    requests = (tmp_path / "requests").read_text().split()
    assert len(requests) == 3 * 3
    assert all(int(request) > 0 for request in requests)
