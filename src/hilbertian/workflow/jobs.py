"""Jobs: what one process does. Most compute some steps of one stage and one data set."""

import math
import os
import pickle
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from hilbertian.cache import registry
from hilbertian.cache.atomic import atomically
from hilbertian.cache.fingerprints import Fingerprints
from hilbertian.cache.keys import digest
from hilbertian.study.step import Part, Step

if TYPE_CHECKING:
    from hilbertian.study.store import CacheStore

T = TypeVar("T")

# What it takes to start Python, import the libraries and load their compiled code.
_START_SECONDS = 2.0
_LONG_AGO = 10**9  # in seconds since 1970

PART_STAGES = ("block", "fold", "share")


@dataclass(frozen=True)
class Folders:
    results: Path
    cache: Path
    state: Path  # deleting it between runs costs only time

    @classmethod
    def of(cls, workdir: Path, results: Path, cache: Path) -> "Folders":
        return cls(results, cache, workdir / ".snakemake/hilbertian" / digest(str(results))[:8])

    @cached_property
    def parts(self) -> Path:
        return registry.parts_folder(self.cache, self.results)

    def job_file(self, stage: str, key: str) -> Path:
        return self.state / "jobs" / stage / key

    def store(self, threads: int = 1, parts: Sequence[Part] = ()) -> "CacheStore":
        from hilbertian.study.store import CacheStore

        fingerprints = Fingerprints(self.state / "fingerprints.json")
        return CacheStore(
            self.cache, self.parts, threads=threads, fingerprints=fingerprints, parts=parts
        )


@dataclass(frozen=True)
class Job(ABC):
    """A rule passes its process the file of a job, and nothing else that could change the work.

    The output that Snakemake sees lies in a hidden folder, and only stands for what the job made.
    Snakemake deletes outputs as it sees fit, whoever wrote them and whoever else needs them.
    """

    stage: str  # the name of its rule
    folders: Folders

    @property
    @abstractmethod
    def key(self) -> str: ...

    @property
    @abstractmethod
    def name(self) -> str:
        """Its path under logs/, without the ending."""

    @abstractmethod
    def run(self, threads: int, log: Callable[[str], None]) -> None:
        """Do the work, and write the output."""

    @abstractmethod
    def failure(self) -> str:
        """Return the heading of the message that says why it failed."""

    @property
    def output(self) -> Path:
        return self.folders.state / "work" / self.name

    @property
    def file(self) -> Path:
        return self.folders.job_file(self.stage, self.key)

    @property
    def log(self) -> Path:
        return self.folders.results / "logs" / f"{self.name}.log"

    def write_output(self) -> None:
        self.output.parent.mkdir(parents=True, exist_ok=True)
        self.output.touch()

    def set_output(self, is_finished: bool) -> None:
        """Before a run, tell Snakemake whether this job has anything to do.

        All finished jobs get one old time, so that none of them makes another seem out of date.
        """
        if is_finished:
            self.write_output()
            os.utime(self.output, (_LONG_AGO, _LONG_AGO))
        else:
            self.output.unlink(missing_ok=True)

    def save(self) -> None:
        with atomically(self.file) as draft:
            draft.write_bytes(pickle.dumps(self))


@dataclass(frozen=True)
class ResultJob(Job):
    """A job that changes the results folder."""

    plan_key: str
    work: Callable[[], None]

    @property
    def key(self) -> str:
        return self.plan_key[:12]

    @property
    def name(self) -> str:
        return f"{self.stage}.{self.key}"

    @property
    def output(self) -> Path:
        return self.folders.state / "work" / self.stage

    def run(self, threads: int, log: Callable[[str], None]) -> None:
        self.work()
        self.write_output()

    def failure(self) -> str:
        return f"Error in {self.stage}, which writes to {self.folders.results}"

    def __str__(self) -> str:
        return self.stage


@dataclass(frozen=True)
class StepJob(Job):
    """A job that computes whichever of its steps are missing from the cache, or are forced."""

    dataset: str
    steps: Sequence[Step]
    inputs: Mapping[str, list[str]]  # the keys of the jobs that it waits for, by stage
    forced: frozenset[str]  # keys of stored steps to compute again: -R, or damage
    to_do: Sequence[Step]  # those that were missing or forced when it was scheduled
    group: str | None  # the jobs of a group share one allocation on a cluster
    parts: Sequence[Part]  # what other jobs do of its steps' work
    part_jobs: Mapping[str, list[str]]  # those jobs' keys, by stage
    local: bool  # whether it runs on the machine that planned it
    study: Sequence[Step]  # for a job that starts on a Gram matrix, all the steps of its data set

    @cached_property
    def key(self) -> str:
        """It is the same while the job waits for parts, and once those are gone."""
        return digest([[step.key for step in self.steps], self.inputs])[:12]

    @property
    def name(self) -> str:
        ends = dict.fromkeys(slug(step.label) for step in (self.steps[0], self.steps[-1]))
        batch = "-to-".join(ends) + "." if self.steps[0].label else ""
        return f"{slug(self.dataset)}/{self.stage}/{batch}{self.key}"

    def run(self, threads: int, log: Callable[[str], None]) -> None:
        from hilbertian.study.room import require_room

        store = self.folders.store(threads, self.parts)
        for step in self.steps:
            # Asked only now: another project that shares the cache may have written it meanwhile.
            if self._must_compute(step, store):
                log(f"{step.key} {step}".rstrip())
                require_room(self.study, store, solves_here=self.local)
                store.run([step])
        self.write_output()
        for folder in {store.path(part).parent for part in self.parts}:
            shutil.rmtree(folder, ignore_errors=True)

    def failure(self) -> str:
        store = self.folders.store()
        unfinished = [step for step in self.steps if self._must_compute(step, store)]
        return "Error in " + self._title(unfinished[:1]).replace(":", " for", 1)

    def __str__(self) -> str:
        return self._title(self.to_do or self.steps)

    def _must_compute(self, step: Step, store: "CacheStore") -> bool:
        return step.key in self.forced or step not in store

    def _title(self, steps: Sequence[Step]) -> str:
        labels = list(dict.fromkeys(step.label for step in steps))
        detail = str(steps[0]) if len(steps) == 1 else ", ".join(labels)
        count = f" ({len(steps)} entries)" if len(steps) > len(labels) else ""
        return f"{self.stage}: {self.dataset} {detail}".rstrip(": ") + count


def load_job(file: Path) -> Job:
    return pickle.loads(file.read_bytes())


def slug(name: str) -> str:
    """Users' names may hold anything, and a wildcard may not. The key keeps paths distinct."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", name)[:40].strip("-") or "_"


def batches(steps: Sequence[T], seconds: Iterable[float], datasets: int) -> list[list[T]]:
    """Deal the steps into runs of neighbours, of about equal cost.

    With n jobs each, the data sets pay for n × datasets starts, and the last job of all may run
    alone for 1/n of its total. The sum of the two is least at n = √(total / (start × datasets)).
    """
    costs = list(seconds)
    total, before = sum(costs), 0.0
    count = math.ceil(math.sqrt(total / (_START_SECONDS * datasets)))
    runs: dict[int, list[T]] = {}
    for step, cost in zip(steps, costs, strict=True):
        runs.setdefault(int((before + cost / 2) / total * count), []).append(step)
        before += cost
    return list(runs.values())
