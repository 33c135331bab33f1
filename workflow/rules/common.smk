# What the rules ask about their jobs. A job's name ends in its key.

import math
import re
from functools import partial

from hilbertian.workflow import resources as estimates
from hilbertian.workflow import worker
from hilbertian.workflow.jobs import slug
from hilbertian.workflow.run import is_pattern

# On a cluster, two Snakemake processes share each job's allocation.
SNAKEMAKE_MB = 300

# Every rule runs this. A process that is killed cannot say so itself, so the shell logs its status.
RUN_JOB = (
    f"{{params.python}} -P -m {worker.__name__} {{params.job.file:q}} {{threads}} >{{log:q}} 2>&1"
    f" || {{{{ status=$?; printf '\\n{worker.EXITED}%s\\n' $status >>{{log:q}}; exit $status; }}}}"
)


def python(wildcards):
    return experiment.python


def job(wildcards):
    return experiment.job(wildcards.stage, wildcards.name.rpartition(".")[2])


def output_of(job):
    return WORK / job.name


def needed(stage):
    """An input: the jobs of that stage whose steps are among the fields of this job's steps."""

    def outputs(wildcards):
        this = job(wildcards)
        others = [experiment.job(stage, key) for key in this.inputs.get(stage, ())]
        others += [experiment.job(stage, key) for key in this.part_jobs.get(stage, ())]
        # A finished job waits for nothing.
        return [output_of(other) for other in others if this.to_do or not other.to_do]

    return outputs


def every(*stages):
    """An input: all the jobs of those stages, for all data sets."""
    return lambda wildcards: sorted(map(output_of, experiment.jobs(*stages)))


def protocol_of(dataset, wildcards):
    """An input that holds its rule back until an adaptive or large data set is planned."""
    if dataset.name not in experiment.plan.studies:
        (first,) = experiment.schedule.jobs_of(experiment.plan.steps_of(dataset.name))
        checkpoints.protocol.get(dataset=slug(first.dataset), name=first.key)
        experiment.extend(dataset)
    return []


PROTOCOLS = [partial(protocol_of, dataset) for dataset in experiment.datasets]


def group_of(wildcards):
    return job(wildcards).group


def estimated(estimate, wildcards, of="steps"):
    size = estimates.size_of(job(wildcards).steps[0], experiment.store)
    return [estimate(step, size) for step in getattr(job(wildcards), of)]


def useful_threads(wildcards):
    """On one machine, whole jobs side by side use the cores better than threads do."""
    useful = max(estimated(estimates.threads, wildcards))
    waiting = sum(bool(other.to_do) for other in experiment.jobs(wildcards.stage))
    if waiting and workflow.local_exec:
        return min(useful, max((workflow.resource_settings.cores or 1) // waiting, 1))
    return useful


def memory_mb(wildcards, attempt):
    most = max(estimated(estimates.memory_mb, wildcards))
    return (most + (0 if workflow.local_exec else SNAKEMAKE_MB)) * 2 ** (attempt - 1)


def minutes(wildcards, attempt):
    seconds = sum(estimated(estimates.seconds, wildcards))
    seconds -= sum(estimated(estimates.taken_over, wildcards, of="parts"))
    return (10 + math.ceil(3 * max(seconds, 0) / 60)) * 3 ** (attempt - 1)


RESULT_JOBS = experiment.prepare_result_jobs()
# A name that Snakemake would take for a pattern is written, but cannot be asked for.
RESULT_FILES = "|".join(
    re.escape(name) for name in experiment.result_files if not is_pattern(name)
)


def writer_of(wildcards):
    """An input: the job that writes a result file."""
    return WORK / experiment.result_files[wildcards.file]
