"""How alike a data set's bins are, or their ground distance."""

from pathlib import Path

from hilbertian.workflow.task import require_unchanged, running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.hdf5 import save
    from hilbertian.cache.notes import noting
    from hilbertian.readers.bins.similarity import build_similarity, ground_distance

    dataset, params = load_dataset(Path(snakemake.input.features)), snakemake.params
    for entry in entries:
        settings = params.settings[entry.key]
        build = ground_distance if settings.get("ground_distance") else build_similarity
        with noting() as notes:
            matrix = build(settings, dataset.bins, dataset.preprocessing)
        require_unchanged([entry.file] if entry.file else [], params.job)
        save(entry.path, "similarity", entry.parameters | {"notes": notes}, {"matrix": matrix})
