"""Raw files to labelled histograms."""

from hilbertian.workflow.task import require_unchanged, running

with running(snakemake) as entries:
    from hilbertian.cache.features import save_dataset
    from hilbertian.evaluation.checks.independence import kept_apart
    from hilbertian.readers.formats import check_learnable, read_dataset
    from hilbertian.shares import joining
    from hilbertian.workflow.download import dropping_if_unreadable
    from hilbertian.workflow.pieces import done_by, pieces_of

    for entry in entries:
        pieces = pieces_of(entry, snakemake.params.job.pieces)
        with dropping_if_unreadable(entry.files.get("path")), joining(done_by(pieces)):
            dataset = read_dataset(entry.source, threads=snakemake.threads)
            check_learnable(dataset)
        dataset = kept_apart(dataset, entry.source)
        require_unchanged(entry.files.values(), snakemake.params.job)
        save_dataset(entry.path, dataset, entry.parameters)
