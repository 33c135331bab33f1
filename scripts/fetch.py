"""Download a data set's file."""

from hilbertian.workflow.download import download
from hilbertian.workflow.task import Task, perform


def fetch(task: Task) -> None:
    download(**task.job.parameters, path=task.job.path)


perform(fetch)
