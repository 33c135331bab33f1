"""A job's process: `python -m hilbertian.workflow.worker JOB_FILE THREADS`.

This says how it logs, ends, fails and is stopped. The rule sends all its output to the job's log.
"""

import gc
import logging
import os
import resource
import select
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil

from hilbertian.cache.atomic import abandon_drafts, full_disk_in, is_running
from hilbertian.errors import InputError
from hilbertian.progress import LOGGER
from hilbertian.workflow import watchdog
from hilbertian.workflow.jobs import Folders, load_job

PARENT_VARIABLE = "HILBERTIAN_SNAKEMAKE_PID"

# How the last message in a job's log begins.
DONE = "Done: "
FAILED = "Failed: "
SO_FAR = "So far: "  # while it runs; the progress bar shows the rest of the line
EXITED = "Exit status: "  # added by the shell, after a job that did not end well

# Threads come from the engines' own pools. A threaded BLAS would add to them, and would make
# the last bits of a result depend on the number of cores.
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def main(job_file: Path, threads: int) -> NoReturn:
    started, job = time.time(), None
    exit_with: Callable[[int], NoReturn] = _exit_when_stopped(int(os.environ[PARENT_VARIABLE]))
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))  # before the job brings in NumPy
    # At its default of 700, the collector would walk the heap of modules hundreds of times.
    gc.set_threshold(100_000)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(f"{SO_FAR}%(message)s"))
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.INFO)
    try:
        job = load_job(job_file)
        _log(f"{job}, on {threads} thread(s)")
        job.run(threads, _log)
        sys.stdout.flush()
    except Exception as error:
        if not isinstance(error, InputError) and (
            shortage := watchdog.address_space_shortage(psutil.Process())
        ):
            # It shows as any error: a library that cannot be loaded, a thread that cannot start.
            _log(f"{FAILED}{shortage} The job ended with {error!r}.")
        else:
            _log(f"{FAILED}{_cause(error, job.folders, started) if job else repr(error)}")
        # Not sys.exit: HDF5 can crash while it closes a file that it could not write.
        exit_with(1)
    unit = 1e6 if sys.platform == "darwin" else 1e3
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
    _log(f"{DONE}{time.process_time():.2f} CPU seconds, {peak:.0f} MB at the peak.")
    # Every file is closed, and taking numba's modules down one by one would take a sixth of a job.
    exit_with(0)


def _log(line: str) -> None:
    with suppress(OSError):  # the disk may be full
        os.write(2, os.fsencode(f"{line}\n"))


def _exit_when_stopped(parent: int) -> Callable[[int], NoReturn]:
    """Exit on Ctrl-C, on SIGTERM, and when Snakemake dies: an orphan could spoil newer results.

    Python's signal handlers wait until compiled code returns. A thread need not, unless that code
    holds Python's lock, and then the watchdog steps in. Return the function to exit by.
    """
    signals, alarm = os.pipe()
    os.set_blocking(alarm, False)
    signal.set_wakeup_fd(alarm)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    guard = watchdog.start(signals, alarm, parent, lambda cause: _log(f"{FAILED}{cause}"))

    def exit_with(status: int) -> NoReturn:
        watchdog.dismiss(guard)
        os._exit(status)

    def check(seconds: float) -> None:
        if select.select([signals], [], [], seconds)[0] or not is_running(parent):
            abandon_drafts()
            exit_with(130)

    def watch() -> None:
        while True:
            check(0.1)

    check(0)
    threading.Thread(target=watch, daemon=True).start()
    return exit_with


def _cause(error: Exception, folders: Folders, started: float) -> str:
    """Put an error in words for the user, and remove a cache file that it shows to be damaged."""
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


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
