"""The baselines, on each split."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.hdf5 import save
    from hilbertian.shares import joining
    from hilbertian.workflow.candidates import run_baseline
    from hilbertian.workflow.pieces import account_of, done_by, pieces_of

    for entry in entries:
        pieces = pieces_of(entry, snakemake.params.job.pieces)
        with joining(done_by(pieces)):
            found = run_baseline(entry, snakemake.threads)
        values = vars(found) | {"seconds": found.seconds + account_of(pieces)[0]}
        save(entry.path, "cv", entry.parameters, values)
