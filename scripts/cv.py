"""For each method and split: cross-validate the grid, refit, and evaluate on the test set."""

from pathlib import Path

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.hdf5 import save
    from hilbertian.cache.notes import noting
    from hilbertian.evaluation.selection import evaluate
    from hilbertian.evaluation.stored import load_folds
    from hilbertian.learning.grids import Grid
    from hilbertian.workflow.candidates import candidate

    dataset, params = load_dataset(Path(snakemake.input.features)), snakemake.params
    for entry in entries:
        grid = Grid(params.penalties, params.lambda_factors[entry.key])
        method, folds = candidate(entry, grid, params.class_weight), load_folds(entry.splits.path)
        with noting() as notes:
            evaluation = evaluate(method, dataset, folds, params.scoring, snakemake.threads)
        save(entry.path, "cv", entry.parameters | {"notes": notes}, vars(evaluation))
