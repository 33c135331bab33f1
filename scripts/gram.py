"""The squared distance of every pair of samples."""

from pathlib import Path

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.features import load_dataset
    from hilbertian.cache.gram import record_schoenberg_test, write_gram
    from hilbertian.cache.hdf5 import create
    from hilbertian.learning.distance import Distance
    from hilbertian.representations.representation import Representation
    from hilbertian.workflow.candidates import structure
    from hilbertian.workflow.pieces import account_of, pieces_of, read_strips
    from hilbertian.workflow.resources import require_room

    dataset, params = load_dataset(Path(snakemake.input.features)), snakemake.params
    threads = snakemake.threads
    require_room(len(dataset.ids), dataset.task, params.matrices, params.job.local)
    for entry in entries:
        representation = Representation(params.representation[entry.key])
        distance = Distance(params.metric[entry.key], structure(entry.similarity), representation)
        blocks = pieces_of(entry, params.job.pieces)
        strips = read_strips(blocks) if blocks else distance.strips(dataset.counts, threads)
        with create(entry.path, "gram", entry.parameters) as file:
            write_gram(file, strips, dataset.ids)
            file.attrs["seconds"] += account_of(blocks)[0]
            if not distance.metric.traits.hilbertian:
                record_schoenberg_test(file)
