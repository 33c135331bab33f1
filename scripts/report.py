"""The report page, its figures, and the provenance."""

import json

from hilbertian.workflow.task import running

with running(snakemake):
    from hilbertian.evaluation.comparison import compare_all
    from hilbertian.report.page import write_report
    from hilbertian.workflow.finished import load_results
    from hilbertian.workflow.provenance import provenance
    from hilbertian.workflow.results_folder import publishing

    plan = snakemake.params.plan
    results = [load_results(each) for each in plan.datasets.values()]
    origin = provenance(plan)
    with publishing(snakemake.params.job.folders.results, "report") as folder:
        (folder / "provenance.json").write_text(json.dumps(origin, indent=2) + "\n")
        write_report(compare_all(results), origin, folder)
