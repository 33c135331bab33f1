"""PERMANOVA for each distance, and the omnibus test over all of them."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.hdf5 import save
    from hilbertian.evaluation.interpretation.association import associations
    from hilbertian.workflow.candidates import Divided, with_structure

    for entry in entries:
        dataset = Divided.load(entry.splits).dataset
        distances = {name: with_structure(*each) for name, each in entry.distances.items()}
        tests = associations(
            dataset, distances, entry.not_confounders, entry.seed, snakemake.threads
        )
        save(entry.path, "association", entry.parameters, {"tests": [vars(test) for test in tests]})
