"""Raw files to labelled histograms."""

from hilbertian.cache.features import save_dataset
from hilbertian.readers.formats import read_dataset
from hilbertian.workflow.sources import source_from
from hilbertian.workflow.task import Task, perform


def features(task: Task) -> None:
    job = task.job
    dataset = read_dataset(source_from(job.context["source"]), threads=task.threads)
    task.require_unchanged_data()
    save_dataset(job.path, dataset, job.parameters)


perform(features)
