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
import tempfile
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
_STOPS = (signal.SIGINT, signal.SIGTERM)


class Forks:
    """Snakemake's threads may all use it at once. The first job starts the server."""

    def __init__(self) -> None:
        self._server: Popen | None = None
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def run(self, script: str, stage: str, scratch: str) -> int:
        """The job's exit status or, negated, the signal that ended it."""
        request = {"script": script, "stage": stage, "folder": str(Path.cwd()), "scratch": scratch}
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb") as reply:
            with self._lock, os.fdopen(writing, "wb"), suppress(ConnectionError):
                if self._server is None or self._server.poll() is not None:
                    self._start()
                socket.send_fds(self._requests, [json.dumps(request).encode()], [writing])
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


class _Server:
    def __init__(self) -> None:
        self._requests = socket.socket(fileno=os.dup(0))
        self._replies: dict[int, int] = {}  # the pipe that waits for each job
        self._stopped = False

    def serve(self) -> None:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        gc.set_threshold(100_000)
        signal.signal(signal.SIGCHLD, lambda *_: self._report(os.WNOHANG))
        for number in _STOPS:  # the jobs get them too, and their ends are still to be told
            signal.signal(number, lambda *_: setattr(self, "_stopped", True))
        while (received := socket.recv_fds(self._requests, 2**16, 1))[0]:
            request, (reply,) = json.loads(received[0]), received[1]
            for name in (*_FOR_ALL, *_FOR_STAGE.get(request["stage"], ())):
                with suppress(Exception):  # the job reports it, if it needs that library
                    if not self._stopped and callable(found := resolve_name(name)):
                        found()
            if self._stopped:
                os.close(reply)
            else:
                self._fork(reply, request)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self._report(0)

    def _fork(self, reply: int, request: dict[str, str]) -> None:
        gc.freeze()  # a collection would copy every page that holds an object
        signal.pthread_sigmask(signal.SIG_BLOCK, handled := (signal.SIGCHLD, *_STOPS))
        try:
            job = os.fork()
        except OSError as error:  # the other jobs go on
            print(f"Cannot start a job: {error.strerror}.", file=sys.stderr)
            os.write(reply, b"1")
            os.close(reply)
            job = -1
        if job > 0:
            self._replies[job] = reply
        elif not job:
            for descriptor in (self._requests.detach(), *self._replies.values()):
                os.close(descriptor)
            for number in handled:
                signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, handled)
        if not job:
            _become(**request)

    def _report(self, options: int) -> None:
        for job in list(self._replies):
            with suppress(ChildProcessError):  # a later signal has dealt with it
                ended, status = os.waitpid(job, options)
                if ended:
                    with suppress(BrokenPipeError), os.fdopen(self._replies.pop(job), "w") as reply:
                        reply.write(str(os.waitstatus_to_exitcode(status)))


def _become(script: str, stage: str, folder: str, scratch: str) -> NoReturn:
    try:
        with suppress(OSError):
            Path("/proc/self/comm").write_text(stage)  # its name in `top`
        os.chdir(folder)
        os.environ["TMPDIR"] = tempfile.tempdir = scratch
        runpy.run_path(script, run_name="__main__")
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    _Server().serve()
    os._exit(0)  # without taking every module down
