"""Copy each data set's model from the cache to its name under results/models/."""

import shutil

from hilbertian.workflow.results_folder import publishing
from hilbertian.workflow.task import Task, perform


def publish(task: Task) -> None:
    with publishing(task.job.path, "models") as folder:
        (folder / "models").mkdir()
        for study in task.manifest.studies:
            shutil.copyfile(study["model"], folder / "models" / f"{study['name']}.h5")


perform(publish)
