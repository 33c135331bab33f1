"""Each repeat's test set and folds."""

from pathlib import Path

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.hdf5 import save
    from hilbertian.evaluation.results import check_positive
    from hilbertian.evaluation.splits import first_copies, split

    dataset, params = load_dataset(Path(snakemake.input.features)), snakemake.params
    duplicates = len(dataset.ids) - len(set(first_copies(dataset.counts)))
    for entry in entries:
        check_positive(entry.positive, dataset)
        folds = split(
            dataset,
            test_fraction=params.test_fraction,
            outer_folds=params.outer_folds,
            folds=params.folds,
            duplicates=params.duplicates,
            seed=params.seed,
            repeat=entry.repeat,
            every_class=entry.every_class,
        )
        save(entry.path, "splits", entry.parameters, {"folds": folds, "duplicates": duplicates})
