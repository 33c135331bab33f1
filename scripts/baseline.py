"""One baseline on one split."""

from hilbertian.cache.features import load_dataset
from hilbertian.cache.hdf5 import save
from hilbertian.evaluation.baselines import evaluate_baseline
from hilbertian.evaluation.stored import load_folds
from hilbertian.workflow.task import Task, perform


def baseline(task: Task) -> None:
    job = task.job
    dataset, folds = load_dataset(job.input("features")), load_folds(job.input("splits"))
    evaluation = evaluate_baseline(dataset, folds, **job.parameters, threads=task.threads)
    save(job.path, "cv", job.parameters, vars(evaluation))


perform(baseline)
