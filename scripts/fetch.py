"""Download a data set's file."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.workflow.download import download

    for entry in entries:
        download(entry.url, entry.sha256, entry.path)
