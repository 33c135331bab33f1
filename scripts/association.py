"""PERMANOVA for each distance, and the omnibus test over all of them."""

from pathlib import Path

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.hdf5 import save
    from hilbertian.evaluation.interpretation.association import associations
    from hilbertian.workflow.candidates import distance

    dataset, params = load_dataset(Path(snakemake.input.features)), snakemake.params
    for entry in entries:
        distances = {
            name: distance(dataset, metric, similarity, name[2], "none", params.min_prevalence)
            for name, metric, similarity in zip(
                params.distances, entry.metrics, entry.similarity, strict=True
            )
        }
        tests = associations(dataset, distances, params.seed, snakemake.threads)
        save(entry.path, "association", entry.parameters, {"tests": [vars(test) for test in tests]})
