"""One line for each finished job, in place of Snakemake's many."""

import logging
import sys
import time

from snakemake_interface_logger_plugins.common import LogEvent

from hilbertian.cache.atomic import full_disk_in


class Progress(logging.Filter):
    """Holds back all that Snakemake logs. Its errors are kept, in case no job explains them."""

    def __init__(self) -> None:
        super().__init__()
        self._errors: list[str] = []
        self._started: dict[int, tuple[str, float]] = {}
        self._finished: list[str] = []

    def filter(self, record: logging.LogRecord) -> bool:
        facts = vars(record)
        match facts.get("event"):
            case LogEvent.JOB_INFO:
                title = facts.get("rule_msg") or facts["rule_name"]
                self._started[facts["jobid"]] = title, time.monotonic()
            case LogEvent.JOB_FINISHED if facts["job_id"] in self._started:
                title, since = self._started.pop(facts["job_id"])
                if title != "all":
                    self._finished.append(f"{title} ({time.monotonic() - since:.1f} s)")
            case LogEvent.PROGRESS:
                total = str(facts["total"] - 1)  # `all` does no work
                while self._finished:
                    count = f"{facts['done']:>{len(total)}}/{total}"
                    print(f"[{count}] {self._finished.pop(0)}", file=sys.stderr, flush=True)
            case _ if record.getMessage().startswith("Nothing to be done"):
                print("Nothing to be done: the results are up to date.", file=sys.stderr)
            case _ if record.levelno >= logging.ERROR:
                self._errors.append(record.getMessage())
        return False

    def print_errors(self) -> None:
        text = "\n".join(self._errors)
        if cause := full_disk_in(text):
            text = f"Error: {cause}. Free some space and run again; finished jobs are kept."
        if text:
            print(text, file=sys.stderr)
