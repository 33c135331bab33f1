"""A run as the Snakefile sees it: its folders, and the functions that its rules call."""

import math
import os
import pickle
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

from snakemake.io import ancient
from snakemake.settings.types import DeploymentMethod
from snakemake.utils import update_config

from hilbertian.cache.atomic import atomically, sweep
from hilbertian.cache.fingerprints import Fingerprints
from hilbertian.cache.keys import CACHE_STAGES, digest
from hilbertian.cache.locks import locked
from hilbertian.config.file import read_config
from hilbertian.config.settings import Config, DatasetConfig, parse_config
from hilbertian.errors import InputError
from hilbertian.evaluation.files import DatasetFiles
from hilbertian.installation import PACKAGE, PRESETS
from hilbertian.workflow import resources
from hilbertian.workflow.jobs import Folders, Job, slug
from hilbertian.workflow.plan import Plan
from hilbertian.workflow.results_folder import Claim
from hilbertian.workflow.schedule import Schedule
from hilbertian.workflow.task import PARENT_VARIABLE

CONFIG_VARIABLE = "HILBERTIAN_RUN_CONFIG"
"""How `hilbertian run` names the config. Snakemake's own reader would guess at its types."""

# On a cluster, two Snakemake processes share each job's allocation.
_SNAKEMAKE_MB = 300


