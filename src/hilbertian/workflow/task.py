"""What every script under scripts/ shares: its log, and how it ends, fails or is stopped."""

import gc
import logging
import os
import resource
import select
import shutil
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from threadpoolctl import threadpool_limits

from hilbertian.cache.atomic import abandon_drafts, full_disk_in, is_running
from hilbertian.cache.fingerprints import Fingerprints
from hilbertian.errors import InputError
from hilbertian.progress import LOGGER
from hilbertian.workflow.jobs import Folders, Job
from hilbertian.workflow.launch.forks import ONE_THREAD
from hilbertian.workflow.stages import InputFile

PARENT_VARIABLE = "HILBERTIAN_SNAKEMAKE_PID"

# How the last message in a job's log begins.
DONE = "Done: "
FAILED = "Failed: "
SO_FAR = "So far: "  # while it runs; the progress bar shows the rest of the line


@contextmanager
def running(snakemake: Any) -> Iterator[Iterator[Any]]:
    """Gives the entries that the job has to write, and ends the process with the block.

    Import libraries inside the block. A missing one is then reported like any failure, and a job
    with nothing to write ends before it pays for them.
    """
    job, started = snakemake.params.job, time.time()
    _exit_when_stopped(int(os.environ[PARENT_VARIABLE]))
    os.environ.update(ONE_THREAD)
    threadpool_limits(1)  # NumPy's, which came with the job
    # At its default of 700, the collector would walk the heap of modules hundreds of times.
    gc.set_threshold(100_000)
    try:
        with Path(snakemake.log[0]).open("wb") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter(f"{SO_FAR}%(message)s"))
        LOGGER.addHandler(handler)
        LOGGER.setLevel(logging.INFO)
        _log(f"{job.title(job.entries)}, on {snakemake.threads} thread(s)")
        if job.entries and not any(map(job.must_write, job.entries)):
            _finish(job)
        yield _pending(job)
        _finish(job)
    except Exception as error:
        _log(f"{FAILED}{_cause(error, job.folders, started)}")
        # Not sys.exit: HDF5 can crash while it closes a file that it could not write.
        os._exit(1)


def _pending(job: Job) -> Iterator[Any]:
    for entry in job.entries:
        # Asked only now: another project that shares the cache may have written it meanwhile.
        if job.must_write(entry):
            _log(f"{entry.key} {entry}".rstrip())
            yield entry


def _finish(job: Job) -> NoReturn:
    if job.entries:
        job.write_output()
    for folder in {piece.path.parent for piece in job.pieces}:
        shutil.rmtree(folder, ignore_errors=True)
    sys.stdout.flush()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    _log(f"{DONE}{time.process_time():.2f} CPU seconds, {peak:.0f} MB at the peak.")
    # Every file is closed, and taking numba's modules down one by one would take a sixth of a job.
    os._exit(0)


def require_unchanged(files: Iterable[InputFile], job: Job) -> None:
    """Call after reading users' files: an entry must hold what its key says it does."""
    fingerprints = Fingerprints(job.folders.fingerprints)
    for file in files:
        if file.size is not None and fingerprints.of(file.path)[0] != file.fingerprint:
            raise InputError(f"{file.path} changed while the run was under way. Run again.")


def _log(line: str) -> None:
    with suppress(OSError):  # the disk may be full
        os.write(2, os.fsencode(f"{line}\n"))


def _exit_when_stopped(parent: int) -> None:
    """On Ctrl-C, on SIGTERM, and when Snakemake dies: an orphan could overwrite newer results.

    Python's signal handlers wait until compiled code returns. A thread need not.
    """
    signals, alarm = os.pipe()
    os.set_blocking(alarm, False)
    signal.set_wakeup_fd(alarm)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)

    def check(seconds: float) -> None:
        if select.select([signals], [], [], seconds)[0] or not is_running(parent):
            abandon_drafts()
            os._exit(130)

    def watch() -> None:
        while True:
            check(0.1)

    check(0)
    threading.Thread(target=watch, daemon=True).start()


def _cause(error: Exception, folders: Folders, started: float) -> str:
    from hilbertian.cache.hdf5 import DamagedFileError

    if isinstance(error, DamagedFileError):
        path = error.path.resolve()
        with suppress(FileNotFoundError):
            # A newer file is not the one that we read: another project has replaced it.
            if path.is_relative_to(folders.cache.resolve()) and path.stat().st_mtime < started:
                path.unlink()
        return f"{error} Run again, and it will be computed anew."
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"Out of memory ({error}). Run on fewer cores, or set `solver: features`."
    # h5py may give the cause only in the text, and may raise again while it closes the file.
    account = "".join(traceback.format_exception(error))
    if cause := full_disk_in(account):
        return (
            f"{cause}: the disk that holds {folders.cache} or {folders.results} is full. Free "
            "some space (`hilbertian cache CONFIG --prune` may help) and run again."
        )
    _log(account)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return f"{type(error).__name__}: {error}"
