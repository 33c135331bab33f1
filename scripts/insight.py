"""What the report shows of a data set's winner: a map, the bins that matter, near twins."""

from hilbertian.cache.features import load_dataset
from hilbertian.cache.hdf5 import save
from hilbertian.evaluation.insight import examine
from hilbertian.evaluation.stored import load_folds
from hilbertian.workflow.candidates import find_winner
from hilbertian.workflow.task import Task, perform


def insight(task: Task) -> None:
    job = task.job
    dataset, folds = load_dataset(job.input("features")), load_folds(job.input("splits"))
    winner = find_winner(job)
    findings = examine(winner, dataset, folds, task.threads)
    save(job.path, "insight", vars(winner.method), vars(findings))


perform(insight)
