"""For each method and split: cross-validate the grid, refit, and evaluate on the test set."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.hdf5 import save
    from hilbertian.cache.notes import noting
    from hilbertian.evaluation.results import training_of
    from hilbertian.evaluation.selection import evaluate
    from hilbertian.hardware import require_memory
    from hilbertian.workflow.candidates import Divided, spec_of
    from hilbertian.workflow.pieces import account_of, pieces_of

    for entry in entries:
        divided, pieces = Divided.load(entry.splits), pieces_of(entry, snakemake.params.job.pieces)
        spec, gram = spec_of(entry, pieces), divided.gram(entry)
        training = training_of(divided.dataset, entry.class_weight)
        if spec.learner.solver == "exact":
            remedy = "Set `solver: features`, which needs no n × n matrix."
            require_memory(len(divided.train), spec.learner.name == "ridge", remedy)
        with noting() as notes:
            found = evaluate(spec, gram, training, divided.folds, entry.scoring, snakemake.threads)
        seconds, theirs = account_of(pieces)
        values = vars(found) | {"seconds": found.seconds + seconds}
        values["predictor"] = found.predictor if entry.keeps_fit else None
        save(entry.path, "cv", entry.parameters | {"notes": theirs + notes}, values)
