"""Reading finished work back from the cache."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertian.cache.features import load_dataset
from hilbertian.cache.gram import gram_attributes
from hilbertian.cache.hdf5 import load
from hilbertian.cache.notes import read_notes
from hilbertian.evaluation.ranking import repeat_winners
from hilbertian.evaluation.results import DatasetResults, Evaluation, Insight, Method


def load_folds(path: str | Path) -> NDArray[np.intp]:
    return load(Path(path), "splits")["folds"]


def load_evaluation(path: str | Path) -> Evaluation:
    values = load(Path(path), "cv")
    values["chosen"] = tuple(values["chosen"])
    return Evaluation(**values)


def load_results(study: dict[str, Any]) -> DatasetResults:
    """`study` is an entry of `Plan.studies`."""
    dataset = load_dataset(Path(study["features"]))
    evaluations, seconds, schoenberg, notes = {}, {}, {}, list(dataset.notes)
    for entry in study["methods"]:
        method, files = Method(*entry["method"]), entry["files"]
        evaluations[method] = [load_evaluation(path) for path in files["cv"]]
        notes += read_notes(files["cv"][0], "cv")
        if files.get("similarity"):
            notes += read_notes(files["similarity"], "similarity")
        if files.get("gram"):
            pair, facts = (method.similarity, method.metric), gram_attributes(Path(files["gram"]))
            seconds[pair] = float(facts["seconds"])
            if "is_hilbertian" in facts:
                schoenberg[pair] = (bool(facts["is_hilbertian"]), float(facts["eigenvalue_ratio"]))
    protocol = study["protocol"]
    return DatasetResults(
        name=study["name"],
        format=study["format"],
        dataset=replace(dataset, notes=tuple(dict.fromkeys(notes))),
        scoring=protocol["scoring"],
        class_weight=protocol["class_weight"],
        approximate=protocol["solver"] == "features",
        outer_folds=protocol["outer_folds"],
        folds=np.array([load_folds(path) for path in study["splits"]]),
        duplicates=load(Path(study["splits"][0]), "splits")["duplicates"],
        evaluations=evaluations,
        distance_seconds=seconds,
        schoenberg=schoenberg,
        insight=Insight(**load(Path(study["insight"]), "insight")),
        selected=repeat_winners(evaluations),
    )
