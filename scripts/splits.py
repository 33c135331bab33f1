"""Each repeat's test set and folds, and the views as its training part prepares them."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.evaluation.results import check_classes
    from hilbertian.workflow.candidates import Divided, features_of

    for entry in entries:
        check_classes(features_of(entry), entry.positive, entry.threshold)
        Divided.make(entry, features_of(entry)).save(entry)
