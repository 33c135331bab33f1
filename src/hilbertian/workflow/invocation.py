"""How Snakemake was started: with which config, and to do what."""

import os
import traceback
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.cli import args_to_api
from snakemake.utils import update_config

from hilbertian.config.file import read_config
from hilbertian.config.settings import Config, parse_config
from hilbertian.installation import PRESETS
from hilbertian.workflow.job import Job

CONFIG_VARIABLE = "HILBERTIAN_RUN_CONFIG"
"""How `hilbertian run` names the config. Snakemake's own reader would guess at its types."""

_DRAWINGS = ("dag", "rulegraph", "filegraph", "d3dag", "summary", "detailed_summary")
_LISTINGS = (
    "rules",
    "target_rules",
    "conda_envs",
    "changes",
    "input_changes",
    "params_changes",
    "untracked",
)
_CHORES = (
    "lint",
    "unlock",
    "report",
    "containerize",
    "conda_create_envs_only",
    "print_compilation",
)
_QUESTIONS = ("dryrun", *_DRAWINGS, *_CHORES, *(f"list_{name}" for name in _LISTINGS))


@dataclass(frozen=True)
class Intent:
    executes: bool = True  # false for a dry run, --lint, --dag and the like
    forced: frozenset[str] | None = frozenset()  # the rules to offer finished files to; None: all
    cores: int | None = None  # None on a cluster

    def forces(self, job: Job) -> bool:
        """A workflow that imports ours may put a prefix before the names of the rules."""
        return self.forced is None or any(n.endswith((job.stage, job.key)) for n in self.forced)


def intent(workflow: Any) -> Intent:
    arguments = _command_line()
    if arguments is None:  # a program that uses Snakemake's API
        return Intent(executes=not workflow.output_settings.dryrun)
    everything = arguments.forceall or any(getattr(arguments, name) for name in _DRAWINGS)
    return Intent(
        executes=arguments.report_after_run
        or not any(getattr(arguments, name) for name in _QUESTIONS),
        forced=None if everything else frozenset(map(str, arguments.forcerun or ())),
        cores=workflow.resource_settings.cores if arguments.executor in (None, "local") else None,
    )


def _command_line() -> Namespace | None:
    """Snakemake reads the Snakefile before it hands its options on, so take them from its call.

    Parsing them again would fail: by now it has left the folder that relative paths start at.
    """
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code is args_to_api.__code__:
            return frame.f_locals["args"]
    return None


def find_config(workflow: Any, given: Mapping[str, Any]) -> Config:
    """The default config is read only if there is no other, so its data sets never leak in."""
    if workflow.modifier.namespace:  # imported as a module of another workflow
        return parse_config(given, Path.cwd())
    settings = workflow.config_settings
    files = [Path(file) for file in settings.configfiles]
    if CONFIG_VARIABLE in os.environ:
        files.insert(0, Path(os.environ[CONFIG_VARIABLE]))
    folder = files[0].parent if files else Path.cwd()
    if not files and "datasets" not in settings.config:
        files = [Path("config.yaml") if Path("config.yaml").exists() else PRESETS["demo"]]
    values: dict[str, Any] = {}
    for part in (*map(read_config, files), dict(settings.config)):
        update_config(values, part)
    return parse_config(values, folder)
