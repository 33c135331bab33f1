"""A run as the Snakefile sees it: its folders, its plan and its jobs."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import astuple, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar
from urllib.parse import quote, unquote_to_bytes

from platformdirs import user_cache_path
from snakemake.settings.types import DeploymentMethod
from snakemake.utils import update_config

from hilbertian.cache.atomic import atomically, sweep
from hilbertian.cache.keys import CACHE_STAGES, digest
from hilbertian.cache.locks import is_locked, locked
from hilbertian.cache.registry import drop_parts
from hilbertian.config.file import read_config
from hilbertian.config.settings import Config, DatasetConfig, parse_config
from hilbertian.errors import InputError
from hilbertian.installation import PACKAGE, PRESETS, ROOT
from hilbertian.study.outputs import publish
from hilbertian.study.plan import Plan
from hilbertian.study.results_folder import REPORT, TABLES, Claim, is_published
from hilbertian.study.store import CacheStore
from hilbertian.workflow import worker
from hilbertian.workflow.jobs import Folders, Job, ResultJob, StepJob, load_job
from hilbertian.workflow.schedule import Schedule, first_plan

CONFIG_VARIABLE = "HILBERTIAN_RUN_CONFIG"
"""How `hilbertian run` names the config. Snakemake's own reader would guess at its types."""

