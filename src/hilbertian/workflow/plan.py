"""The experiment that a config asks for, as entries of the cache."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

from hilbertian import __version__
from hilbertian.cache.fingerprints import Fingerprints
from hilbertian.cache.keys import ALGORITHM_VERSIONS, stage_key
from hilbertian.cache.seal import read_seal
from hilbertian.config.settings import Config, DatasetConfig
from hilbertian.evaluation.files import DatasetFiles, MethodFiles
from hilbertian.metrics.parameters import traits
from hilbertian.workflow.sources import ResolvedSource, resolve
from hilbertian.workflow.stages import (
    CV,
    Baseline,
    Entry,
    Gram,
    Insight,
    MethodEntries,
    Model,
    Similarity,
    Splits,
    entries_in,
    path_of,
)


@dataclass(frozen=True)
class DatasetPlan:
    dataset: DatasetConfig
    splits: tuple[Splits, ...]
    candidates: tuple[MethodEntries, ...]
    baselines: dict[str, tuple[Baseline, ...]]  # by name; one for each repeat
    model: Model
    insight: Insight

    @cached_property
    def entries(self) -> list[Entry]:
        """Each once, and after its inputs."""
        baselines = tuple(self.baselines.values())
        parts = (self.model.features, self.splits, self.candidates, baselines)
        found = entries_in((*parts, self.model, self.insight))
        return list({entry.key: entry for entry in found}.values())

    def by_split(self) -> list[Entry]:
        """The CV entries, with those of one distance and split side by side."""
        distances = groupby(self.candidates, lambda each: each.method[:2])
        splits = (zip(*(each.cv for each in same), strict=True) for _, same in distances)
        return [entry for distance in splits for split in distance for entry in split]

    def files(self) -> DatasetFiles:
        methods = [
            MethodFiles(m.method, [e.path for e in m.cv], path_of(m.similarity), path_of(m.gram))
            for m in self.candidates
        ]
        for name, entries in self.baselines.items():
            methods.append(MethodFiles(("plain", name, "none"), [entry.path for entry in entries]))
        protocol = self.dataset.protocol
        return DatasetFiles(
            name=self.dataset.name,
            format=self.dataset.source.format,
            scoring=protocol.scoring,
            class_weight=protocol.class_weight,
            approximate=protocol.solver == "features",
            outer_folds=protocol.outer_folds,
            features=self.model.features.path,
            splits=[entry.path for entry in self.splits],
            methods=methods,
            insight=self.insight.path,
        )


class Plan:
    """An adaptive data set is planned once its features exist, and any other at once."""

    def __init__(self, config: Config, fingerprints: Fingerprints) -> None:
        self.config = config
        self.sources = {each.name: resolve(each, config, fingerprints) for each in config.studies}
        self._planned: dict[str, DatasetPlan] = {}
        for dataset in config.studies:
            self.extend(dataset)
        self.key = self._results_key()

    def extend(self, dataset: DatasetConfig) -> None:
        """Plan `dataset`, unless it has to wait for its features."""
        source = self.sources[dataset.name]
        if dataset.adaptive:
            if (facts := read_seal(source.features.path)) is None:
                return
            dataset = replace(dataset, protocol=dataset.protocol_for(facts))
        self._planned[dataset.name] = plan_dataset(dataset, source)

    @property
    def datasets(self) -> dict[str, DatasetPlan]:
        """Those that are planned, in the config's order."""
        return {name: self._planned[name] for name in self.sources if name in self._planned}

    @property
    def is_complete(self) -> bool:
        return len(self._planned) == len(self.sources)

    def entries_of(self, name: str) -> list[Entry]:
        planned = self._planned.get(name)
        return planned.entries if planned else [self.sources[name].features]

    def cache_files(self) -> list[Path]:
        return list({entry.path: None for name in self.sources for entry in self.entries_of(name)})

    def files(self) -> list[DatasetFiles]:
        return [each.files() for each in self.datasets.values()]

    def models(self) -> dict[str, Path]:
        return {name: each.model.path for name, each in self.datasets.items()}

    def fingerprints(self) -> dict[str, dict[str, str]]:
        return {
            name: {key: file.fingerprint for key, file in source.files.items()}
            for name, source in self.sources.items()
        }

    def _results_key(self) -> str:
        """The same before and after an adaptive data set's features exist: they decide the rest."""
        names: list[Any] = []
        keys: dict[str, None] = {}
        for dataset in self.config.studies:
            if dataset.adaptive:
                names.append([dataset.name, self.fingerprints()[dataset.name], ALGORITHM_VERSIONS])
                keys[self.sources[dataset.name].features.key] = None
            else:
                plan = self._planned[dataset.name]
                names.append([dataset.name, [each.method for each in plan.files().methods]])
                keys |= dict.fromkeys(entry.key for entry in plan.entries)
        return stage_key("results", [__version__, self.config.values, names], list(keys))


def plan_dataset(dataset: DatasetConfig, source: ResolvedSource) -> DatasetPlan:
    protocol, features, cache = dataset.protocol, source.features, source.features.cache
    splits = tuple(
        Splits(
            cache,
            "",
            features,
            folds=protocol.folds,
            seed=protocol.seed,
            duplicates=protocol.duplicates,
            test_fraction=None if protocol.outer_folds else protocol.test_fraction,
            outer_folds=protocol.repeats if protocol.outer_folds else None,
            repeat=repeat,
        )
        for repeat in range(protocol.repeats)
    )
    candidates = tuple(
        candidate
        for similarity, metric in dataset.distances()
        for candidate in _candidates(dataset, source, similarity, metric, splits)
    )
    shared = protocol.seed, protocol.scoring, protocol.class_weight
    baselines = {
        name: tuple(Baseline(cache, name, features, split, name, *shared) for split in splits)
        for name in protocol.baselines
    }
    selected = cache, "", features, splits[0], candidates, protocol.solver, protocol.class_weight
    return DatasetPlan(dataset, splits, candidates, baselines, Model(*selected), Insight(*selected))


def _candidates(
    dataset: DatasetConfig,
    source: ResolvedSource,
    similarity_name: str,
    metric_name: str,
    splits: tuple[Splits, ...],
) -> list[MethodEntries]:
    """One distance, under each transform."""
    protocol, features, cache = dataset.protocol, source.features, source.features.cache
    metric, label, similarity = protocol.metrics[metric_name], metric_name, None
    if similarity_name != "plain":
        label, settings = f"{similarity_name} {metric_name}", dataset.similarities[similarity_name]
        if traits(metric).needs == "ground_distance":
            # The ground distance is what the radius is applied to, so it has none itself.
            settings = {key: settings[key] for key in settings if key not in ("radius", "repair")}
            settings["ground_distance"] = True
        file = source.files.get(f"similarities.{similarity_name}")
        similarity = Similarity(cache, similarity_name, features, settings, file)
    gram = Gram(cache, label, features, similarity, metric) if protocol.solver == "exact" else None

    def cv(transform: str, split: Splits) -> CV:
        return CV(
            cache,
            label,
            features,
            similarity,
            gram,
            split,
            metric=metric,
            solver=protocol.solver,
            penalties=protocol.penalties,
            lambda_factors=protocol.lambda_factors if transform == "gaussian" else None,
            scoring=protocol.scoring,
            class_weight=protocol.class_weight,
        )

    return [
        MethodEntries(
            (similarity_name, metric_name, transform),
            metric,
            similarity,
            gram,
            tuple(cv(transform, split) for split in splits),
        )
        for transform in protocol.transforms
    ]
