"""One progress bar for the whole run, in place of Snakemake's many lines."""

import logging
import os
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

from hilbertian.cache.atomic import full_disk_in
from hilbertian.workflow.worker import SO_FAR

_BAR = "{percentage:3.0f}% |{bar:20}| {n}/{total} jobs, {elapsed} {desc}"
_BAR_SECONDS = 1.0
_LINE_SECONDS = 30.0


@dataclass(frozen=True)
class _Running:
    title: str
    log: Path
    since: float

    def __str__(self) -> str:
        """With how far it has come, if the last line of its log says so."""
        with suppress(OSError), self.log.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 200, 0))
            last = os.fsdecode(file.read()).rstrip().rpartition("\n")[2]
            if last.startswith(SO_FAR):
                return f"{self.title} ({last.removeprefix(SO_FAR)})"
        return self.title


class Progress(logging.Filter):
    """If `quiet`, holds back what Snakemake logs. Errors are kept, in case no job explains them.

    Where standard error is no terminal, a line for each finished job stands in for the bar,
    with one now and then for a job that takes long.
    """

    def __init__(self, quiet: bool) -> None:
        super().__init__()
        self.idle = False
        self._quiet = quiet
        self._bar: tqdm | None = None
        self._done = self._jobs = 0
        self._errors: list[str] = []
        self._running: dict[int, _Running] = {}
        self._finished: list[str] = []
        self._closed, self._drawing = threading.Event(), threading.Lock()
        if quiet:
            threading.Thread(target=self._follow, daemon=True).start()

    def filter(self, record: logging.LogRecord) -> bool:
        idle = str(record.msg).startswith("Nothing to be done")
        self.idle |= idle
        if not self._quiet:
            return True
        facts = vars(record)
        match facts.get("event"):
            case LogEvent.RUN_INFO if "stats" in facts:
                self._jobs = facts["stats"]["total"]
            case LogEvent.JOB_INFO if facts["rule_name"] != "all":
                title = facts.get("rule_msg") or facts["rule_name"]
                log = Path(*facts["log"])
                self._running[facts["jobid"]] = _Running(title, log, time.monotonic())
                self._show()
            case LogEvent.JOB_FINISHED if facts["job_id"] in self._running:
                job = self._running.pop(facts["job_id"])
                self._finished.append(f"{job.title} ({time.monotonic() - job.since:.1f} s)")
            case LogEvent.PROGRESS:
                self._done, self._jobs = facts["done"], facts["total"]
                self._show()
            case _ if idle:
                print("Nothing to be done: the results are up to date.", file=sys.stderr)
            case _ if record.levelno >= logging.ERROR:
                self._running.pop(facts.get("jobid", -1), None)
                self._errors.append(record.getMessage())
        return False

    def _follow(self) -> None:
        terminal = sys.stderr.isatty()
        while not self._closed.wait(_BAR_SECONDS if terminal else _LINE_SECONDS):
            jobs = list(self._running.values())
            if terminal and jobs:
                self._show()
            elif long := [job for job in jobs if time.monotonic() - job.since > _LINE_SECONDS]:
                print(f"Still running: {'; '.join(map(str, long))}", file=sys.stderr, flush=True)

    def _show(self) -> None:
        total = max(self._jobs - 1, 1)  # `all` does no work; a checkpoint adds jobs
        if not sys.stderr.isatty():
            while self._finished:
                line = f"[{self._done}/{total}] {self._finished.pop(0)}"
                print(line, file=sys.stderr, flush=True)
            return
        with self._drawing:
            if self._bar is None:
                self._bar = tqdm(total=total, bar_format=_BAR, dynamic_ncols=True)
            self._bar.n, self._bar.total = min(self._done, total), total
            self._bar.set_description_str("; ".join(map(str, list(self._running.values()))))

    def close(self) -> None:
        self._closed.set()
        if self._bar is not None:
            self._bar.close()

    def print_errors(self) -> None:
        text = "\n".join(self._errors)
        if cause := full_disk_in(text):
            text = f"Error: {cause}. Free some space and run again; finished jobs are kept."
        if text:
            print(text, file=sys.stderr)
