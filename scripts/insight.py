"""What the report shows of a data set's winner: a map, the bins that matter, near twins."""

from pathlib import Path

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.hdf5 import save
    from hilbertian.evaluation.insight import examine
    from hilbertian.evaluation.stored import load_folds
    from hilbertian.workflow.candidates import find_winner

    dataset, params = load_dataset(Path(snakemake.input.features)), snakemake.params
    for entry in entries:
        winner = find_winner(params.candidates)
        insight = examine(winner, dataset, load_folds(entry.splits.path), snakemake.threads)
        save(entry.path, "insight", vars(winner.method), vars(insight))
