"""One repeat's test part and folds."""

from hilbertian.cache.features import load_dataset
from hilbertian.cache.hdf5 import save
from hilbertian.evaluation.splits import first_copies, split
from hilbertian.workflow.task import Task, perform


def splits(task: Task) -> None:
    job = task.job
    dataset = load_dataset(job.input("features"))
    folds = split(dataset, **job.parameters)
    duplicates = len(folds) - len(set(first_copies(dataset.counts)))
    save(job.path, "splits", job.parameters, {"folds": folds, "duplicates": duplicates})


perform(splits)
