"""A whole run in one process, without Snakemake or a cache: quick enough to repeat many times."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hilbertian.config.protocol import Protocol
from hilbertian.config.settings import DatasetConfig, parse_config
from hilbertian.evaluation.baselines import evaluate_baseline
from hilbertian.evaluation.checks.independence import kept_apart
from hilbertian.evaluation.interpretation.association import associations
from hilbertian.evaluation.keys import (
    LARGEST_PANEL,
    BaselineKey,
)
from hilbertian.evaluation.procedure import Procedure
from hilbertian.evaluation.results import TEST, DatasetResults, check_classes, training_of
from hilbertian.evaluation.selection import evaluate
from hilbertian.evaluation.splits import split
from hilbertian.learning.method import PANEL
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.samples import Samples


def configured(keys: dict[str, Any], folder: Path) -> DatasetConfig:
    entry = {"format": "table", "path": "given", "protocol": "recommended"} | keys
    return parse_config({"datasets": {"study": entry}}, folder).datasets[0]


def protocol_of(config: DatasetConfig, dataset: Samples) -> Protocol:
    views = list(dataset.given_views().values())
    facts = {"samples": len(dataset.ids), "cohorts": len(set(dataset.cohorts or ()))}
    return config.protocol_for(facts | {"kinds": [v.kind for v in views]})


def run(
    keys: dict[str, Any], dataset: Samples | None = None, folder: Path = Path()
) -> DatasetResults:
    """The results for a data set with these config keys, which is read unless it is given."""
    config = configured(keys, folder)
    dataset = kept_apart(dataset or read_dataset(config.source), config.source)
    protocol = protocol_of(config, dataset)
    check_classes(dataset, config.positive, protocol.threshold)
    methods = protocol.methods
    choices = protocol.ensemble, protocol.class_weight, protocol.threshold, config.positive
    procedure, shared = Procedure(dataset, *choices), {"scoring": protocol.scoring, "threads": 1}
    how = {key: getattr(protocol, key) for key in ("folds", "seed", "duplicates", "every_class")}
    how["outer_folds"] = protocol.repeats if protocol.outer_folds else None
    folds = np.array([split(dataset, repeat=repeat, **how) for repeat in range(protocol.repeats)])

    def prepared(train: np.ndarray) -> tuple[Samples, dict[str, int]]:
        preparation = protocol.preparation.fit(procedure.training[train])
        return dataset.with_views(preparation.changes(dataset.views)), preparation.depths

    evaluations, others, panels, selected, depths = *map(defaultdict, [list] * 3), [], []
    for row in folds:
        samples, depth = prepared(np.flatnonzero(row != TEST))
        training = training_of(samples, protocol.class_weight)
        runs = {m: evaluate(spec, None, training, row, **shared) for m, spec in methods.items()}
        selected.append(procedure.select(runs, row))
        depths.append(depth)
        for name, other in procedure.others(runs, selected[-1], row).items():
            others[name].append(other)
        for size, spec in protocol.panels.items():
            own = {PANEL: evaluate(spec, None, training, row, **shared)}
            panels[size].append(procedure.select(own, row))
        for name in protocol.baselines:
            keys = {"baseline": name, "class_weight": protocol.class_weight, "seed": protocol.seed}
            runs[BaselineKey(name)] = evaluate_baseline(samples, row, **keys, **shared)
        for method, each in runs.items():
            evaluations[method].append(each)
    tests = []
    if protocol.association:
        plain = {replace(m, transform=""): spec.distance for m, spec in methods.items()}
        plain = {m: distance for m, distance in plain.items() if m.bin_weights == "none"}
        tests = (
            associations(
                prepared(dataset.trainable)[0], plain, config.not_confounders, protocol.seed, 1
            )
            if plain
            else []
        )
    return DatasetResults(
        *("study", config.source.format, dataset, protocol.scoring, protocol.class_weight, False),
        *(protocol.outer_folds, folds, 0, dict(evaluations), {}, {}, None, selected),
        ensemble=protocol.ensemble,
        associations=tests,
        threshold=protocol.threshold,
        others=dict(others) | ({LARGEST_PANEL: panels[max(panels)]} if panels else {}),
        panels=dict(panels),
        depths=depths,
        not_confounders=config.not_confounders,
    )
