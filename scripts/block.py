"""Some rows of a large matrix of squared distances."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.evaluation.results import training_of
    from hilbertian.workflow.candidates import Divided, with_structure
    from hilbertian.workflow.pieces import rows_of, write_block
    from hilbertian.workflow.resources import require_room

    job = snakemake.params.job
    for entry in entries:
        whole = entry.whole
        if whole.stage == "gram":
            samples = training_of(load_dataset(whole.features.path), None)
            require_room(len(samples.y), samples.task.name, job.matrices, job.local)
        else:
            divided = Divided.load(whole.splits)
            samples = training_of(divided.dataset, whole.class_weight)[divided.train]
        distance = with_structure(whole.distance, whole.similarity).fit(samples)
        rows, measures = rows_of(entry, len(samples.y)), distance.measures(samples.views)
        write_block(entry, distance.strips(measures, snakemake.threads, rows))
