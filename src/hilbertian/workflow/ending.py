"""A run's last lines: the verdict, the causes of a failure, or what a dry run would take."""

import os
import shutil
import sys
from collections import Counter

from hilbertian.cache.seal import read_seal
from hilbertian.errors import InputError, listing
from hilbertian.hardware import memory_limit
from hilbertian.workflow.jobs import Job
from hilbertian.workflow.plan import plan_dataset
from hilbertian.workflow.resources import exact_solver_mb, gram_bytes, size_text
from hilbertian.workflow.results_folder import stamp
from hilbertian.workflow.run import Run
from hilbertian.workflow.stages import Features
from hilbertian.workflow.task import DONE, FAILED

_RESULTS = {"tables": "tables", "report": "report", "publish": "models"}


def print_verdict(run: Run) -> None:
    results = run.folders.results
    _print_kept(run)
    if (results / "verdict.txt").exists() and stamp(results, run.claim().key).exists():
        print(f"\nThe report, tables and models are in {results}\n")
        print((results / "verdict.txt").read_text(encoding="utf-8").rstrip(), flush=True)


def _print_kept(run: Run) -> None:
    """Said at the end too, since a job that moves a file can tell only its log."""
    for folder in sorted(run.folders.results.glob("kept-*")):
        if folder.stat().st_ctime >= run.began:
            print(f"Files that were in the way are kept in {folder}", file=sys.stderr)


def print_failures(run: Run) -> bool:
    """Say why each job that this run started did not end well. False if there is none."""
    if not run.plan:
        return False
    _print_kept(run)
    causes: dict[str, list[Job]] = {}
    for job in (*run.schedule.jobs.values(), *(Job(stage, run.folders) for stage in _RESULTS)):
        if not job.log.exists() or job.log.stat().st_mtime < run.began:
            continue
        text = os.fsdecode(job.log.read_bytes()).strip()
        if text.rpartition("\n")[2].startswith(DONE):
            continue
        cause = "It did not finish, and neither its log nor Snakemake gives a cause."
        if FAILED in text:
            cause = f"\n{text}".rpartition(f"\n{FAILED}")[2]
        causes.setdefault(cause, []).append(job)
    for cause, (first, *others) in causes.items():
        what = f"The {_RESULTS.get(first.stage)} could not be written"
        if first.entries:
            what = "Error in " + first.title(
                [*filter(first.must_write, first.entries)][:1]
            ).replace(":", " for", 1)
        also = f" (and {len(others)} more)" if others else ""
        print(f"\n{what}{also}:\n  {cause}\n  Log: {first.log}", file=sys.stderr)
    if causes:
        print(
            "\nFinished jobs are kept: once the cause is mended, the same command goes on.",
            file=sys.stderr,
        )
    return bool(causes)


def print_forecast(run: Run) -> None:
    plan = run.schedule.plan
    entries = {entry.key: entry for job in run.schedule.jobs.values() for entry in job.to_do}
    total, unknown, too_large = 0, [], []
    waiting = [dataset for dataset in plan.config.datasets if dataset.name not in plan.datasets]
    for dataset in plan.config.datasets:
        source = plan.sources[dataset.name]
        for fetch in source.fetches if source.features.key not in entries else ():
            entries.pop(fetch.key, None)
        planned = plan.datasets.get(dataset.name) or plan_dataset(dataset, dataset.protocol, source)
        if dataset in waiting:
            entries |= {entry.key: entry for entry in planned.entries if not entry.is_stored()}
        if count := sum(e.stage == "gram" and e.key in entries for e in planned.entries):
            if (samples := _samples(source.features)) is None:
                unknown.append(dataset.name)
                continue
            total += count * gram_bytes(samples)
            needed = exact_solver_mb(samples, dataset.source.task) * 1e6
            if needed > memory_limit():
                too_large.append(f"{dataset.name} needs {size_text(needed)} of memory")
    stages = Counter(entry.stage for entry in entries.values())
    print(f"\nTo compute: {', '.join(f'{n} {stage}' for stage, n in stages.items()) or 'nothing'}.")
    if waiting:
        names = listing(dataset.name for dataset in waiting)
        print(f"For {names} this is an estimate: the plan is settled once the features exist.")
    cache = run.folders.cache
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


def _samples(features: Features) -> int | None:
    if sizes := read_seal(features.path):
        return sizes["samples"]
    from hilbertian.readers.formats import count_samples

    source = features.source
    try:
        return count_samples(source) if source.path is None or source.path.exists() else None
    except InputError:
        return None
