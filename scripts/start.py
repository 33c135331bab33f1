"""Move the last run's results aside, and record the key of this run's."""

from hilbertian.workflow import results_folder
from hilbertian.workflow.task import Task, perform


def start(task: Task) -> None:
    results_folder.start(task.job.path, task.manifest.key)


perform(start)
