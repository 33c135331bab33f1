"""The result tables and the verdict."""

from hilbertian.evaluation.stored import load_results
from hilbertian.report.tables import write_tables
from hilbertian.workflow.results_folder import publishing
from hilbertian.workflow.task import Task, perform


def tables(task: Task) -> None:
    outcomes = [load_results(study) for study in task.manifest.studies]
    with publishing(task.job.path, "tables") as folder:
        write_tables(outcomes, folder)


perform(tables)
