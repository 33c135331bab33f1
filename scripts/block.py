"""Some rows of a large matrix of squared distances."""

from pathlib import Path

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.evaluation.results import samples_of
    from hilbertian.workflow.candidates import distance_of, searched
    from hilbertian.workflow.pieces import rows_of, write_block
    from hilbertian.workflow.resources import require_room

    dataset, params = load_dataset(Path(snakemake.input.features)), snakemake.params
    distance, counts = distance_of(params.method, dataset), dataset.counts
    for entry in entries:
        if entry.whole.stage == "gram":
            require_room(len(dataset.ids), dataset.task, params.matrices, params.job.local)
        else:
            training = samples_of(dataset, params.method.class_weight)[searched(entry, dataset)[0]]
            distance, counts = distance.fit(training), training.counts
        rows = rows_of(entry, counts.shape[0])
        write_block(entry, distance.strips(counts, snakemake.threads, rows))
