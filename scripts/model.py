"""Refit a data set's winner, to predict with."""

from pathlib import Path

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.evaluation.stored import load_folds
    from hilbertian.evaluation.winner import refit
    from hilbertian.model.file import save_model
    from hilbertian.workflow.candidates import find_winner

    dataset, params = load_dataset(Path(snakemake.input.features)), snakemake.params
    for entry in entries:
        winner = find_winner(params.candidates)
        folds = load_folds(entry.splits.path)
        save_model(entry.path, refit(winner, dataset, folds, snakemake.threads))
