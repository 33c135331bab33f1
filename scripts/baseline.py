"""The baselines, on each split."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.hdf5 import save
    from hilbertian.evaluation.baselines import evaluate_baseline
    from hilbertian.evaluation.stored import load_folds

    for entry in entries:
        dataset = load_dataset(entry.features.path)
        result = evaluate_baseline(
            dataset,
            load_folds(entry.splits.path),
            baseline=entry.baseline,
            scoring=entry.scoring,
            class_weight=entry.class_weight,
            seed=entry.seed,
            protocol=entry.protocol,
            min_prevalence=entry.min_prevalence,
            threads=snakemake.threads,
        )
        save(entry.path, "cv", entry.parameters, vars(result))
