"""How a run meets Ctrl-C, SIGTERM and a reader that has gone, as `head` does."""

import io
import os
import signal
import stat
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import Popen
from typing import Any

import psutil

from hilbertian.errors import Terminated
from hilbertian.workflow import worker
from hilbertian.workflow.watchdog import GRACE_SECONDS

_STOPPING = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def stopping_jobs_on_signal() -> Iterator[None]:
    """Stop all jobs on Ctrl-C or SIGTERM, and then raise KeyboardInterrupt or `Terminated`.

    Snakemake would wait for its jobs, and would then report either signal as their failure.
    """
    stopper = threading.Thread(target=_keep_stopping_jobs, daemon=True)
    terminated = threading.Event()
    signals, alarm = os.pipe()
    os.set_blocking(alarm, False)

    def stop(*_: object) -> None:
        if not stopper.is_alive():
            stopper.start()
            raise KeyboardInterrupt

    def interrupt_on_sigterm() -> None:
        # Snakemake sets a handler of its own, but Python writes every signal to this pipe too.
        while os.read(signals, 1)[0] != signal.SIGTERM:
            pass
        terminated.set()
        signal.pthread_kill(main_thread, signal.SIGINT)

    main_thread = threading.get_ident()
    signal.set_wakeup_fd(alarm)
    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, lambda *_: None)
    threading.Thread(target=interrupt_on_sigterm, daemon=True).start()
    try:
        yield
    finally:
        if stopper.is_alive():
            raise Terminated if terminated.is_set() else KeyboardInterrupt


def _keep_stopping_jobs() -> None:
    """Signal the jobs again and again, since Snakemake's threads may be starting one just now."""
    deadline = time.monotonic() + GRACE_SECONDS
    while True:
        number = signal.SIGTERM if time.monotonic() < deadline else signal.SIGKILL
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if worker.__name__ in child.cmdline():
                    child.send_signal(number)
        time.sleep(0.1)


def call_passing_signals_on(command: list[str]) -> int:
    """Run a command that stops its own jobs, and return its exit status."""
    with Popen(command) as child:
        for number in _STOPPING:
            signal.signal(number, lambda received, _: child.send_signal(received))
        return child.wait()


class _ForgivingPipe(io.FileIO):
    """A pipe that drops what nobody is left to read."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def outlive_readers() -> None:
    """Let the run go on when its output's reader exits. Its results are files."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        with suppress(OSError, AttributeError):  # it is no file, or was closed from the start
            if stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode):
                pipe = io.BufferedWriter(_ForgivingPipe(stream.fileno(), "w", closefd=False))
                text = io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True)
                setattr(sys, name, text)
