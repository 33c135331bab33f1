"""Reading finished work back from the cache."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hilbertian.cache.features import load_dataset
from hilbertian.cache.gram import gram_attributes
from hilbertian.cache.hdf5 import load
from hilbertian.cache.notes import read_notes
from hilbertian.evaluation.files import DatasetFiles
from hilbertian.evaluation.ranking import repeat_ensembles, repeat_winners
from hilbertian.evaluation.results import (
    Association,
    DatasetResults,
    Evaluation,
    Importance,
    Insight,
    Method,
    check_positive,
    samples_of,
)


def load_folds(path: Path) -> NDArray[np.intp]:
    return load(path, "splits")["folds"]


def load_evaluation(path: Path, held_out: bool = False) -> Evaluation:
    """Only an ensemble needs the `held_out` decisions, which are most of the file."""
    values = load(path, "cv")
    if not held_out:
        values["held_out"] = None
    values["chosen"] = tuple(values["chosen"])
    return Evaluation(**values)


def load_results(files: DatasetFiles) -> DatasetResults:
    dataset = load_dataset(files.features)
    evaluations, seconds, schoenberg, notes = {}, {}, {}, list(dataset.notes)
    for each in files.methods:
        method = Method(*each.method)
        evaluations[method] = [load_evaluation(path, files.protocol.ensemble) for path in each.cv]
        notes += read_notes(each.cv[0], "cv")
        if each.similarity:
            notes += read_notes(each.similarity, "similarity")
        if each.gram:
            pair, facts = (method.similarity, method.metric), gram_attributes(each.gram)
            seconds[pair] = float(facts["seconds"])
            if "is_hilbertian" in facts:
                schoenberg[pair] = (bool(facts["is_hilbertian"]), float(facts["eigenvalue_ratio"]))
    check_positive(files.positive, dataset)
    protocol, folds = files.protocol, np.array([load_folds(path) for path in files.splits])
    samples, insight = samples_of(dataset, protocol.class_weight), load(files.insight, "insight")
    tests = load(files.association, "association")["tests"] if files.association else []
    return DatasetResults(
        name=files.name,
        format=files.format,
        dataset=replace(dataset, notes=tuple(dict.fromkeys(notes))),
        scoring=protocol.scoring,
        class_weight=protocol.class_weight,
        approximate=protocol.learner.solver == "features",
        outer_folds=protocol.outer_folds,
        folds=folds,
        duplicates=load(files.splits[0], "splits")["duplicates"],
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
        positive=files.positive,
        importance=Importance(**load(files.importance, "importance")) if files.importance else None,
        associations=[Association(**test) for test in tests],
        subjects=insight.get("subjects"),
    )
