"""Combine a data set's ensemble, or refit its winner, to predict with."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from dataclasses import replace

    from hilbertian.evaluation.final import trained
    from hilbertian.evaluation.ranking import select
    from hilbertian.evaluation.results import training_of
    from hilbertian.evaluation.selection import evaluate
    from hilbertian.model.file import save_model
    from hilbertian.workflow.candidates import Divided, choose, spec_of
    from hilbertian.workflow.stages import path_of

    for entry in entries:
        (runs, best, point), learner = choose(entry), entry.searches[0].spec.learner
        divided = Divided.make(replace(entry.splits, repeat=None))
        training, folds = training_of(divided.dataset, best.class_weight), divided.folds
        if not entry.ensemble:
            spec = spec_of(best) if entry.search_again else spec_of(best).at(point)
            refit = evaluate(
                spec, path_of(best.gram), training, folds, best.scoring, snakemake.threads
            )
            runs = dict.fromkeys(runs, refit)
        model = trained(
            divided.dataset,
            select(runs, training, folds, entry.ensemble),
            runs,
            class_weight=best.class_weight,
            approximate=learner.solver == "features",
            learner=learner.name,
        )
        save_model(entry.path, model)
