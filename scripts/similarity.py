"""How alike a data set's bins are, how far apart, or where in a tree."""

from hilbertian.workflow.task import require_unchanged, running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.hdf5 import save
    from hilbertian.cache.notes import noting
    from hilbertian.readers.bins.similarity import build_structure

    for entry in entries:
        dataset = load_dataset(entry.features.path)
        with noting() as notes:
            matrix = build_structure(entry.settings, dataset.bins, dataset.plan)
        require_unchanged([entry.file] if entry.file else [], snakemake.params.job)
        save(entry.path, "similarity", entry.parameters | {"notes": notes}, {"matrix": matrix})
