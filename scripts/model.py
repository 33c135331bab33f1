"""Refit a data set's winner, to predict with."""

from hilbertian.cache.features import load_dataset
from hilbertian.evaluation.stored import load_folds
from hilbertian.evaluation.winner import refit
from hilbertian.model.file import save_model
from hilbertian.workflow.candidates import find_winner
from hilbertian.workflow.task import Task, perform


def model(task: Task) -> None:
    job = task.job
    dataset, folds = load_dataset(job.input("features")), load_folds(job.input("splits"))
    save_model(job.path, refit(find_winner(job), dataset, folds, task.threads))


perform(model)
