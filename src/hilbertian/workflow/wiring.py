"""The plan, in the terms of Snakemake's directives. The rules under workflow/ ask it everything.

A rule matches only the keys of jobs that are still to do. A finished cache file is therefore
nobody's output, and no time stamp, reinstall or lost `.snakemake/` can have it made again.

What a rule declares as its output is a link to the cache file. Snakemake deletes and touches
outputs as it sees fit, and the file itself may by then belong to another project too.
"""

import os
import shlex
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from snakemake.io import ancient
from snakemake.settings.types import DeploymentMethod

from hilbertian.cache.keys import digest
from hilbertian.errors import InputError
from hilbertian.installation import ROOT
from hilbertian.workflow import resources, results_folder
from hilbertian.workflow.interpreter import python_command
from hilbertian.workflow.invocation import find_config, intent
from hilbertian.workflow.job import Job
from hilbertian.workflow.manifest import Manifest, state_folder
from hilbertian.workflow.session import open_session

# On a cluster, two Snakemake processes share each job's allocation.
_SNAKEMAKE_MB = 300


class Wiring:
    opened: ClassVar[list["Wiring"]] = []
    """Those made in this process, for `hilbertian run` to report on."""

    announces: ClassVar[bool] = True
    """Whether the Snakefile prints the last lines. `hilbertian run` prints them itself."""

    manifest: Manifest
    manifest_path: Path

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        # Cluster jobs parse the Snakefile again. They inherit the manifest's place, so they
        # neither hash the data nor see a config that was edited since.
        variable = f"HILBERTIAN_MANIFEST_{digest(workflow.modifier.namespace)[:8]}"
        self.started = time.time()
        self.executes = True
        if workflow.is_main_process:
            try:
                self._plan(workflow, config)
            except InputError as error:
                sys.exit(f"Error: {error}")
            except OSError as error:
                sys.exit(
                    f"Error: {error.filename or 'Cannot write the results'}: {error.strerror}."
                )
            os.environ[variable] = str(self.manifest_path)
        else:
            self.manifest_path = Path(os.environ[variable])
            self.manifest = Manifest.read(self.manifest_path)
        self._to_do = [self.manifest.jobs[k] for k in self.manifest.missing + self.manifest.forced]
        self._waiting = Counter(job.stage for job in self._to_do)
        self._results = Path(self.manifest.results)
        self._makers = {j.output: j for j in self.manifest.jobs.values() if j.key != j.stage}
        self._forced = set(self.manifest.forced)
        self._pending = {job.key for job in self._to_do}
        conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
        self._python = python_command(
            Path(self.manifest.state), conda=conda, on_node=workflow.remote_exec
        )
        self.opened.append(self)

    def _plan(self, workflow: Any, given: Mapping[str, Any]) -> None:
        config, wanted = find_config(workflow, given), intent(workflow)
        self.executes = wanted.executes
        self.manifest = open_session(config, wanted)
        self.manifest_path = state_folder(Path.cwd(), config.results) / "manifest.json"
        if wanted.executes:
            self.manifest.write(self.manifest_path)

    # Files

    def result(self, name: str) -> str:
        return self._declared(self._results / name)

    def cached(self, stage: str) -> str:
        return f"{self._declared(self.manifest.link(stage, ''))}/{{key}}"

    def log(self, name: str) -> str:
        return f"{self.result('logs')}/{name}.log"

    def log_of(self, job: Job) -> Path:
        return Path(self.log(job.stage if job.key == job.stage else f"{job.stage}/{job.key}"))

    @property
    def missing(self) -> list[str]:
        """Asked for by name: while the tables are current, Snakemake would not miss them."""
        return [self._input(self.manifest.jobs[key].output) for key in self.manifest.missing]

    @property
    def stamp(self) -> str:
        return self._declared(results_folder.stamp(self._results, self.manifest.key))

    @property
    def tables(self) -> list[str]:
        return [self.result(name) for name in results_folder.TABLES]

    @property
    def report(self) -> list[str]:
        return [self.result(name) for name in results_folder.REPORT]

    @property
    def models(self) -> list[str]:
        """Snakemake takes braces for wildcards, so such a model is written but not declared."""
        names = [study["name"] for study in self.manifest.studies]
        return [self.result(f"models/{name}.h5") for name in names if not _has_braces(name)]

    # Directives

    def pending(self, stage: str) -> str:
        """A regular expression for the keys that the stage's rule may make."""
        return "|".join(job.key for job in self._to_do if job.stage == stage) or "none"

    def inputs(self, wildcards: Any) -> list[str]:
        return self.inputs_of(wildcards.key)

    def inputs_of(self, key: str) -> list[str]:
        return [self._input(file) for file in self.manifest.jobs[key].prerequisites()]

    def title(self, wildcards: Any) -> str:
        job = self.manifest.jobs[wildcards.key]
        return f"{job.stage}: {job.title}"

    def threads(self, wildcards: Any) -> int:
        """On one machine, whole jobs side by side use the cores better than threads do."""
        job, cores = self.manifest.jobs[wildcards.key], self.manifest.cores
        useful = resources.useful_threads(job)
        return min(useful, max(cores // self._waiting[job.stage], 1)) if cores else useful

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        needed = resources.memory_mb(self.manifest.jobs[wildcards.key])
        return (needed + (0 if self.manifest.cores else _SNAKEMAKE_MB)) * 2 ** (attempt - 1)

    def runtime(self, wildcards: Any, attempt: int) -> int:
        return resources.minutes(self.manifest.jobs[wildcards.key]) * 3 ** (attempt - 1)

    def script(self, name: str) -> Callable[[Any], str]:
        """The start of a command. It is a function, so that its braces are not wildcards."""
        files = shlex.join([str(ROOT / "scripts" / f"{name}.py"), str(self.manifest_path)])
        return lambda wildcards: f"{self._python} {files} $PPID"

    def _input(self, file: str) -> str:
        if file not in self._makers:  # the stamp: whenever it is renewed, so are the results
            return self._declared(Path(file))
        job = self._makers[file]
        link = self.manifest.link(job.stage, job.key)
        if job.key in self._forced:  # not ancient, so that what reads it runs again too
            return self._declared(link)
        # Names stand for contents, so times say nothing.
        return ancient(
            self._declared(link if job.key in self._pending or link.exists() else job.path)
        )

    def _declared(self, path: Path) -> str:
        """`path` without braces, which Snakemake would take for wildcards."""
        text = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
        if not _has_braces(text):
            return text
        root = next(p for p in (path, *path.parents) if _has_braces(p.name))
        alias = self.manifest_path.parent / f"alias-{digest(str(root))}"
        if not alias.is_symlink():
            alias.parent.mkdir(parents=True, exist_ok=True)
            alias.symlink_to(root)
        return str((alias / path.relative_to(root)).relative_to(Path.cwd()))


def _has_braces(text: str) -> bool:
    return "{" in text or "}" in text
