"""One method on one split: cross-validate the whole grid, refit, and meet the test part."""

from hilbertian.cache.features import load_dataset
from hilbertian.cache.hdf5 import save
from hilbertian.cache.notes import noting
from hilbertian.evaluation.learners import Learner
from hilbertian.evaluation.results import TEST
from hilbertian.evaluation.selection import evaluate
from hilbertian.evaluation.stored import load_folds
from hilbertian.learning.distance import Distance
from hilbertian.workflow.task import Task, perform


def cv(task: Task) -> None:
    job, settings = task.job, task.job.parameters
    dataset, folds = load_dataset(job.input("features")), load_folds(job.input("splits"))
    with noting() as notes:
        learner = Learner(
            Distance.load(settings["metric"], job.inputs["similarity"]),
            job.inputs["gram"],
            dataset,
            folds == TEST,
            gaussian=settings["lambda_factors"] is not None,
            class_weight=settings["class_weight"],
            threads=task.threads,
        )
    grid = settings["penalties"], settings["lambda_factors"]
    evaluation = evaluate(learner, folds[folds != TEST], *grid, settings["scoring"])
    save(job.path, "cv", settings | {"notes": notes}, vars(evaluation))


perform(cv)
