"""The command that messages give for a missing library."""

import shlex
import sys
import tomllib

from hilbertian.installation import EXTRAS, ROOT, install_command


def test_the_extras_are_those_of_the_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = project["optional-dependencies"]
    del declared["dev"]
    assert {extra: names.split() for extra, names in EXTRAS.items()} == declared


def test_the_command_is_quoted_for_a_shell(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my env/bin/python")
    command = install_command("parquet")
    assert shlex.split(command) == ["/my env/bin/python", "-m", "pip", "install", EXTRAS["parquet"]]
    assert command.endswith(f"'{EXTRAS['parquet']}'")  # A bare > would redirect the output.
