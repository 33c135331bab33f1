"""How alike a data set's bins are or, for Kantorovich, how far apart."""

from pathlib import Path

from hilbertian.cache.features import load_dataset
from hilbertian.cache.hdf5 import save
from hilbertian.cache.notes import noting
from hilbertian.readers.bins.similarity import build_similarity, ground_distance
from hilbertian.workflow.task import Task, perform


def similarity(task: Task) -> None:
    job = task.job
    dataset = load_dataset(job.input("features"))
    settings = job.parameters | ({"path": Path(job.context["path"])} if job.context else {})
    build = ground_distance if settings.get("ground_distance") else build_similarity
    with noting() as notes:
        matrix = build(settings, dataset.bins, dataset.preprocessing)
    task.require_unchanged_data()
    save(job.path, "similarity", job.parameters | {"notes": notes}, {"matrix": matrix})


perform(similarity)
