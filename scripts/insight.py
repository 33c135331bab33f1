"""What the report shows of a data set's winner: a map, the bins that matter, near twins."""

from pathlib import Path

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.hdf5 import save
    from hilbertian.evaluation.interpretation.insight import examine
    from hilbertian.evaluation.stored import load_folds
    from hilbertian.workflow.candidates import choose

    dataset, params = load_dataset(Path(snakemake.input.features)), snakemake.params
    for entry in entries:
        chosen = choose(params.candidates, dataset, ensemble=False)
        insight = examine(chosen, load_folds(entry.splits.path), snakemake.threads, entry.with_bins)
        save(entry.path, "insight", vars(chosen.methods[0].method), vars(insight))
