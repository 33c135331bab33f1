"""Whole runs of `hilbertian run`, as a user starts them."""

import csv
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import h5py

from benchmarks.measure import measure
from hilbertian.cache.hdf5 import load

_DONE = re.compile(r"^Done: ([\d.]+) CPU seconds", re.MULTILINE)


@dataclass(frozen=True)
class Run:
    results: Path
    seconds: float
    peak_mb: float  # of the largest job
    cpu_seconds: float  # of all its processes

    def job_seconds(self, stage: str) -> float:
        """The CPU time of that stage's jobs."""
        logs = self.results.glob(f"logs/*/{stage}/*.log")
        return sum(float(seconds) for log in logs for seconds in _DONE.findall(log.read_text()))

    def computing_seconds(self, stage: str) -> float:
        """Of `gram` or `cv`, by their own clocks: no start of Python, and no reading of inputs."""
        files = list((self.results / "cache" / stage).glob("*.h5"))
        if stage == "cv":
            return sum(load(file, "cv")["seconds"] for file in files)
        total = 0.0
        for file in files:
            with h5py.File(file) as gram:
                total += gram.attrs["seconds"]
        return total

    def summary(self) -> list[dict[str, str]]:
        with (self.results / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))


def run(config: Path, *options: str, runs: int = 1, **environment: str) -> Run:
    command = [sys.executable, "-m", "hilbertian", "run", str(config), *options]
    before = _children_seconds()
    done = measure(
        lambda: subprocess.run(
            command, env=os.environ | environment, capture_output=True, text=True
        ),
        runs,
    )
    if done.value.returncode:
        raise SystemExit(done.value.stderr)
    cpu_seconds = (_children_seconds() - before) / runs
    return Run(config.parent / "results", done.seconds, done.peak_mb, cpu_seconds)


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system
