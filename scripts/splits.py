"""Each repeat's test set and folds."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.hdf5 import save
    from hilbertian.evaluation.results import check_positive
    from hilbertian.evaluation.splits import first_copies, split

    for entry in entries:
        dataset = load_dataset(entry.features.path)
        duplicates = len(dataset.ids) - len(set(first_copies(dataset.counts)))
        check_positive(entry.positive, dataset)
        folds = split(
            dataset,
            test_fraction=entry.test_fraction,
            outer_folds=entry.outer_folds,
            folds=entry.folds,
            duplicates=entry.duplicates,
            seed=entry.seed,
            repeat=entry.repeat,
            every_class=entry.every_class,
        )
        save(entry.path, "splits", entry.parameters, {"folds": folds, "duplicates": duplicates})
