"""The squared distance of every pair of samples."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.gram import record_schoenberg_test, write_gram
    from hilbertian.cache.hdf5 import create
    from hilbertian.workflow.candidates import with_structure
    from hilbertian.workflow.pieces import account_of, pieces_of, read_strips
    from hilbertian.workflow.resources import require_room

    job, threads = snakemake.params.job, snakemake.threads
    for entry in entries:
        dataset = load_dataset(entry.features.path)
        require_room(len(dataset.ids), dataset.task, job.matrices, job.local)
        distance = with_structure(entry.distance, entry.similarity)
        blocks = pieces_of(entry, job.pieces)
        measures = distance.measures(dataset.views)
        strips = read_strips(blocks) if blocks else distance.strips(measures, threads)
        with create(entry.path, "gram", entry.parameters | {"metric": distance.spec}) as file:
            write_gram(file, strips, dataset.ids)
            file.attrs["seconds"] += account_of(blocks)[0]
            if not distance.metric.traits.hilbertian:
                record_schoenberg_test(file)
