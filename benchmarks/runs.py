"""Whole runs of `hilbertian run`, as a user starts them."""

import csv
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import h5py
import yaml

from benchmarks.measure import measure
from hilbertian.cache.keys import CACHE_STAGES
from hilbertian.cache.values import read_values
from hilbertian.installation import ROOT
from hilbertian.workflow.jobs import PART_STAGES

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
        total = 0.0
        for path in (self.results / "cache" / stage).glob("*.h5"):
            with h5py.File(path) as file:
                total += read_values(file)["cv"].seconds if stage == "cv" else file.attrs["seconds"]
        return total

    def by_stage(self) -> str:
        stages = (stage for stage in (*CACHE_STAGES, *PART_STAGES) if self.job_seconds(stage))
        parts = ", ".join(f"{stage} {self.job_seconds(stage):.1f}" for stage in stages)
        return f"{self.cpu_seconds:.1f} CPU seconds: {parts}"

    def errors(self, metric: str | None = None) -> list[float]:
        """On the test parts, of one method or of all."""
        rows = self.summary("comparisons.csv")
        return [float(row["test_error"]) for row in rows if metric in (None, row["metric"])]

    def summary(self, name: str = "summary.csv") -> list[dict[str, str]]:
        with (self.results / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))


def run(config: Path, *options: str, runs: int = 1, **environment: str) -> Run:
    before = _children_seconds()
    done = measure(lambda: hilbertian("run", config, *options, **environment), runs)
    cpu_seconds = (_children_seconds() - before) / runs
    return Run(config.parent / "results", done.seconds, done.peak_mb, cpu_seconds)


def hilbertian(*words: object, **environment: str) -> str:
    command = [sys.executable, "-m", "hilbertian", *map(str, words)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def configured(parent: Path, **values: Any) -> Path:
    """The config of a new project."""
    config = Path(mkdtemp(dir=parent), "config.yaml")
    config.write_text(yaml.safe_dump(values))
    return config


def release(commit: str, parent: Path) -> dict[str, str]:
    """The environment in which the commands are those of an earlier commit."""
    (folder := parent / commit).mkdir()
    packed = subprocess.check_output(["git", "-C", ROOT, "archive", commit])
    subprocess.run(["tar", "-x", "-C", folder], input=packed, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "src"], check=True)
    return {"PYTHONPATH": str(folder / "src")}


def growth(before: Run, after: Run) -> str:
    time, memory = after.cpu_seconds / before.cpu_seconds, after.peak_mb / before.peak_mb
    return f"{time:.1f}× the CPU time and {memory:.1f}× the memory of the run above"


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system
