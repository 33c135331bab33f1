"""An environment, a checkout and a project whose paths need quoting in a shell."""

import shutil
import sys
from pathlib import Path

import pytest

from hilbertian.installation import ROOT

pytestmark = pytest.mark.slow


def test_a_run_works_under_paths_with_spaces(new_project, undisturbed, tmp_path):
    project, checkout = new_project("my study"), tmp_path / "Jo's (new) projects"
    for name in ("src", "workflow", "envs"):
        shutil.copytree(ROOT / name, checkout / name)
    shutil.copy(ROOT / "Snakefile", checkout)
    (checkout / ".venv").symlink_to(sys.prefix)
    project.python = str(checkout / ".venv" / Path(sys.executable).relative_to(sys.prefix))
    project.env["PYTHONPATH"] = str(checkout / "src")

    assert project.run().computed == undisturbed.computed
    assert project.tables() == undisturbed.tables()
