"""Move the last run's results aside, and tell the cache which files this run uses."""

from hilbertian.workflow.task import running

with running(snakemake):
    snakemake.params.claim.make()
