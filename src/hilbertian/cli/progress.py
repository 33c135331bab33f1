"""One progress bar for the whole run, in place of Snakemake's many lines."""

import logging
import sys
import time

from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

from hilbertian.cache.atomic import full_disk_in

_BAR = "{percentage:3.0f}% |{bar:20}| {n}/{total} jobs, {elapsed} {desc}"


class Progress(logging.Filter):
    """If `quiet`, holds back what Snakemake logs. Errors are kept, in case no job explains them.

    Where standard error is no terminal, a line for each finished job stands in for the bar.
    """

    def __init__(self, quiet: bool) -> None:
        super().__init__()
        self.idle = False
        self._quiet = quiet
        self._bar: tqdm | None = None
        self._done = self._jobs = 0
        self._errors: list[str] = []
        self._running: dict[int, tuple[str, float]] = {}
        self._finished: list[str] = []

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
                self._running[facts["jobid"]] = title, time.monotonic()
                self._show()
            case LogEvent.JOB_FINISHED if facts["job_id"] in self._running:
                title, since = self._running.pop(facts["job_id"])
                self._finished.append(f"{title} ({time.monotonic() - since:.1f} s)")
            case LogEvent.PROGRESS:
                self._done, self._jobs = facts["done"], facts["total"]
                self._show()
            case _ if idle:
                print("Nothing to be done: the results are up to date.", file=sys.stderr)
            case _ if record.levelno >= logging.ERROR:
                self._errors.append(record.getMessage())
        return False

    def _show(self) -> None:
        total = max(self._jobs - 1, 1)  # `all` does no work; a checkpoint adds jobs
        if not sys.stderr.isatty():
            while self._finished:
                line = f"[{self._done}/{total}] {self._finished.pop(0)}"
                print(line, file=sys.stderr, flush=True)
            return
        if self._bar is None:
            self._bar = tqdm(total=total, bar_format=_BAR, dynamic_ncols=True)
        self._bar.n, self._bar.total = min(self._done, total), total
        self._bar.set_description_str("; ".join(title for title, _ in self._running.values()))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def print_errors(self) -> None:
        text = "\n".join(self._errors)
        if cause := full_disk_in(text):
            text = f"Error: {cause}. Free some space and run again; finished jobs are kept."
        if text:
            print(text, file=sys.stderr)
