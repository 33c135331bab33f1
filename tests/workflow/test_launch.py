"""An environment and a checkout whose paths need quoting in a shell."""

import shutil
import sys
from pathlib import Path

import pytest

from hilbertian.installation import ROOT

pytestmark = pytest.mark.slow


def test_jobs_run_from_a_checkout_and_an_environment_under_any_name(project, tmp_path):
    checkout = tmp_path / "Jo's (new) projects"
    for name in ("src", "scripts", "workflow", "envs"):
        shutil.copytree(ROOT / name, checkout / name)
    shutil.copy(ROOT / "Snakefile", checkout)
    (checkout / ".venv").symlink_to(sys.prefix)
    project.python = str(checkout / ".venv" / Path(sys.executable).relative_to(sys.prefix))
    project.env["PYTHONPATH"] = str(checkout / "src")

    assert project.run("--until", "splits").computed == {"features": 1, "splits": 1}
