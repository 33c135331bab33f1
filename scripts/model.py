"""Combine a data set's ensemble, or refit its winner, to predict with."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.hdf5 import save
    from hilbertian.evaluation.final import fit_final_models, on_its_panel
    from hilbertian.evaluation.procedure import Procedure
    from hilbertian.learning.method import PANEL
    from hilbertian.shares import joining
    from hilbertian.workflow.candidates import Divided, Search, choose, load_evaluation
    from hilbertian.workflow.pieces import done_by, pieces_of

    for entry in entries:
        runs, best, _ = choose(entry)
        if entry.ensemble:
            divided = Divided.load(entry.splits)
        else:
            search = Search.of(entry, pieces := pieces_of(entry, snakemake.params.job.pieces))
            with joining(done_by(pieces)):
                runs, divided = dict.fromkeys(runs, search.run(snakemake.threads)), search.divided
        choices = entry.ensemble, best.class_weight, entry.threshold, entry.positive
        procedure = Procedure(divided.dataset, *choices)
        settings = {
            "class_weight": best.class_weight,
            "approximate": best.spec.learner.solver == "features",
            "learner": best.spec.learner.name,
        }
        models = fit_final_models(procedure, runs, divided.folds, divided.preparation, **settings)
        if entry.panel:
            own = fit_final_models(
                procedure,
                {PANEL: load_evaluation(entry.panel)},
                divided.folds,
                divided.preparation,
                **settings,
            )
            models[".panel"] = on_its_panel(own[""])
        save(entry.path, "model", models[""].settings, {"model": models.pop(""), "others": models})
