"""Our `sbatch` and `sacct`, before stand-ins for a site's. test_cluster.py has a real SLURM."""

import os
import subprocess

import pytest

from hilbertian.installation import ROOT

QUERY = ("sacct", "-X", "--format=JobIdRaw,State", "--name", "run")


@pytest.fixture
def call(tmp_path):
    def call(name, *words, **site):
        for command, body in site.items():
            (tmp_path / command).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / command).chmod(0o755)
        env = {
            "HILBERTIAN_SITE_PATH": f"{tmp_path}:{os.environ['PATH']}",
            "HILBERTIAN_SUBMITTED": str(tmp_path / "submitted"),
        }
        command = [ROOT / "workflow/profiles/slurm/bin" / name, *words]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        return done.returncode, done.stdout

    assert call("sbatch", sbatch="echo '7;main'") == (0, "7;main\n")
    assert call("sbatch", sbatch="echo 8") == (0, "8\n")
    assert call("sbatch", sbatch="echo 9; exit 3") == (3, "9\n")
    return call


def test_an_accounting_database_is_asked_where_there_is_one(call):
    assert call(*QUERY, sacct="echo '7|FAILED'", squeue="exit 1") == (0, "7|FAILED\n")


def test_without_one_a_job_that_squeue_has_forgotten_has_ended(call):
    _, states = call(*QUERY, sacct="exit 1", squeue='test "$5" = run && echo "8|RUNNING"')
    assert dict(line.split("|") for line in states.split()) == {"7": "UNKNOWN", "8": "RUNNING"}


def test_no_job_is_given_up_while_the_controller_does_not_answer(call):
    assert call(*QUERY, sacct="exit 1", squeue="exit 1") == (1, "")


def test_a_cancelled_job_has_the_state_that_the_plugin_knows(call):
    assert call(*QUERY, sacct="echo '7|CANCELLED by 1000'") == (0, "7|CANCELLED\n")
