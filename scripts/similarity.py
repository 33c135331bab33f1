"""How alike a data set's bins are, how far apart, or where in a tree."""

from pathlib import Path

from hilbertian.workflow.task import require_unchanged, running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.hdf5 import save
    from hilbertian.cache.notes import noting
    from hilbertian.readers.bins.similarity import build_structure

    dataset, params = load_dataset(Path(snakemake.input.features)), snakemake.params
    for entry in entries:
        settings = params.settings[entry.key]
        with noting() as notes:
            matrix = build_structure(settings, dataset.bins, dataset.preprocessing)
        require_unchanged([entry.file] if entry.file else [], params.job)
        save(entry.path, "similarity", entry.parameters | {"notes": notes}, {"matrix": matrix})
