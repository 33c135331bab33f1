# What the rules ask about their jobs. A job's name ends in its key.

import math
from functools import partial

from hilbertian.workflow import resources as estimates
from hilbertian.workflow.jobs import slug

# On a cluster, two Snakemake processes share each job's allocation.
SNAKEMAKE_MB = 300


def job(wildcards):
    return experiment.job(wildcards.name.rpartition(".")[2])


def output_of(job):
    """Entries are content-addressed, so the age of a finished job's output is ignored.

    Not so of one that is to do. If its output came just before a checkpoint, Snakemake would drop
    all that waits for it, and end as if the run were complete.
    """
    return str(WORK / job.name) if job.to_do else ancient(str(WORK / job.name))


def inputs(wildcards):
    """The outputs of the jobs that write its entries' inputs. A finished job waits for nothing."""
    this = job(wildcards)
    others = map(experiment.job, [*this.inputs, *this.piece_jobs])
    return [output_of(other) for other in others if this.to_do or not other.to_do]


def every(*stages):
    """The outputs of those stages, for all data sets."""
    return lambda wildcards: sorted(map(output_of, experiment.jobs(*stages)))


def protocol_of(dataset, wildcards):
    """An input that holds its rule back until an adaptive or large data set is planned."""
    if dataset.name not in experiment.plan.datasets:
        (first,) = experiment.schedule.jobs_of(experiment.plan.entries_of(dataset.name))
        checkpoints.protocol.get(dataset=slug(first.dataset), name=first.key)
        experiment.extend(dataset)
    return []


PROTOCOLS = [partial(protocol_of, dataset) for dataset in experiment.datasets]


def plan(wildcards):
    """For the results, which ask for it once it is complete."""
    return experiment.plan


def group_of(wildcards):
    return job(wildcards).group


def needs(wildcards, estimate, of="entries"):
    size = estimates.size_of(job(wildcards).entries[0])
    return [estimate(entry, size) for entry in getattr(job(wildcards), of)]


def useful_threads(wildcards):
    """On one machine, whole jobs side by side use the cores better than threads do."""
    useful = max(needs(wildcards, estimates.threads))
    waiting = sum(bool(other.to_do) for other in experiment.jobs(job(wildcards).stage))
    if waiting and workflow.local_exec:
        return min(useful, max((workflow.resource_settings.cores or 1) // waiting, 1))
    return useful


def memory_mb(wildcards, attempt):
    needed = max(needs(wildcards, estimates.memory_mb))
    return (needed + (0 if workflow.local_exec else SNAKEMAKE_MB)) * 2 ** (attempt - 1)


def minutes(wildcards, attempt):
    seconds = sum(needs(wildcards, estimates.seconds))
    seconds -= sum(needs(wildcards, estimates.taken_over, of="pieces"))
    return (10 + math.ceil(3 * max(seconds, 0) / 60)) * 3 ** (attempt - 1)
