"""Write each data set's models under results/models/, with any training samples apart."""

from hilbertian.workflow.task import running

with running(snakemake):
    from hilbertian.cache.hdf5 import load
    from hilbertian.model.file import save_models
    from hilbertian.workflow.results_folder import publishing

    with publishing(snakemake.params.job.folders.results, "models") as folder:
        (folder / "models").mkdir()
        for name, each in snakemake.params.plan.datasets.items():
            model, others = load(each.model.path, "model").values()
            save_models(folder / "models", name, {"": model, **others}, each.model.key)
