"""The baselines, on each split."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.hdf5 import save
    from hilbertian.evaluation.baselines import evaluate_baseline
    from hilbertian.workflow.candidates import Divided

    for entry in entries:
        divided = Divided.load(entry.splits)
        result = evaluate_baseline(
            divided.dataset,
            divided.folds,
            baseline=entry.baseline,
            scoring=entry.scoring,
            class_weight=entry.class_weight,
            seed=entry.seed,
            min_prevalence=entry.min_prevalence,
            threads=snakemake.threads,
        )
        save(entry.path, "cv", entry.parameters, vars(result))
