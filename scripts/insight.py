"""What the report shows of a data set's winner: a map, the bins that matter, near twins."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.hdf5 import save
    from hilbertian.evaluation.interpretation.insight import examine
    from hilbertian.evaluation.stored import load_folds
    from hilbertian.workflow.candidates import choose

    for entry in entries:
        dataset = load_dataset(entry.features.path)
        chosen = choose(entry, dataset, ensemble=False)
        insight = examine(chosen, load_folds(entry.splits.path), snakemake.threads, entry.with_bins)
        save(entry.path, "insight", vars(chosen.methods[0].method), vars(insight))
