"""For each method and split: cross-validate the grid, refit, and evaluate on the test set."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.hdf5 import save
    from hilbertian.cache.notes import noting
    from hilbertian.evaluation.results import samples_of
    from hilbertian.evaluation.selection import evaluate
    from hilbertian.evaluation.stored import load_folds
    from hilbertian.workflow.candidates import spec_of
    from hilbertian.workflow.pieces import account_of, pieces_of
    from hilbertian.workflow.stages import path_of

    for entry in entries:
        samples = samples_of(load_dataset(entry.features.path), entry.class_weight)
        pieces, folds = pieces_of(entry, snakemake.params.job.pieces), load_folds(entry.splits.path)
        spec, gram = spec_of(entry, pieces), path_of(entry.gram)
        with noting() as notes:
            evaluation = evaluate(spec, gram, samples, folds, entry.scoring, snakemake.threads)
        seconds, theirs = account_of(pieces)
        values = vars(evaluation) | {"seconds": evaluation.seconds + seconds}
        save(entry.path, "cv", entry.parameters | {"notes": theirs + notes}, values)
