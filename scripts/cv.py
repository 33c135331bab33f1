"""For each method and split: cross-validate the grid, refit, and evaluate on the test set."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.hdf5 import save
    from hilbertian.cache.notes import noting
    from hilbertian.shares import joining
    from hilbertian.workflow.candidates import Search
    from hilbertian.workflow.pieces import account_of, done_by, pieces_of

    for entry in entries:
        pieces = pieces_of(entry, snakemake.params.job.pieces)
        with noting() as notes, joining(done_by(pieces)):
            found = Search.of(entry, pieces).run(snakemake.threads)
        seconds, theirs = account_of(pieces)
        values = vars(found) | {"seconds": found.seconds + seconds}
        values["predictor"] = found.predictor if entry.keeps_fit else None
        save(entry.path, "cv", entry.parameters | {"notes": theirs + notes}, values)
