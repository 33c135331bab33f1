"""The bins that a data set's model relies on."""

from pathlib import Path

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.hdf5 import save
    from hilbertian.evaluation.final import important_bins
    from hilbertian.workflow.candidates import choose

    dataset, params = load_dataset(Path(snakemake.input.features)), snakemake.params
    for entry in entries:
        chosen = choose(params.candidates, dataset, params.ensemble)
        save(entry.path, "importance", {}, vars(important_bins(chosen, snakemake.threads)))
