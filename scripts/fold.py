"""The held-out decisions of some folds of a large search."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.evaluation.results import fold_indices
    from hilbertian.evaluation.selection import cached_gram
    from hilbertian.workflow.candidates import Search
    from hilbertian.workflow.pieces import splits_of, write_fold

    for entry in entries:
        search = Search.of(entry.whole, entry.earlier)
        divided, train, grid = search.divided, search.divided.train, search.spec.grid
        gram = cached_gram(divided.gram(search.entry), train)
        backend = search.spec.backend(search.training[train], snakemake.threads, gram)
        own = splits_of(entry, fold_indices(divided.folds[train]))
        gammas = grid.gammas(backend.sigma)
        write_fold(entry, backend.cross_validate(own, grid.penalties, gammas) if own else ())
