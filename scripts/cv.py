"""For each method and split: cross-validate the grid, refit, and evaluate on the test set."""

from pathlib import Path

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.hdf5 import save
    from hilbertian.cache.notes import noting
    from hilbertian.evaluation.results import samples_of
    from hilbertian.evaluation.selection import evaluate
    from hilbertian.evaluation.stored import load_folds
    from hilbertian.learning.settings import Grid, Learner
    from hilbertian.workflow.candidates import assemble, distance
    from hilbertian.workflow.pieces import account_of, pieces_of
    from hilbertian.workflow.stages import path_of

    dataset, params = load_dataset(Path(snakemake.input.features)), snakemake.params
    samples = samples_of(dataset, params.class_weight)
    learner = Learner(params.learner, params.solver, params.smooth)
    for entry in entries:
        own = distance(
            dataset,
            params.metric[entry.key],
            entry.similarity,
            params.representation[entry.key],
            params.bin_weights[entry.key],
            params.min_prevalence,
        )
        grid = Grid(params.penalties, params.lambda_factors[entry.key])
        pieces = pieces_of(entry, params.job.pieces)
        method, gram = assemble(own, learner, grid, pieces), path_of(entry.gram)
        folds = load_folds(entry.splits.path)
        with noting() as notes:
            evaluation = evaluate(method, gram, samples, folds, params.scoring, snakemake.threads)
        seconds, theirs = account_of(pieces)
        values = vars(evaluation) | {"seconds": evaluation.seconds + seconds}
        save(entry.path, "cv", entry.parameters | {"notes": theirs + notes}, values)
