"""Copy each data set's model from the cache to its name under results/models/."""

import shutil

from hilbertian.workflow.task import running

with running(snakemake):
    from hilbertian.workflow.results_folder import publishing

    with publishing(snakemake.params.job.folders.results, "models") as folder:
        (folder / "models").mkdir()
        for name, each in snakemake.params.plan.datasets.items():
            shutil.copyfile(each.model.path, folder / "models" / f"{name}.h5")
