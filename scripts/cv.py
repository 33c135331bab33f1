"""One method on one split: cross-validate the whole grid, refit, and meet the test part."""

from hilbertian.cache.features import load_dataset
from hilbertian.cache.hdf5 import save
from hilbertian.cache.notes import noting
from hilbertian.evaluation.selection import evaluate
from hilbertian.evaluation.stored import load_folds
from hilbertian.learning.grids import Grid
from hilbertian.workflow.candidates import candidate
from hilbertian.workflow.task import Task, perform


def cv(task: Task) -> None:
    job, settings = task.job, task.job.parameters
    dataset, folds = load_dataset(job.input("features")), load_folds(job.input("splits"))
    grid = Grid(settings["penalties"], settings["lambda_factors"])
    method = candidate(settings["metric"], job.inputs, grid, settings["class_weight"])
    with noting() as notes:
        evaluation = evaluate(method, dataset, folds, settings["scoring"], task.threads)
    save(job.path, "cv", settings | {"notes": notes}, vars(evaluation))


perform(cv)
