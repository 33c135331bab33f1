"""Combine a data set's ensemble, or refit its winner, to predict with."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from dataclasses import replace

    from hilbertian.cache.hdf5 import save
    from hilbertian.evaluation.final import on_its_panel, trained
    from hilbertian.evaluation.procedure import Procedure
    from hilbertian.evaluation.selection import evaluate
    from hilbertian.learning.method import PANEL
    from hilbertian.workflow.candidates import (
        Divided,
        choose,
        features_of,
        load_evaluation,
        spec_of,
    )

    for entry in entries:
        runs, best, point = choose(entry)
        if entry.ensemble:
            divided = Divided.load(entry.splits)
        else:
            divided = Divided.make(replace(entry.splits, repeat=None), features_of(entry))
        choices = entry.ensemble, best.class_weight, entry.threshold, entry.positive
        procedure = Procedure(divided.dataset, *choices)
        if not entry.ensemble:
            spec = spec_of(best) if entry.search_again else spec_of(best).at(point)
            samples = divided.gram(best), procedure.training, divided.folds
            runs = dict.fromkeys(runs, evaluate(spec, *samples, best.scoring, snakemake.threads))
        settings = {
            "class_weight": best.class_weight,
            "approximate": best.spec.learner.solver == "features",
            "learner": best.spec.learner.name,
        }
        models = trained(procedure, runs, divided.folds, divided.preparation, **settings)
        if entry.panel:
            own = trained(
                procedure,
                {PANEL: load_evaluation(entry.panel)},
                divided.folds,
                divided.preparation,
                **settings,
            )
            models[".panel"] = on_its_panel(own[""])
        save(entry.path, "model", models[""].settings, {"model": models.pop(""), "others": models})