_OUTPUT_OF = {"tables": "tables", "report": "report", "publish": "models"}  # by rule
_CACHE_VARIABLES = {"XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "HF_HOME", "HF_HUB_CACHE"}


class _Provisional(str):
    """The name of a default target that any later rule replaces.

    It counts as false, and Snakemake makes a rule the default target if it finds none set.
    """

    def __bool__(self) -> bool:
        return False


class Run:
    """One run of the workflow, from its config to its jobs.

    Until `start`, it writes only under `.snakemake/`, since the call may be a dry run.
    """

    opened: ClassVar[list["Run"]] = []
    """Those made in this process, for `hilbertian run` to report on."""

    announces: ClassVar[bool] = True
    """Whether the Snakefile prints the last lines. `hilbertian run` prints them itself."""

    folders: Folders

    def __init__(self, workflow: Any, given: Mapping[str, Any], module: bool):
        self._workflow, self._held = workflow, ExitStack()
        self._module, self._outer_target = module, workflow.default_target
        self.began, self.started = time.time(), False
        self.plan: Plan | None = None
        self.refusal: str | None = None
        os.environ[worker.PARENT_VARIABLE] = str(os.getpid())
        # A cluster node parses the Snakefile again. It reads its job from a file, so it neither
        # hashes the data nor sees a config that was edited since.
        variable = f"HILBERTIAN_FOLDERS_{len(self.opened)}"
        if workflow.is_main_process:
            try:
                self._plan(parse_config(given, Path.cwd()) if module else _find_config(workflow))
            except (InputError, OSError) as error:
                sys.exit(f"Error: {error}")
            # Snakemake writes these into each job's command, with too little quoting for a path.
            os.environ[variable] = ":".join(quote(bytes(path)) for path in astuple(self.folders))
            workflow.register_envvars(variable, *_CACHE_VARIABLES & os.environ.keys())
        else:
            paths = map(unquote_to_bytes, os.environ[variable].split(":"))
            self.folders = Folders(*(Path(os.fsdecode(path)) for path in paths))
            # numba takes no lock, so nodes with unlike processors could mix up their compiled code.
            own = self.folders.state / "numba" / os.uname().nodename
            os.environ.setdefault("NUMBA_CACHE_DIR", str(own))
        self.datasets: list[DatasetConfig] = self.plan.config.datasets if self.plan else []
        self.work = self._declared(self.folders.state / "work")
        self.results = self._declared(self.folders.results)
        self.opened.append(self)

    def _plan(self, config: Config) -> None:
        refuse_storage(self._workflow.storage_settings.default_storage_provider)
        self.folders = Folders.of(Path.cwd(), config.results, config.cache)
        store = self.folders.store()
        if is_locked(config.results):  # planning resets the outputs that a live run waits for
            self.folders.state.mkdir(parents=True, exist_ok=True)
            spare = self._held.enter_context(TemporaryDirectory(dir=self.folders.state))
            self.folders = replace(self.folders, state=Path(spare))
        try:
            self.plan = first_plan(config, store)
        except InputError as error:
            if self._workflow.output_settings.dryrun:
                raise
            self.refusal = str(error)  # raised by `start`, once the last results are moved aside
            return
        store.fingerprints.remember()
        for warning in {source.warning for source in self.plan.sources.values()} - {None}:
            print(f"Warning: {warning}", file=sys.stderr)

    @cached_property
    def store(self) -> CacheStore:
        return self.folders.store()

    @cached_property
    def python(self) -> str:
        """The shell's words that start a job's Python."""
        if DeploymentMethod.CONDA not in self._workflow.deployment_settings.deployment_method:
            return shlex.quote(sys.executable)
        # Conda's Python takes this one package from our installation, and no other.
        link = self.folders.state / "package" / PACKAGE.name
        if self._workflow.is_main_process:
            with atomically(link) as draft:
                draft.symlink_to(PACKAGE)
        return f"PYTHONPATH={shlex.quote(str(link.parent))} python"

    def yield_default_target(self) -> None:
        """As a module, `all` is the default only if the outer workflow has no rule of its own."""
        if self._module:
            ours = _Provisional(self._workflow.default_target)
            self._workflow.default_target = self._outer_target or ours

    def start(self) -> None:
        """Before the first job: lock the results folder, and do what the rule `start` does."""
        try:
            self._held.enter_context(locked(self.folders.results, wait=False))
            self.started = True
            self.sweep()
            self.claim().make()
            needed = {part.whole.key for job in self.jobs(*CACHE_STAGES) for part in job.parts}
            drop_parts(self.folders.parts, needed)
        except InputError as error:
            sys.exit(f"Error: {error}")

    def sweep(self) -> None:
        """Remove what killed jobs had half written."""
        sources = self.plan.sources.values() if self.plan else ()
        folders = [fetch.path.parent for source in sources for fetch in source.fetches]
        folders += [self.folders.cache / stage for stage in (*CACHE_STAGES, "projects")]
        folders += self.folders.parts.glob("*")
        for folder in (*folders, self.folders.results, self.folders.state):
            sweep(folder)

    @cached_property
    def schedule(self) -> Schedule:
        """Made on first use: while it parses the Snakefile, Snakemake does not tell -F or -R."""
        assert self.plan
        settings = self._workflow.dag_settings
        # A workflow that imports ours may put a prefix before the names of the rules.
        named = {str(rule).rpartition("_")[2] for rule in settings.forcerun}
        forced = {stage for stage in CACHE_STAGES if settings.forceall or stage in named}
        if not self._workflow.local_exec and shutil.which("sbatch"):
            self._watch_slurm()
        if not self._workflow.local_exec:
            _avoid_quoting_python()
        return Schedule(self.plan, self.folders, forced, self._workflow.local_exec)

    def _watch_slurm(self) -> None:
        """Put our `sbatch` and `sacct` first, so that a job's end is seen on any site."""
        submitted = self.folders.state / "submitted"
        submitted.parent.mkdir(parents=True, exist_ok=True)
        submitted.touch()
        os.environ["HILBERTIAN_SUBMITTED"] = str(submitted)
        site = os.environ.setdefault("HILBERTIAN_SITE_PATH", os.environ["PATH"])
        os.environ["PATH"] = f"{ROOT / 'workflow/profiles/slurm/bin'}{os.pathsep}{site}"

    def extend(self, dataset: DatasetConfig) -> None:
        """Plan a data set that waited for its features."""
        self.schedule.plan.extend(dataset, self.store)
        self.claim().register()
        self.schedule.extend(dataset.name)
        for job in self.result_jobs().values():
            job.save()

    def job(self, stage: str, key: str) -> Job:
        if self.plan:
            return self.schedule.jobs[key]
        return load_job(self.folders.job_file(stage, key))

    def jobs(self, *stages: str) -> list[StepJob]:
        jobs = self.schedule.jobs.values() if self.plan else ()
        return [job for job in jobs if job.stage in stages]

    def result_jobs(self) -> dict[str, ResultJob]:
        """Return the jobs that change the results folder, by rule, as far as they are planned."""
        claim, results = self.claim(), self.folders.results
        work: dict[str, Callable[[], None]] = dict.fromkeys(("start", *_OUTPUT_OF), claim.make)
        if self.plan:  # else each would only give the reason for refusing the run
            for rule, output in _OUTPUT_OF.items():
                work[rule] = partial(publish, output, self.plan, self.folders.store(), results)
        return {rule: ResultJob(rule, self.folders, claim.key, each) for rule, each in work.items()}

    def prepare_result_jobs(self) -> dict[str, ResultJob]:
        """Save those jobs, and leave an output for just those that have nothing to do."""
        jobs = self.result_jobs()
        if not self._workflow.is_main_process:
            return jobs
        is_held = self.plan is not None and self.claim().is_held()
        for rule, job in jobs.items():
            job.save()
            is_written = rule == "start" or is_published(self.folders.results, _OUTPUT_OF[rule])
            job.set_output(is_finished=is_held and is_written)
        return jobs

    def claim(self) -> Claim:
        cache, results, plan = self.folders.cache, self.folders.results, self.plan
        names = list(self.result_files)
        if not plan:
            return Claim(cache, results, names, [], False, "refused", self.refusal)
        files = [self.store.path(step) for step in plan.steps()]
        return Claim(cache, results, names, files, plan.is_complete, plan.key, None)

    @property
    def result_files(self) -> dict[str, str]:
        """The files that every run writes, each with the rule that does."""
        models = {f"models/{dataset.name}.h5": "publish" for dataset in self.datasets}
        return dict.fromkeys(TABLES, "tables") | dict.fromkeys(REPORT, "report") | models

    def _declared(self, path: Path) -> Path:
        """Return `path`, or a link to it where Snakemake would take it for a pattern."""
        with suppress(ValueError):
            path = path.relative_to(Path.cwd())
        if not is_pattern(str(path)):
            return path
        root = next(part for part in (path, *path.parents) if is_pattern(part.name))
        alias = self.folders.state / f"alias-{digest(str(root))}"
        with atomically(alias) as draft:
            draft.symlink_to(root.absolute())
        return alias.relative_to(Path.cwd()) / path.relative_to(root)


def refuse_storage(provider: str | None) -> None:
    if provider:
        raise InputError(
            "--default-storage-provider is not supported: all jobs need the cache and the results "
            "on a file system that they share. Remove it, and set `cache` and `results` instead."
        )


def _avoid_quoting_python() -> None:
    """Give Python a path that needs no quotes, since Snakemake puts none into a node's command."""
    executable = Path(sys.executable)
    if shlex.quote(sys.executable) == sys.executable or not executable.is_relative_to(sys.prefix):
        return
    link = user_cache_path("hilbertian") / "environments" / digest(sys.prefix)
    with atomically(link) as draft:
        draft.symlink_to(sys.prefix)
    sys.executable = str(link / executable.relative_to(sys.prefix))


def is_pattern(text: str) -> bool:
    """True if Snakemake would look for wildcards or variables in a path with this text."""
    return not set(text).isdisjoint("{}<")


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
