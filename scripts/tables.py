"""The result tables and the verdict."""

from hilbertian.workflow.task import running

with running(snakemake):
    from hilbertian.evaluation.comparison import compare_all
    from hilbertian.report.tables import write_tables
    from hilbertian.workflow.finished import load_results
    from hilbertian.workflow.results_folder import publishing

    plan = snakemake.params.plan
    results = [load_results(each) for each in plan.datasets.values()]
    with publishing(snakemake.params.job.folders.results, "tables") as folder:
        write_tables(compare_all(results), folder)
