"""A unit of work, as the main process hands it to a script."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# How the last message in a job's log begins.
DONE = "Done."
FAILED = "Failed: "


@dataclass(frozen=True)
class Job:
    """Every field is a JSON value, so that a plan can travel to a cluster in one file."""

    stage: str
    key: str  # the hash of the stage, the parameters and the inputs' keys
    title: str  # for the screen
    output: str
    parameters: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, Any] = field(default_factory=dict)  # paths, lists of them, or None
    context: dict[str, Any] = field(default_factory=dict)  # what cannot change the output
    after: list[str] = field(default_factory=list)  # files to wait for, though it reads none

    @property
    def path(self) -> Path:
        return Path(self.output)

    def input(self, name: str) -> Path:
        return Path(self.inputs[name])

    def prerequisites(self) -> list[str]:
        return list(dict.fromkeys([*leaves(self.inputs), *self.after]))


def leaves(paths: Any) -> Iterator[str]:
    """The paths in nested dictionaries and lists, in order."""
    if isinstance(paths, str):
        yield paths
    elif paths is not None:
        for branch in paths.values() if isinstance(paths, dict) else paths:
            yield from leaves(branch)
