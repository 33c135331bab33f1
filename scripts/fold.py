"""The held-out decisions of some folds of a large search."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.evaluation.results import samples_of
    from hilbertian.evaluation.selection import cached_gram
    from hilbertian.workflow.candidates import searched, spec_of
    from hilbertian.workflow.pieces import splits_of, write_fold
    from hilbertian.workflow.stages import path_of

    for entry in entries:
        method, dataset = entry.method, load_dataset(entry.method.features.path)
        samples, grid = samples_of(dataset, method.class_weight), method.spec.grid
        train, splits = searched(entry, dataset)
        backend = spec_of(method, entry.blocks).backend(
            samples[train], snakemake.threads, cached_gram(path_of(method.gram), train)
        )
        own, gammas = splits_of(entry, splits), grid.gammas(backend.sigma)
        write_fold(entry, backend.cross_validate(own, grid.penalties, gammas) if own else ())
