"""The bins that a data set's model relies on."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.hdf5 import save
    from hilbertian.evaluation.final import important_bins
    from hilbertian.workflow.candidates import choose

    for entry in entries:
        dataset = load_dataset(entry.features.path)
        chosen = choose(entry, dataset, entry.ensemble)
        save(entry.path, "importance", {}, vars(important_bins(chosen, snakemake.threads)))
