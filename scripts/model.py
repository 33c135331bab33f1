"""Refit a data set's winner or ensemble, to predict with."""

from pathlib import Path

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.evaluation.final import refit
    from hilbertian.evaluation.stored import load_folds
    from hilbertian.model.file import save_model
    from hilbertian.workflow.candidates import choose

    dataset, params = load_dataset(Path(snakemake.input.features)), snakemake.params
    for entry in entries:
        chosen = choose(params.candidates, dataset, params.ensemble, params.job.pieces)
        folds = load_folds(entry.splits.path)
        save_model(entry.path, refit(chosen, folds, snakemake.threads))
