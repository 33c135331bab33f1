"""Some rows of a large matrix of squared distances."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.evaluation.results import samples_of
    from hilbertian.workflow.candidates import searched, with_structure
    from hilbertian.workflow.pieces import rows_of, write_block
    from hilbertian.workflow.resources import require_room

    job = snakemake.params.job
    for entry in entries:
        method, dataset = entry.method, load_dataset(entry.method.features.path)
        distance = with_structure(method.distance, method.similarity)
        if entry.whole.stage == "gram":
            require_room(len(dataset.ids), dataset.task, job.matrices, job.local)
            samples = samples_of(dataset, None)
        else:
            samples = samples_of(dataset, method.class_weight)[searched(entry, dataset)[0]]
        rows, values = rows_of(entry, len(samples.y)), samples.views[distance.view]
        write_block(entry, distance.fit(samples).strips(values, snakemake.threads, rows))
