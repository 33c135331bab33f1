"""Refit a data set's winner or ensemble, to predict with."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.evaluation.final import refit
    from hilbertian.evaluation.stored import load_folds
    from hilbertian.model.file import save_model
    from hilbertian.workflow.candidates import choose

    for entry in entries:
        dataset = load_dataset(entry.features.path)
        chosen = choose(entry, dataset, entry.ensemble, snakemake.params.job.pieces)
        folds = load_folds(entry.splits.path)
        save_model(entry.path, refit(chosen, folds, entry.search_again, snakemake.threads))
