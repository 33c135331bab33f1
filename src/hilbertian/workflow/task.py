"""What every script under scripts/ shares: its arguments, and how it fails or is stopped."""

import os
import select
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hilbertian.cache.atomic import abandon_drafts, atomically, full_disk_in
from hilbertian.cache.fingerprints import Fingerprints
from hilbertian.errors import InputError
from hilbertian.workflow.job import DONE, FAILED, Job
from hilbertian.workflow.manifest import Manifest, is_stored


@dataclass(frozen=True)
class Task:
    job: Job
    threads: int
    manifest: Manifest

    def require_unchanged_data(self) -> None:
        """Call after reading raw files: a cache file must hold what its key says it does."""
        fingerprints = Fingerprints(self.manifest.fingerprints)
        for path, expected in self.job.context.get("fingerprints", {}).items():
            if fingerprints.of(Path(path)) != expected:
                raise InputError(f"{path} changed while the run was under way. Run again.")


def perform(work: Callable[[Task], None]) -> None:
    """Run `work` for the arguments MANIFEST PARENT KEY THREADS. Output goes to the job's log."""
    manifest_path, parent, key, threads = sys.argv[1:]
    _exit_when_stopped(int(parent))
    manifest = Manifest.read(Path(manifest_path))
    job, started = manifest.jobs[key], time.time()
    try:
        _log(f"{job.stage}: {job.title}")
        # Another project that shares the cache may have done the job meanwhile.
        if not (key in manifest.missing and is_stored(job)):
            work(Task(job, int(threads), manifest))
        if key != job.stage:
            with atomically(manifest.link(job.stage, key)) as draft:
                draft.symlink_to(job.path)
    except Exception as error:
        _log(f"{FAILED}{_cause(error, manifest, started)}")
        # Not sys.exit: HDF5 can crash while it closes a file that it could not write.
        os._exit(1)
    _log(DONE)
    # Every file is closed, and taking numba's modules down one by one would take a sixth of a job.
    sys.stdout.flush()
    os._exit(0)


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
        if select.select([signals], [], [], seconds)[0] or os.getppid() != parent:
            abandon_drafts()
            os._exit(130)

    def watch() -> None:
        while True:
            check(0.1)

    check(0)
    threading.Thread(target=watch, daemon=True).start()


def _cause(error: Exception, manifest: Manifest, started: float) -> str:
    from hilbertian.cache.hdf5 import DamagedFileError

    if isinstance(error, DamagedFileError) and error.path.is_relative_to(manifest.cache):
        with suppress(FileNotFoundError):
            # A newer file is not the one that we read: another project has replaced it.
            if error.path.stat().st_mtime < started:
                error.path.unlink()
        return f"{error} It has been removed: run again, and it will be computed anew."
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"Out of memory ({error}). Run on fewer cores, or set `solver: features`."
    # h5py may give the cause only in the text, and may raise again while it closes the file.
    account = "".join(traceback.format_exception(error))
    if cause := full_disk_in(account):
        return (
            f"{cause}: the disk that holds {manifest.cache} or {manifest.results} is full. Free "
            "some space (`hilbertian cache CONFIG --prune` may help) and run again."
        )
    _log(account)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return f"{type(error).__name__}: {error}"
