"""The result tables and the verdict."""

from hilbertian.workflow.task import running

with running(snakemake):
    from hilbertian.evaluation.stored import load_results
    from hilbertian.report.tables import write_tables
    from hilbertian.workflow.results_folder import publishing

    results = [load_results(files) for files in snakemake.params.datasets]
    with publishing(snakemake.params.job.folders.results, "tables") as folder:
        write_tables(results, folder)
