"""All that was learnt about a data set, read back from the entries of its plan."""

import json
from dataclasses import replace

import numpy as np

from hilbertian.cache.features import load_dataset
from hilbertian.cache.hdf5 import attributes, load
from hilbertian.evaluation.ranking import select_each
from hilbertian.evaluation.results import (
    Association,
    DatasetResults,
    Insight,
    check_positive,
    training_of,
)
from hilbertian.workflow.candidates import load_evaluation
from hilbertian.workflow.plan import DatasetPlan


def load_results(plan: DatasetPlan) -> DatasetResults:
    protocol, dataset = plan.protocol, load_dataset(plan.model.features.path)
    evaluations = {
        method: list(map(load_evaluation, entries))
        for method, entries in (plan.candidates | plan.baselines).items()
    }
    seconds, schoenberg, notes = {}, {}, list(dataset.notes)
    for method, (first, *_) in plan.candidates.items():
        for entry in filter(None, (first, first.similarity)):
            notes += json.loads(attributes(entry.path, entry.stage)["notes"])
        if first.gram:
            pair, facts = (method.similarity, method.metric), attributes(first.gram.path, "gram")
            seconds[pair] = float(facts["seconds"])
            if "is_hilbertian" in facts:
                schoenberg[pair] = (bool(facts["is_hilbertian"]), float(facts["eigenvalue_ratio"]))
    check_positive(plan.dataset.positive, dataset)
    folds = np.array([load(entry.path, "splits")["folds"] for entry in plan.splits])
    samples, insight = (
        training_of(dataset, protocol.class_weight),
        load(plan.insight.path, "insight"),
    )
    found = load(plan.importance.path, "importance") if plan.importance else insight
    tests = load(plan.association.path, "association")["tests"] if plan.association else []
    return DatasetResults(
        name=plan.dataset.name,
        format=plan.dataset.source.format,
        dataset=replace(dataset, notes=tuple(dict.fromkeys(notes))),
        scoring=protocol.scoring,
        class_weight=protocol.class_weight,
        approximate=protocol.learner.solver == "features",
        outer_folds=protocol.outer_folds,
        folds=folds,
        duplicates=load(plan.splits[0].path, "splits")["duplicates"],
        evaluations=evaluations,
        distance_seconds=seconds,
        schoenberg=schoenberg,
        insight=Insight(insight["coordinates"], insight["twin"]),
        selected=select_each(evaluations, samples, folds, protocol.ensemble),
        members=json.loads(attributes(plan.model.path, "model")["members"]),
        learner=protocol.learner.name,
        ensemble=protocol.ensemble,
        min_prevalence=protocol.min_prevalence,
        positive=plan.dataset.positive,
        importance=found["importance"],
        lists_importance=protocol.importance,
        associations=[Association(**test) for test in tests],
        subjects=insight["subjects"],
    )
