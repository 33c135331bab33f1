"""All that was learnt about a data set, read back from the entries of its plan."""

import json
from collections import defaultdict
from dataclasses import replace

import numpy as np

from hilbertian.cache.features import load_dataset
from hilbertian.cache.hdf5 import attributes, load
from hilbertian.evaluation.keys import (
    LARGEST_PANEL,
    Key,
)
from hilbertian.evaluation.procedure import Procedure
from hilbertian.evaluation.results import (
    Association,
    DatasetResults,
    Evaluation,
    Insight,
    check_classes,
)
from hilbertian.evaluation.splits import first_copies
from hilbertian.learning.method import PANEL
from hilbertian.learning.training import MAIN
from hilbertian.workflow.candidates import load_evaluation
from hilbertian.workflow.plan import DatasetPlan


def load_results(plan: DatasetPlan) -> DatasetResults:
    protocol, dataset = plan.protocol, load_dataset(plan.model.features.path)
    evaluations: dict[Key, list[Evaluation]] = {
        method: list(map(load_evaluation, entries))
        for method, entries in (*plan.candidates.items(), *plan.baselines.items())
    }
    seconds, schoenberg, notes = {}, {}, list(dataset.notes)
    for method, (first, *_) in plan.candidates.items():
        for entry in filter(None, (first, first.similarity)):
            notes += json.loads(attributes(entry.path, entry.stage)["notes"])
        if first.gram and method.view == MAIN:
            pair, facts = (method.similarity, method.metric), attributes(first.gram.path, "gram")
            seconds[pair] = float(facts["seconds"])
            if "is_hilbertian" in facts:
                schoenberg[pair] = (bool(facts["is_hilbertian"]), float(facts["eigenvalue_ratio"]))
    check_classes(dataset, plan.dataset.positive, protocol.threshold)
    folds = np.array([load(entry.path, "splits")["folds"] for entry in plan.splits])
    choices = protocol.ensemble, protocol.class_weight, protocol.threshold, plan.dataset.positive
    procedure, selected, others = Procedure(dataset, *choices), [], defaultdict(list)
    for repeat, row in enumerate(folds):
        runs = {method: evaluations[method][repeat] for method in plan.candidates}
        selected.append(procedure.select(runs, row))
        for name, other in procedure.others(runs, selected[-1], row).items():
            others[name].append(other)
    if protocol.threshold.aim != "likeliest":  # so that each method's error is at a like threshold
        for method in plan.candidates:
            evaluations[method] = [
                replace(run, offsets=procedure.offsets(run.held_out, row))
                for run, row in zip(evaluations[method], folds, strict=True)
            ]
    panels = {
        size: [
            procedure.select({PANEL: load_evaluation(cv)}, row)
            for cv, row in zip(entries, folds, strict=True)
        ]
        for size, entries in plan.panels.items()
    }
    insight, (model, variants) = (
        load(plan.insight.path, "insight"),
        load(plan.model.path, "model").values(),
    )
    found = load(plan.importance.path, "importance") if plan.importance else insight
    learners = [spec.learner for spec in protocol.methods.values()]
    tests = load(plan.association.path, "association")["tests"] if plan.association else []
    return DatasetResults(
        name=plan.dataset.name,
        format=plan.dataset.source.format,
        dataset=replace(dataset, notes=tuple(dict.fromkeys(notes))),
        scoring=protocol.scoring,
        class_weight=protocol.class_weight,
        approximate=any(learner.solver == "features" for learner in learners),
        outer_folds=protocol.outer_folds,
        folds=folds,
        duplicates=len(dataset.ids) - len(set(first_copies(dataset.values))),
        evaluations=evaluations,
        distance_seconds=seconds,
        schoenberg=schoenberg,
        insight=Insight(insight["coordinates"], insight["twin"]),
        selected=selected,
        members=model.settings["members"],
        learners=list(dict.fromkeys(learner.name for learner in learners)),
        ensemble=protocol.ensemble,
        min_prevalence=protocol.min_prevalence,
        positive=plan.dataset.positive,
        importance=found["importance"],
        lists_importance=protocol.importance,
        associations=[Association(**test) for test in tests],
        threshold=protocol.threshold,
        not_confounders=plan.dataset.not_confounders,
        others=dict(others) | ({LARGEST_PANEL: panels[max(panels)]} if panels else {}),
        panels=panels,
        depths=[json.loads(attributes(entry.path, "splits")["depths"]) for entry in plan.splits],
        keeps_depth=protocol.keeps_depth,
        models={"": model, **variants},
    )
