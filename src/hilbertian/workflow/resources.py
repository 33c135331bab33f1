"""The threads, memory, time and disk that a job needs, from the size of its data.

The factors were measured on the paper's data sets and rounded up. A cluster job that outgrows
them is tried again with more.
"""

import math
from dataclasses import dataclass
from pathlib import Path

from hilbertian.cache.seal import read_seal
from hilbertian.hardware import BYTES_PER_PAIR
from hilbertian.metrics.parameters import traits
from hilbertian.workflow.job import Job

_INTERPRETER_MB = 500
_LANDMARKS = 1024


@dataclass(frozen=True)
class Size:
    """The defaults stand in until the features exist, which is before a job is started."""

    samples: int = 1000
    bins: int = 1000
    entries: int = 100_000
    classes: int = 2


def size_of(job: Job) -> Size:
    features = job.inputs.get("features")
    return Size(**(read_seal(Path(features)) or {})) if features else Size()


def gram_bytes(samples: int) -> int:
    return 8 * samples**2


def exact_solver_mb(samples: int) -> int:
    return _INTERPRETER_MB + math.ceil(BYTES_PER_PAIR * samples**2 / 1e6)


def useful_threads(job: Job) -> int:
    if job.stage == "features":
        return 4 if job.parameters["format"] in ("images", "corel1000") else 1
    if job.stage in ("splits", "similarity"):
        return 1
    samples = size_of(job).samples
    if job.stage == "gram" and job.inputs["similarity"]:
        samples *= 8
    return min(max(samples // 2000, 1), 8)


def memory_mb(job: Job) -> int:
    size = size_of(job)
    if job.stage == "features":
        # Photos are reduced one by one; anything else unpacks to many times its size.
        photos = job.parameters["format"] in ("images", "corel1000")
        megabytes = _raw_bytes(job) / 1e6
        return 2 * _INTERPRETER_MB + math.ceil(
            min(20 * megabytes, 4000) if photos else 60 * megabytes
        )
    total = _INTERPRETER_MB + (120 * size.entries + 200 * size.bins) / 1e6
    exact = job.parameters.get("solver") == "exact"
    if _has_structure(job):
        total += 48 * min(size.bins, 8192) ** 2 / 1e6
    if job.stage == "gram":
        total += 32 * min(size.samples, 2048) * size.samples / 1e6
        if not traits(job.parameters["metric"]).hilbertian:  # for Schoenberg's test
            total += 4 * size.samples**2 / 1e6
    elif exact:
        total += exact_solver_mb(size.samples) - _INTERPRETER_MB
    elif "solver" in job.parameters:
        total += (16 * _LANDMARKS * size.samples + 100 * size.entries) / 1e6
    elif job.stage == "baseline":
        total += 200 * size.samples * (8 + size.classes) * 8 / 1e6
    return math.ceil(total)


def minutes(job: Job) -> int:
    """On one core, with a margin of about ten times."""
    size = size_of(job)
    pairs = size.samples**2 if job.parameters.get("solver") != "features" else size.samples * 4096
    filled = size.entries / size.samples
    seconds = 0.0
    if job.stage == "features":
        seconds = _raw_bytes(job) / 2e5
    elif job.stage in ("gram", "insight"):
        cost = traits(job.parameters.get("metric", {})).cost
        seconds = pairs * (1e-6 + 1e-8 * filled * max(cost, 100 if _has_structure(job) else 1))
    elif job.stage in ("cv", "baseline", "model"):
        paths = len(job.parameters.get("lambda_factors") or [0]) * job.context.get("folds", 10)
        seconds = pairs * size.classes * paths * 1e-8
    return 10 + math.ceil(seconds / 60)


def _has_structure(job: Job) -> bool:
    parts = [job.inputs, *job.inputs.get("candidates", [])]
    return job.stage == "similarity" or any(part.get("similarity") for part in parts)


def _raw_bytes(job: Job) -> int:
    downloads = sum(Path(file).stat().st_size for file in job.after if Path(file).exists())
    return job.context["bytes"] + downloads
