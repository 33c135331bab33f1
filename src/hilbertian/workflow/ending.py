"""A run's last lines: the verdict, the causes of a failure, or what a dry run would take."""

import os
import shutil
import sys
from collections import Counter
from pathlib import Path

from hilbertian.cache.seal import read_seal
from hilbertian.errors import InputError, listing
from hilbertian.hardware import memory_limit
from hilbertian.workflow.capacity import size_text
from hilbertian.workflow.job import DONE, FAILED, Job
from hilbertian.workflow.manifest import Manifest
from hilbertian.workflow.resources import exact_solver_mb, gram_bytes
from hilbertian.workflow.sources import source_from
from hilbertian.workflow.wiring import Wiring


def print_verdict(run: Wiring) -> None:
    results = Path(run.manifest.results)
    if Path(run.stamp).exists() and (results / "verdict.txt").exists():
        print(f"\nThe report, tables and models are in {results}\n")
        print((results / "verdict.txt").read_text(encoding="utf-8").rstrip(), flush=True)


def print_failures(run: Wiring) -> bool:
    """Say why each job that this run started did not end well. False if there is none."""
    causes: dict[str, list[Job]] = {}
    for job in run.manifest.jobs.values():
        log = run.log_of(job)
        if not log.exists() or log.stat().st_mtime < run.started:
            continue
        text = os.fsdecode(log.read_bytes()).strip()
        if FAILED in text:
            causes.setdefault(f"\n{text}".rpartition(f"\n{FAILED}")[2], []).append(job)
        elif not text.endswith(DONE):
            cause = "It stopped without a message: it was killed, or ran out of memory or disk."
            if text.startswith("Traceback"):  # before its work began, as when a library is missing
                cause = text.rpartition("\n")[2]
            causes.setdefault(cause, []).append(job)
    for cause, (first, *others) in causes.items():
        also = f" (and {len(others)} more)" if others else ""
        print(f"\nError in {first.stage} for {first.title}{also}:\n  {cause}", file=sys.stderr)
        print(f"  Log: {run.log_of(first).resolve()}", file=sys.stderr)
    if causes:
        print(
            "\nFinished jobs are kept: once the cause is mended, the same command goes on.",
            file=sys.stderr,
        )
    return bool(causes)


def print_forecast(manifest: Manifest) -> None:
    to_do = {*manifest.missing, *manifest.forced}
    jobs = [job for key, job in manifest.jobs.items() if key in to_do]
    stages = Counter(job.stage for job in jobs)
    print(f"\nTo compute: {', '.join(f'{n} {stage}' for stage, n in stages.items()) or 'nothing'}.")
    matrices = Counter(job.inputs["features"] for job in jobs if job.stage == "gram")
    total, unknown, too_large = 0, [], []
    for features, count in matrices.items():
        job = manifest.jobs[Path(features).stem]
        if (samples := _samples(job)) is None:
            unknown.append(job.title)
        else:
            total += count * gram_bytes(samples)
            if (needed := exact_solver_mb(samples) * 1e6) > memory_limit():
                too_large.append(f"{job.title} needs {size_text(needed)} of memory")
    cache = Path(manifest.cache)
    free = shutil.disk_usage(next(path for path in (cache, *cache.parents) if path.exists())).free
    print(f"Disk: about {size_text(total)} for new Gram matrices; {size_text(free)} is free.")
    if total > free:
        too_large.append("the Gram matrices do not fit on the disk")
    if too_large:
        print(
            f"This machine, with {size_text(memory_limit())} of memory, would refuse the run: "
            f"{'; '.join(too_large)}. Set `solver: features`, which needs no n × n matrix."
        )
    if unknown:
        print(f"That leaves out {listing(unknown)}, whose samples cannot be counted yet.")


def _samples(features: Job) -> int | None:
    if sizes := read_seal(features.path):
        return sizes["samples"]
    from hilbertian.readers.formats import count_samples

    source = source_from(features.context["source"])
    try:
        return count_samples(source) if source.path is None or source.path.exists() else None
    except InputError:
        return None
