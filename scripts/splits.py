"""Each repeat's test set and folds."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.hdf5 import save
    from hilbertian.evaluation.results import check_positive
    from hilbertian.evaluation.splits import first_copies
    from hilbertian.workflow.candidates import Divided

    for entry in entries:
        divided = Divided.make(entry)
        check_positive(entry.positive, divided.dataset)
        copies = len(divided.folds) - len(set(first_copies(divided.dataset.counts)))
        save(entry.path, "splits", entry.parameters, {"folds": divided.folds, "duplicates": copies})
