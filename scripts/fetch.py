"""Download a data set's file, or a pretrained model."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.atomic import atomically
    from hilbertian.readers.pretrained.hub import fetch
    from hilbertian.workflow.download import download
    from hilbertian.workflow.stages import Fetch

    for entry in entries:
        if isinstance(entry, Fetch):
            download(entry.url, entry.sha256, entry.path)
        else:
            with atomically(entry.path) as draft:
                draft.write_text(fetch(entry.name)[1])
