"""Jobs that are stuck in compiled code, or short of address space."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from hilbertian.workflow.worker import DONE, FAILED, PARENT_VARIABLE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's `ulimit -v`")

JOB = """
import ctypes, mmap, os, resource, time, psutil
from itertools import repeat
from hilbertian.workflow import watchdog, worker

watchdog.GRACE_SECONDS = watchdog._STUCK_SECONDS = 0.2

class Job:
    folders = None
    def run(self, threads, log):
        print("running", flush=True)
        {work}

resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 200 * 2**20,) * 2)
worker.load_job = lambda file: Job()
worker.main(None, 1)
"""
# PyDLL keeps Python's lock. The second call waits for the first for ever, whatever the signal.
DEADLOCK = "list(map(ctypes.PyDLL(None).pthread_mutex_lock, [ctypes.c_buffer(64)] * 2))"
ASK_FOR_EVER = "list(filter(None, map(ctypes.PyDLL(None).malloc, repeat(2**30))))"


@contextmanager
def job_doing(work, snakemake=None):
    env = os.environ | {PARENT_VARIABLE: str(snakemake or os.getpid())}
    command = [sys.executable, "-c", JOB.format(work=work)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=env, text=True, **pipes) as job:
        try:
            assert job.stdout.readline() == "running\n"
            yield job
        finally:
            job.kill()


def last_line(job):
    """The pipes close only once the watchdog has gone too."""
    return job.communicate(timeout=60)[1].splitlines()[-1]


@pytest.mark.parametrize("work", [ASK_FOR_EVER, "mmap.mmap(-1, 2**30)"], ids=["spins", "raises"])
def test_a_job_that_is_denied_address_space_ends_and_names_the_limit(work):
    with job_doing(work) as job:
        assert last_line(job).startswith(f"{FAILED}Out of memory: `ulimit -v` allows")
    assert job.returncode


def test_a_job_that_computes_near_the_limit_is_left_alone():
    with job_doing("while time.process_time() < 1.5: sum(range(10**6))") as job:
        assert last_line(job).startswith(DONE)


@pytest.mark.parametrize("event", ["SIGTERM", "Snakemake dies"])
def test_a_job_that_holds_pythons_lock_is_killed(event):
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as snakemake,
        job_doing(DEADLOCK, snakemake.pid) as job,
    ):
        while psutil.Process(job.pid).cpu_percent(0.2):
            pass
        (job if event == "SIGTERM" else snakemake).terminate()
        job.communicate(timeout=60)
    assert job.returncode == -signal.SIGKILL
