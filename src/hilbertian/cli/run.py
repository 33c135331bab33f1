"""`hilbertian run`: Snakemake in this process, with the config's folder as its directory."""

import gc
import logging
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path
from snakemake.cli import args_to_api, parse_args
from snakemake.exceptions import CliException, WorkflowError
from snakemake.logging import logger

from hilbertian import hardware
from hilbertian.cli.progress import Progress
from hilbertian.cli.signals import call_passing_signals_on, outlive_readers, stopping_jobs_on_signal
from hilbertian.config.file import read_config
from hilbertian.config.settings import parse_config
from hilbertian.errors import InputError
from hilbertian.installation import ROOT, install_command
from hilbertian.workflow import ending
from hilbertian.workflow.jobs import Folders
from hilbertian.workflow.run import CONFIG_VARIABLE, Run, refuse_storage
from hilbertian.workflow.schedule import first_plan

_PROFILES = ROOT / "workflow/profiles"
_PLUGINS = {
    "slurm": "snakemake-executor-plugin-slurm",
    "cluster": "snakemake-executor-plugin-cluster-generic",
}


def run(config: Path, cores: str | None, options: list[str]) -> int:
    read_config(config)  # so that a missing file is reported before any folder is made
    outlive_readers()
    config = config.absolute()
    os.environ[CONFIG_VARIABLE] = str(config)
    if not hardware.is_writable(user_cache_path()):  # for Snakemake, numba, fonts and downloads
        os.environ["XDG_CACHE_HOME"] = str(config.parent / ".snakemake/cache")
    # Jobs on this machine keep to its memory. The lock is ours, and clears itself.
    local = ["--cores", str(hardware.cores() if cores in (None, "all") else cores)]
    local += ["--resources", f"mem_mb={hardware.memory_limit() * 0.8e-6:.0f}"]
    options = _with_bundled_profiles(options)
    named = {option.partition("=")[0] for option in options}
    is_elsewhere = named & {"--profile", "--executor", "-e"} or "SNAKEMAKE_PROFILE" in os.environ
    if is_elsewhere:
        local = ["--cores", cores] if cores else []
    sys.argv = [
        *("snakemake", *local, "--snakefile", str(ROOT / "Snakefile")),
        *("--scheduler", "greedy"),
        *("--nolock", "--rerun-incomplete", "--keep-going", "--rerun-triggers", "mtime"),
        *("--directory", str(config.parent), *options),
    ]
    with _explaining_bad_options():
        parser, arguments = parse_args(sys.argv[1:])
    refuse_storage(arguments.default_storage_provider)
    if not is_elsewhere and "--max-jobs-per-timespan" not in named:
        # No queue needs sparing, and the limiter's timer would keep this process for a second more.
        arguments.max_jobs_per_timespan = None
    # Snakemake applies --until and --omit-from only to the jobs that it knows before a checkpoint.
    bounds = {*(arguments.until or ()), *(arguments.omit_from or ())}
    if bounds and not (bounds & {"fetch", "features"} or arguments.dryrun or _is_planned(config)):
        first = ["run", str(config), *(["--cores", cores] if cores else []), *options]
        command = [sys.executable, "-m", "hilbertian", *first, "--until", "features"]
        if status := call_passing_signals_on(command):
            return status

    progress = Progress(quiet=not options)
    logger.addFilter(progress)
    logging.raiseExceptions = False  # Snakemake's own log may be on a full disk
    Run.announces = False
    try:
        with stopping_jobs_on_signal(), _explaining_bad_options(), closing(progress):
            succeeded = args_to_api(arguments, parser)
    finally:
        for run in Run.opened:
            if run.started:
                run.sweep()
    os.chdir(config.parent)
    gc.freeze()  # or the interpreter's exit would walk all of Snakemake's objects

    if not succeeded:
        if not any(ending.print_failures(run) for run in Run.opened):
            progress.print_errors()
        return 1
    for run in Run.opened:
        if arguments.dryrun:
            ending.print_forecast(run)
        elif run.started or progress.idle:
            ending.print_verdict(run)
    return 0


def _is_planned(path: Path) -> bool:
    """False if a data set waits for its features. The run itself reports any fault."""
    with suppress(InputError):
        config = parse_config(read_config(path), path.parent)
        store = Folders.of(path.parent, config.results, config.cache).store()
        complete = first_plan(config, store).is_complete
        store.fingerprints.remember()
        return complete
    return True


@contextmanager
def _explaining_bad_options() -> Iterator[None]:
    """Snakemake reports a workflow's errors itself; what it raises comes of its options."""
    try:
        yield
    except InputError:
        raise
    except (CliException, WorkflowError, ValueError) as error:
        raise InputError(f"Snakemake cannot use these options: {error}") from None


def _with_bundled_profiles(options: list[str]) -> list[str]:
    """`--profile slurm`, `cluster` and `local` name ours, unless there is such a folder here."""
    words = [
        word
        for option in options
        for word in (option.split("=", 1) if option.startswith("--profile=") else [option])
    ]
    for place, word in enumerate(words[1:], 1):
        bundled = word in ("slurm", "cluster", "local") and not Path(word).exists()
        if words[place - 1] == "--profile" and bundled:
            words[place] = str(_PROFILES / word)
            if word in _PLUGINS and not find_spec(_PLUGINS[word].replace("-", "_")):
                raise InputError(f"--profile {word} needs a plugin: {install_command(word)}")
            if word == "slurm" and not shutil.which("sbatch"):
                raise InputError(
                    "--profile slurm needs sbatch. Run this on the cluster's login node."
                )
    return words
