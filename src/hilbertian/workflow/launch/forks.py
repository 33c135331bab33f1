"""Jobs as forks of one server, so that a run imports each library once, and not in every job.

The server is this file, run as a script. It has no threads, which makes it safe to fork, and it
imports only what the run's stages turn out to need. Linux alone: macOS's libraries do not survive
a fork.
"""

import atexit
import gc
import json
import os
import runpy
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from subprocess import DEVNULL, Popen, TimeoutExpired
from typing import NoReturn

# Threads come from the engines' own pools. A threaded BLAS would add to them, and would make
# the last bits of a result depend on the number of cores.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

# Modules to import and functions to call, before a job of any stage or of one
_FOR_ALL = (
    "snakemake.iocontainers",
    "snakemake.logging",
    "hilbertian.workflow.task",
    "hilbertian.workflow.finished",
    "hilbertian.cache.versions:installed",
)
_COMPILED = ("hilbertian.engines.plain", "numba.core.registry:cpu_target.target_context.refresh")
_FOR_STAGE = {
    **dict.fromkeys(("gram", "cv", "block", "fold", "insight", "association"), _COMPILED),
    "baseline": ("sklearn.ensemble", "sklearn.linear_model"),
}


class Forks:
    """Snakemake's threads may all use it at once. The first job starts the server."""

    def __init__(self) -> None:
        self._server: Popen | None = None
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def run(self, script: str, stage: str, environment: dict[str, str]) -> int:
        """The job's exit status or, negated, the signal that ended it."""
        request = json.dumps([script, stage, str(Path.cwd()), environment]).encode()
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb") as reply:
            with self._lock, os.fdopen(writing, "wb"), suppress(ConnectionError):
                if self._server is None or self._server.poll() is not None:
                    self._start()
                socket.send_fds(self._requests, [request], [writing])
            return int(reply.read() or -signal.SIGTERM)  # nothing, if the server was stopped

    def _start(self) -> None:
        self._stop()
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", __file__]
            environment = os.environ | ONE_THREAD
            self._server = Popen(command, stdin=theirs.fileno(), stdout=DEVNULL, env=environment)

    def _stop(self) -> None:
        if self._server:
            self._requests.close()
            with suppress(TimeoutExpired):  # so that `time` counts the jobs
                self._server.wait(2)


def _serve() -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(100_000)
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    while (request := socket.recv_fds(requests, 2**16, 1))[0]:
        (script, stage, folder, environment), (reply,) = json.loads(request[0]), request[1]
        for name in (*_FOR_ALL, *_FOR_STAGE.get(stage, ())):
            with suppress(Exception):  # the job reports it, if it needs that library
                if callable(found := resolve_name(name)):
                    found()
        gc.freeze()  # a collection would copy every page that holds an object
        if not os.fork():
            requests.close()
            _supervise(reply, script, stage, folder, environment)
        os.close(reply)
        _reap(os.WNOHANG)
    _reap(0)
    os._exit(0)


def _reap(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def _supervise(
    reply: int, script: str, stage: str, folder: str, environment: dict[str, str]
) -> NoReturn:
    """Fork the job, and tell how it ended."""
    try:
        if job := os.fork():
            for number in (signal.SIGINT, signal.SIGTERM):  # the job gets them too
                signal.signal(number, signal.SIG_IGN)
            status = os.waitstatus_to_exitcode(os.waitpid(job, 0)[1])
            with suppress(BrokenPipeError):
                os.write(reply, str(status).encode())
        else:
            with suppress(OSError):
                Path("/proc/self/comm").write_text(stage)  # its name in `top`
            os.chdir(folder)
            os.environ.update(environment)
            sys.argv = [script]
            runpy.run_path(script, run_name="__main__")
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    _serve()
