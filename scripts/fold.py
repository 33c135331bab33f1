"""The held-out decisions of some folds of a large search."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.evaluation.results import fold_indices, training_of
    from hilbertian.evaluation.selection import cached_gram
    from hilbertian.workflow.candidates import Divided, spec_of
    from hilbertian.workflow.pieces import splits_of, write_fold

    for entry in entries:
        whole, divided = entry.whole, Divided.load(entry.whole.splits)
        training, train = training_of(divided.dataset, whole.class_weight), divided.train
        gram, grid = cached_gram(divided.gram(whole), train), whole.spec.grid
        backend = spec_of(whole, entry.blocks).backend(training[train], snakemake.threads, gram)
        own, gammas = (
            splits_of(entry, fold_indices(divided.folds[train])),
            grid.gammas(backend.sigma),
        )
        write_fold(entry, backend.cross_validate(own, grid.penalties, gammas) if own else ())
