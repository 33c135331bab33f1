"""The report page, its figures, and the provenance."""

import json

from hilbertian.evaluation.stored import load_results
from hilbertian.report.page import write_report
from hilbertian.workflow.provenance import provenance
from hilbertian.workflow.results_folder import publishing
from hilbertian.workflow.task import Task, perform


def report(task: Task) -> None:
    manifest = task.manifest
    outcomes = [load_results(study) for study in manifest.studies]
    origin = provenance(manifest.key, manifest.config, manifest.data)
    with publishing(task.job.path, "report") as folder:
        (folder / "provenance.json").write_text(json.dumps(origin, indent=2) + "\n")
        write_report(outcomes, origin, folder)


perform(report)