class Run:
    """Until `start`, it writes only under `.snakemake/`: Snakemake may merely be asking."""

    opened: ClassVar[list["Run"]] = []
    """Those made in this process, for `hilbertian run` to report on."""

    announces: ClassVar[bool] = True
    """Whether the Snakefile prints the last lines. `hilbertian run` prints them itself."""

    folders: Folders

    def __init__(self, workflow: Any, checkpoints: Any, given: Mapping[str, Any], module: bool):
        self._workflow, self._checkpoints, self._lock = workflow, checkpoints, ExitStack()
        self.began, self.started = time.time(), False
        self.plan: Plan | None = None
        self.refusal: str | None = None
        os.environ[PARENT_VARIABLE] = str(os.getpid())
        # A cluster node parses the Snakefile again. It reads its job from a file, so it neither
        # hashes the data nor sees a config that was edited since.
        variable = f"HILBERTIAN_FOLDERS_{len(self.opened)}"
        if workflow.is_main_process:
            try:
                self._plan(parse_config(given, Path.cwd()) if module else _find_config(workflow))
            except (InputError, OSError) as error:
                sys.exit(f"Error: {error}")
            os.environ[variable] = "\n".join(map(str, vars(self.folders).values()))
        else:
            self.folders = Folders(*map(Path, os.environ[variable].split("\n")))
            # numba takes no lock, so nodes with unlike processors could mix up their compiled code.
            own = self.folders.state / "numba" / os.uname().nodename
            os.environ.setdefault("NUMBA_CACHE_DIR", str(own))
        self.work = self._declared(self.folders.state / "work")
        self.results = self._declared(self.folders.results)
        self.logs = self.results / "logs"
        self.opened.append(self)

    def _plan(self, config: Config) -> None:
        self.folders = Folders.of(Path.cwd(), config.results, config.cache)
        fingerprints = Fingerprints(self.folders.fingerprints)
        try:
            self.plan = Plan(config, fingerprints)
        except InputError as error:
            if self._workflow.output_settings.dryrun:
                raise
            self.refusal = str(error)  # raised by `start`, once the last results are moved aside
            return
        fingerprints.remember()
        for warning in {source.warning for source in self.plan.sources.values()} - {None}:
            print(f"Warning: {warning}", file=sys.stderr)
        if not (os.access(PACKAGE, os.W_OK) or os.access(Path.home(), os.W_OK)):
            os.environ.setdefault("NUMBA_CACHE_DIR", str(self.folders.state / "numba"))
        if DeploymentMethod.CONDA in self._workflow.deployment_settings.deployment_method:
            # Scripts run from this folder, so they import this package with conda's libraries.
            with atomically(Path(".snakemake/scripts", PACKAGE.name)) as draft:
                draft.symlink_to(PACKAGE)

    def start(self) -> None:
        """Before the first job: lock the results folder, and do what the rule `start` does."""
        try:
            self._lock.enter_context(locked(self.folders.results, wait=False))
            self.started = True
            self.sweep()
            self.claim().make()
        except InputError as error:
            sys.exit(f"Error: {error}")

    def sweep(self) -> None:
        """Remove what killed jobs had half written."""
        fetches = (source.fetch for source in self.plan.sources.values()) if self.plan else ()
        folders = [fetch.path.parent for fetch in fetches if fetch]
        folders += [self.folders.cache / stage for stage in (*CACHE_STAGES, "projects")]
        for folder in (*folders, self.folders.results, self.folders.state):
            sweep(folder)

    # The jobs

    @cached_property
    def schedule(self) -> Schedule:
        """Made on first use: while it parses the Snakefile, Snakemake does not tell -F or -R."""
        assert self.plan
        settings = self._workflow.dag_settings
        # A workflow that imports ours may put a prefix before the names of the rules.
        named = {str(rule).rpartition("_")[2] for rule in settings.forcerun}
        forced = {stage for stage in CACHE_STAGES if settings.forceall or stage in named}
        schedule = Schedule(self.plan, self.folders, forced)
        for name in self.plan.sources:
            self._extend(schedule, name)
        return schedule

    def _extend(self, schedule: Schedule, name: str) -> None:
        """Make each job's output say what the cache holds, whoever filled or pruned it."""
        for job in schedule.extend(name):
            with atomically(self.folders.state / "jobs" / job.key) as draft:
                draft.write_bytes(pickle.dumps(job))
            if all(entry.is_stored() for entry in job.entries):
                job.write_output()
            else:
                job.output.unlink(missing_ok=True)

    def job(self, wildcards: Any) -> Job:
        if self.plan:
            return self.schedule.jobs[wildcards.key]
        return pickle.loads((self.folders.state / "jobs" / wildcards.key).read_bytes())

    def results_job(self, stage: str) -> Job:
        return Job(stage, self.folders)

    def input(self, stage: str) -> Callable[[Any], str | list[str]]:
        """The outputs of that stage that a job reads."""

        def outputs(wildcards: Any) -> str | list[str]:
            names = self.job(wildcards).inputs.get(stage, {})
            paths = [str(self.work / name) for name in names.values()]
            if self.plan:
                jobs, pending = map(self.schedule.jobs.__getitem__, names), self.schedule.pending
                finished = not pending[wildcards.key]  # and so it waits for nothing
                paths = [self._output(job) for job in jobs if not (finished and pending[job.key])]
            return paths[0] if len(paths) == 1 else paths

        return outputs

    @property
    def protocols(self) -> list[Callable[[Any], list[str]]]:
        """Inputs that hold a rule back until each adaptive data set is planned."""

        def wait_for(dataset: DatasetConfig, wildcards: Any) -> list[str]:
            schedule, plan = self.schedule, self.schedule.plan
            if dataset.name not in plan.datasets:
                (features,) = schedule.jobs_of(plan.entries_of(dataset.name))
                self._checkpoints.protocol.get(dataset=slug(features.dataset), key=features.key)
                plan.extend(dataset)
                self.claim().register()
                self._extend(schedule, dataset.name)
            return []

        return [partial(wait_for, each) for each in self.plan.config.studies] if self.plan else []

    def every(self, *stages: str) -> Callable[[Any], list[str]]:
        """The outputs of those stages, for all data sets."""

        def outputs(wildcards: Any) -> list[str]:
            jobs = self.schedule.jobs.values() if self.plan else ()
            return sorted(self._output(job) for job in jobs if job.stage in stages)

        return outputs

    def _output(self, job: Job) -> str:
        """Entries are content-addressed, so modification times are ignored unless it is forced."""
        path = str(self.work / job.name)
        return path if job.forced else ancient(path)

    def setting(self, name: str) -> Callable[[Any], Any]:
        """A field of the stage that all of a job's entries share."""
        return lambda wildcards: getattr(self.job(wildcards).entries[0], name)

    def each(self, name: str) -> Callable[[Any], dict[str, Any]]:
        """A field that differs among a job's entries, by their keys."""
        return lambda wildcards: {e.key: getattr(e, name) for e in self.job(wildcards).entries}

    def matrices(self, wildcards: Any) -> list[Path]:
        """Those of the job's data set, if this is the machine that planned them."""
        job = self.job(wildcards)
        entries = self.plan.entries_of(job.dataset) if self.plan else job.entries
        return [entry.path for entry in entries if entry.stage == "gram"]

    def group(self, wildcards: Any) -> str | None:
        return self.job(wildcards).group

    def threads(self, wildcards: Any) -> int:
        """On one machine, whole jobs side by side use the cores better than threads do."""
        job = self.job(wildcards)
        useful = max(self._needs(job, resources.threads))
        if not (self.plan and self._workflow.local_exec):
            return useful
        jobs, pending = self.schedule.jobs.values(), self.schedule.pending
        waiting = sum(other.stage == job.stage and bool(pending[other.key]) for other in jobs)
        return max(min(useful, (self._workflow.resource_settings.cores or 1) // (waiting or 1)), 1)

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        needed = max(self._needs(self.job(wildcards), resources.memory_mb))
        return (needed + (0 if self._workflow.local_exec else _SNAKEMAKE_MB)) * 2 ** (attempt - 1)

    def runtime(self, wildcards: Any, attempt: int) -> int:
        seconds = sum(self._needs(self.job(wildcards), resources.seconds))
        return (10 + math.ceil(10 * seconds / 60)) * 3 ** (attempt - 1)

    def _needs(self, job: Job, estimate: Callable) -> list:
        size = resources.size_of(job.entries[0])
        return [estimate(entry, size) for entry in job.entries]

    # The results

    @cached_property
    def claimed(self) -> Path:
        """The output of `start`, which exists just if that has nothing to do."""
        path = self.work / "start"
        if self.plan and self.claim().is_held():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        elif self._workflow.is_main_process:
            path.unlink(missing_ok=True)
        return path

    def claim(self, wildcards: Any = None) -> Claim:
        cache, results, plan = self.folders.cache, self.folders.results, self.plan
        if not plan:
            return Claim(cache, results, [], False, "refused", self.refusal)
        return Claim(cache, results, plan.cache_files(), plan.is_complete, plan.key, None)

    def datasets(self, wildcards: Any) -> list[DatasetFiles]:
        return [each.files() for each in self.plan.datasets.values()] if self.plan else []

    def models(self, wildcards: Any) -> dict[str, Path]:
        planned = self.plan.datasets if self.plan else {}
        return {name: each.model.path for name, each in planned.items()}

    def origin(self, wildcards: Any) -> tuple:
        plan = self.plan
        return (plan.key, plan.config.values, plan.fingerprints()) if plan else ()

    @property
    def model_files(self) -> list[Path]:
        """A name that Snakemake would take for a pattern is written, but not declared."""
        names = self.plan.sources if self.plan else {}
        return [self.results / f"models/{name}.h5" for name in names if not _is_pattern(name)]

    def _declared(self, path: Path) -> Path:
        """`path`, or a link to it where Snakemake would take it for a pattern."""
        with suppress(ValueError):
            path = path.relative_to(Path.cwd())
        if not _is_pattern(str(path)):
            return path
        root = next(part for part in (path, *path.parents) if _is_pattern(part.name))
        alias = self.folders.state / f"alias-{digest(str(root))}"
        with atomically(alias) as draft:
            draft.symlink_to(root.absolute())
        return alias.relative_to(Path.cwd()) / path.relative_to(root)


def _is_pattern(text: str) -> bool:
    return not set(text).isdisjoint("{}")


def _find_config(workflow: Any) -> Config:
    """The default config is read only if there is no other, so its data sets never leak in."""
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
