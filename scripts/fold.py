"""The held-out decisions of some folds of a large search."""

from pathlib import Path

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.evaluation.results import samples_of
    from hilbertian.evaluation.selection import cached_gram
    from hilbertian.learning.settings import Grid
    from hilbertian.workflow.candidates import candidate, searched
    from hilbertian.workflow.pieces import splits_of, write_fold
    from hilbertian.workflow.stages import path_of

    dataset, method = load_dataset(Path(snakemake.input.features)), snakemake.params.method
    samples = samples_of(dataset, method.class_weight)
    grid = Grid(method.penalties, method.lambda_factors)
    for entry in entries:
        train, splits = searched(entry, dataset)
        backend = candidate(method, dataset, grid, entry.blocks).backend(
            samples[train], snakemake.threads, cached_gram(path_of(method.gram), train)
        )
        own, gammas = splits_of(entry, splits), grid.gammas(backend.sigma)
        write_fold(entry, backend.cross_validate(own, grid.penalties, gammas) if own else ())
