"""The baselines, on each split."""

from pathlib import Path

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.hdf5 import save
    from hilbertian.evaluation.baselines import evaluate_baseline
    from hilbertian.evaluation.stored import load_folds

    dataset, params = load_dataset(Path(snakemake.input.features)), snakemake.params
    for entry in entries:
        result = evaluate_baseline(
            dataset,
            load_folds(entry.splits.path),
            baseline=params.baseline[entry.key],
            scoring=params.scoring,
            class_weight=params.class_weight,
            seed=params.seed,
            protocol=params.protocol,
            min_prevalence=params.min_prevalence,
            threads=snakemake.threads,
        )
        save(entry.path, "cv", entry.parameters, vars(result))
