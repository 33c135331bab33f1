"""A run's plan as one file. The main process works it out once; every job only reads it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hilbertian.cache.atomic import atomically
from hilbertian.cache.keys import digest
from hilbertian.cache.seal import read_seal
from hilbertian.workflow.job import Job

FINGERPRINTS = "fingerprints.json"


def state_folder(workdir: Path, results: Path) -> Path:
    """For the manifest, fingerprints and links. Deleting it between runs costs only time."""
    return workdir / ".snakemake/hilbertian" / digest(str(results))


def is_stored(job: Job) -> bool:
    """Whether the job's file is there, and whole."""
    return job.path.exists() if job.stage == "fetch" else read_seal(job.path) is not None


@dataclass(frozen=True)
class Manifest:
    key: str  # of the results
    results: str
    cache: str
    jobs: dict[str, Job]
    studies: list[dict[str, Any]]
    missing: list[str]  # the jobs whose file was not in the cache, whole, when the run began
    forced: list[str]  # those that were there, and that Snakemake may run all the same
    cores: int | None  # None on a cluster
    state: str  # the `state_folder`
    config: dict[str, Any]
    data: dict[str, dict[str, str]]

    def write(self, path: Path) -> None:
        with atomically(path) as draft:
            draft.write_text(json.dumps(self, default=vars))

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        values = json.loads(path.read_bytes())
        return cls(**values | {"jobs": {key: Job(**job) for key, job in values["jobs"].items()}})

    @property
    def fingerprints(self) -> Path:
        return Path(self.state, FINGERPRINTS)

    def link(self, stage: str, key: str) -> Path:
        """The project's own name for a file in the cache, made when the file's job ends well."""
        return Path(self.state, stage, key)

    def matrices(self, features: str) -> list[Path]:
        """The Gram files of one data set."""
        grams = (job for job in self.jobs.values() if job.stage == "gram")
        return [job.path for job in grams if job.inputs["features"] == features]
