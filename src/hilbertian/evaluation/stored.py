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
from hilbertian.evaluation.ranking import repeat_winners
from hilbertian.evaluation.results import DatasetResults, Evaluation, Insight, Method


def load_folds(path: Path) -> NDArray[np.intp]:
    return load(path, "splits")["folds"]


def load_evaluation(path: Path) -> Evaluation:
    values = load(path, "cv")
    values["chosen"] = tuple(values["chosen"])
    return Evaluation(**values)


def load_results(files: DatasetFiles) -> DatasetResults:
    dataset = load_dataset(files.features)
    evaluations, seconds, schoenberg, notes = {}, {}, {}, list(dataset.notes)
    for each in files.methods:
        method = Method(*each.method)
        evaluations[method] = [load_evaluation(path) for path in each.cv]
        notes += read_notes(each.cv[0], "cv")
        if each.similarity:
            notes += read_notes(each.similarity, "similarity")
        if each.gram:
            pair, facts = (method.similarity, method.metric), gram_attributes(each.gram)
            seconds[pair] = float(facts["seconds"])
            if "is_hilbertian" in facts:
                schoenberg[pair] = (bool(facts["is_hilbertian"]), float(facts["eigenvalue_ratio"]))
    return DatasetResults(
        name=files.name,
        format=files.format,
        dataset=replace(dataset, notes=tuple(dict.fromkeys(notes))),
        scoring=files.scoring,
        class_weight=files.class_weight,
        approximate=files.approximate,
        outer_folds=files.outer_folds,
        folds=np.array([load_folds(path) for path in files.splits]),
        duplicates=load(files.splits[0], "splits")["duplicates"],
        evaluations=evaluations,
        distance_seconds=seconds,
        schoenberg=schoenberg,
        selected=repeat_winners(evaluations),
        insight=Insight(**load(files.insight, "insight")),
    )
