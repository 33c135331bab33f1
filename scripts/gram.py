"""The squared distance of every pair of samples."""

from hilbertian.cache.features import load_dataset
from hilbertian.cache.gram import record_schoenberg_test, write_gram
from hilbertian.cache.hdf5 import create
from hilbertian.learning.distance import Distance
from hilbertian.workflow.capacity import require_room
from hilbertian.workflow.task import Task, perform


def gram(task: Task) -> None:
    job = task.job
    dataset = load_dataset(job.input("features"))
    require_room(len(dataset.ids), task.manifest.matrices(job.inputs["features"]))
    distance = Distance.load(job.parameters["metric"], job.inputs["similarity"])
    with create(job.path, "gram", job.parameters) as file:
        write_gram(file, distance.strips(dataset.counts, task.threads), dataset.ids)
        if not distance.metric.traits.hilbertian:
            record_schoenberg_test(file)


perform(gram)
