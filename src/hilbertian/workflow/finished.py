"""All that was learnt about a data set, read back from the entries of its plan."""

from dataclasses import replace

import numpy as np

from hilbertian.cache.features import load_dataset
from hilbertian.cache.gram import gram_attributes
from hilbertian.cache.hdf5 import load
from hilbertian.cache.notes import read_notes
from hilbertian.evaluation.ranking import repeat_ensembles, repeat_winners
from hilbertian.evaluation.results import (
    Association,
    DatasetResults,
    Importance,
    Insight,
    check_positive,
    samples_of,
)
from hilbertian.evaluation.stored import load_evaluation, load_folds
from hilbertian.workflow.plan import DatasetPlan


def load_results(plan: DatasetPlan) -> DatasetResults:
    protocol, dataset = plan.protocol, load_dataset(plan.model.features.path)
    evaluations = {
        method: [load_evaluation(entry.path, protocol.ensemble) for entry in entries]
        for method, entries in (plan.candidates | plan.baselines).items()
    }
    seconds, schoenberg, notes = {}, {}, list(dataset.notes)
    for method, (first, *_) in plan.candidates.items():
        notes += read_notes(first.path, "cv")
        if first.similarity:
            notes += read_notes(first.similarity.path, "similarity")
        if first.gram:
            pair, facts = (method.similarity, method.metric), gram_attributes(first.gram.path)
            seconds[pair] = float(facts["seconds"])
            if "is_hilbertian" in facts:
                schoenberg[pair] = (bool(facts["is_hilbertian"]), float(facts["eigenvalue_ratio"]))
    check_positive(plan.dataset.positive, dataset)
    folds = np.array([load_folds(entry.path) for entry in plan.splits])
    samples, insight = (
        samples_of(dataset, protocol.class_weight),
        load(plan.insight.path, "insight"),
    )
    importance = load(plan.importance.path, "importance") if plan.importance else None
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
        insight=Insight(**insight),
        selected=(
            repeat_ensembles(evaluations, samples, folds)
            if protocol.ensemble
            else repeat_winners(evaluations)
        ),
        protocol=protocol.name,
        learner=protocol.learner.name,
        ensemble=protocol.ensemble,
        min_prevalence=protocol.min_prevalence,
        positive=plan.dataset.positive,
        importance=Importance(**importance) if importance else None,
        associations=[Association(**test) for test in tests],
        subjects=insight.get("subjects"),
    )
