"""A run's last lines: the verdict, the causes of a failure, or what a dry run would take."""

import os
import shutil
import signal
import sys
from collections import Counter

from hilbertian.errors import InputError, listing
from hilbertian.hardware import memory_limit
from hilbertian.study.plan import plan_study
from hilbertian.study.results_folder import stamp
from hilbertian.study.room import gram_bytes, size_text, solver_bytes
from hilbertian.study.step import Store, in_order
from hilbertian.study.steps.data import Features
from hilbertian.workflow.jobs import Job
from hilbertian.workflow.run import Run
from hilbertian.workflow.worker import DONE, EXITED, FAILED


def print_verdict(run: Run) -> None:
    results = run.folders.results
    _print_kept(run)
    if (results / "verdict.txt").exists() and stamp(results, run.claim().key).exists():
        print(f"\nThe report, tables and models are in {results}\n")
        print((results / "verdict.txt").read_text(encoding="utf-8").rstrip(), flush=True)


def _print_kept(run: Run) -> None:
    """Name the folders that users' files were moved to, which a job can tell only its log."""
    for folder in sorted(run.folders.results.glob("kept-*")):
        if folder.stat().st_ctime >= run.began:
            print(f"Files that were in the way are kept in {folder}", file=sys.stderr)


def print_failures(run: Run) -> bool:
    """Say why each job that this run started did not end well. False if there is none."""
    if not run.plan:
        return False
    _print_kept(run)
    causes: dict[str, list[Job]] = {}
    for job in (*run.schedule.jobs.values(), *run.result_jobs().values()):
        started = job.log.exists() and job.log.stat().st_mtime >= run.began
        if started and (cause := _cause_in(os.fsdecode(job.log.read_bytes()))):
            causes.setdefault(cause, []).append(job)
    for cause, (first, *others) in causes.items():
        also = f" (and {len(others)} more)" if others else ""
        print(f"\n{first.failure()}{also}:\n  {cause}\n  Log: {first.log}", file=sys.stderr)
    if causes:
        print(
            "\nFinished jobs are kept: once the cause is mended, the same command goes on.",
            file=sys.stderr,
        )
    return bool(causes)


def _cause_in(log: str) -> str | None:
    """Return why a job failed, from its log, or None if it ended well."""
    own, _, status = log.partition(f"\n{EXITED}")
    if own.rstrip().rpartition("\n")[2].startswith(DONE):
        return None
    if f"\n{FAILED}" in f"\n{own}":
        return f"\n{own}".rpartition(f"\n{FAILED}")[2].strip()
    if not status.strip().isdecimal():
        return "It did not finish, and neither its log nor Snakemake gives a cause."
    number = int(status) - 128  # as a shell reports a signal
    if number in signal.valid_signals():
        return f"Its process was ended by signal {number} ({signal.strsignal(number)})."
    return f"Its process ended with exit status {int(status)}, and gave no cause."


def print_forecast(run: Run) -> None:
    """Say what a dry run would compute, and whether this machine has room for it."""
    plan, store = run.schedule.plan, run.store
    to_do = {step.key: step for job in run.schedule.jobs.values() for step in job.to_do}
    total, unknown, too_large = 0, [], []
    waiting = [dataset for dataset in plan.config.datasets if dataset.name not in plan.studies]
    for dataset in plan.config.datasets:
        source, steps = plan.sources[dataset.name], plan.steps_of(dataset.name)
        for fetch in source.fetches if source.features.key not in to_do else ():
            to_do.pop(fetch.key, None)
        if dataset in waiting:
            steps = in_order([plan_study(dataset, dataset.protocol, source)])
            to_do |= {step.key: step for step in steps if step not in store}
        if count := sum(step.stage == "gram" and step.key in to_do for step in steps):
            if (samples := _samples(source.features, store)) is None:
                unknown.append(dataset.name)
                continue
            total += count * gram_bytes(samples)
            if (needed := solver_bytes(steps, samples)) > memory_limit():
                too_large.append(f"{dataset.name} needs {size_text(needed)} of memory")
    stages = Counter(step.stage for step in to_do.values())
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


def _samples(features: Features, store: Store) -> int | None:
    if facts := store.facts(features):
        return facts["samples"]
    from hilbertian.readers.formats import count_samples

    source = features.source
    try:
        return count_samples(source) if source.path is None or source.path.exists() else None
    except InputError:
        return None
