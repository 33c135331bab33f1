"""What the report shows of a data set's winner: a map, near twins, the bins that matter."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.hdf5 import save
    from hilbertian.evaluation.interpretation.insight import examine
    from hilbertian.evaluation.results import training_of
    from hilbertian.workflow.candidates import Divided, choose, important_bins, spec_of

    for entry in entries:
        (runs, best, _), divided = choose(entry), Divided.load(entry.splits)
        training, gram = training_of(divided.dataset, None), divided.gram(best)
        points, twin = examine(spec_of(best), gram, training, divided.folds, snakemake.threads)
        bins = important_bins(entry, runs, divided) if entry.with_bins else None
        values = {"coordinates": points, "twin": twin, "importance": bins}
        save(entry.path, "insight", vars(next(iter(runs))), values)
