"""The experiment that a config asks for, as entries of the cache."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

from hilbertian import __version__
from hilbertian.cache.fingerprints import Fingerprints
from hilbertian.cache.keys import ALGORITHM_VERSIONS, stage_key
from hilbertian.cache.seal import read_seal
from hilbertian.config.protocol import DistanceName, Protocol
from hilbertian.config.settings import Config, DatasetConfig
from hilbertian.evaluation.files import DatasetFiles, MethodFiles
from hilbertian.learning.settings import Grid
from hilbertian.metrics.parameters import traits
from hilbertian.workflow.resources import may_be_cut
from hilbertian.workflow.sources import ResolvedSource, resolve
from hilbertian.workflow.stages import (
    CV,
    Association,
    Baseline,
    Entry,
    Gram,
    Importance,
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
    protocol: Protocol
    splits: tuple[Splits, ...]
    candidates: tuple[MethodEntries, ...]
    baselines: dict[str, tuple[Baseline, ...]]  # by name; one for each repeat
    model: Model
    insight: Insight
    importance: Importance | None
    association: Association | None

    @cached_property
    def entries(self) -> list[Entry]:
        """Each once, and after its inputs."""
        baselines = tuple(self.baselines.values())
        parts = (self.model.features, self.splits, self.candidates, baselines)
        found = entries_in((*parts, self.model, self.insight, self.importance, self.association))
        return list({entry.key: entry for entry in found}.values())

    def by_split(self) -> list[Entry]:
        """The CV entries, with those of one distance and split side by side."""
        distances = groupby(self.candidates, lambda each: each.cv[0].label)
        splits = (zip(*(each.cv for each in same), strict=True) for _, same in distances)
        return [entry for distance in splits for split in distance for entry in split]

    def files(self) -> DatasetFiles:
        methods = [
            MethodFiles(m.method, [e.path for e in m.cv], path_of(m.similarity), path_of(m.gram))
            for m in self.candidates
        ]
        for name, entries in self.baselines.items():
            methods.append(MethodFiles(("plain", name, "none"), [entry.path for entry in entries]))
        return DatasetFiles(
            name=self.dataset.name,
            format=self.dataset.source.format,
            protocol=self.protocol,
            positive=self.dataset.positive,
            features=self.model.features.path,
            splits=[entry.path for entry in self.splits],
            methods=methods,
            insight=self.insight.path,
            importance=path_of(self.importance),
            association=path_of(self.association),
        )


class Plan:
    """An adaptive or a large data set is planned once its features exist, and any other at once."""

    def __init__(self, config: Config, fingerprints: Fingerprints) -> None:
        self.config = config
        self.sources = {each.name: resolve(each, config, fingerprints) for each in config.datasets}
        self._planned: dict[str, DatasetPlan] = {}
        self._fixed = {
            dataset.name: plan_dataset(dataset, dataset.protocol, self.sources[dataset.name])
            for dataset in config.datasets
            if not dataset.adaptive
        }
        for dataset in config.datasets:
            self.extend(dataset)
        self.key = self._results_key()

    def extend(self, dataset: DatasetConfig) -> None:
        """Plan `dataset`, unless it has to wait for its features."""
        source, fixed = self.sources[dataset.name], self._fixed.get(dataset.name)
        facts = read_seal(source.features.path)
        if fixed and (facts or not may_be_cut([each.cv[0] for each in fixed.candidates])):
            self._planned[dataset.name] = fixed
        elif facts is not None:
            self._planned[dataset.name] = plan_dataset(dataset, dataset.protocol_for(facts), source)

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
        for dataset in self.config.datasets:
            if dataset.adaptive:
                names.append([dataset.name, self.fingerprints()[dataset.name], ALGORITHM_VERSIONS])
                keys[self.sources[dataset.name].features.key] = None
            else:
                plan = self._fixed[dataset.name]
                names.append([dataset.name, [each.method for each in plan.files().methods]])
                keys |= dict.fromkeys(entry.key for entry in plan.entries)
        return stage_key("results", [__version__, self.config.values, names], list(keys))


def plan_dataset(dataset: DatasetConfig, protocol: Protocol, source: ResolvedSource) -> DatasetPlan:
    features, cache = source.features, source.features.cache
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
            every_class=not protocol.learner.smooth,
            positive=dataset.positive,
        )
        for repeat in range(protocol.repeats)
    )
    candidates = tuple(
        candidate
        for similarity, name in dataset.distances(protocol)
        for candidate in _candidates(dataset, protocol, source, similarity, name, splits)
    )
    shared = protocol.seed, protocol.scoring, protocol.class_weight, protocol.name
    baselines = {
        name: tuple(
            Baseline(cache, name, features, split, name, *shared, protocol.min_prevalence)
            for split in splits
        )
        for name in protocol.baselines
    }
    solver = protocol.learner.solver
    selected = cache, "", features, splits[0], candidates, solver, protocol.class_weight
    return DatasetPlan(
        dataset,
        protocol,
        splits,
        candidates,
        baselines,
        Model(*selected, protocol.ensemble),
        Insight(*selected, with_bins=not protocol.importance),
        Importance(*selected, protocol.ensemble) if protocol.importance else None,
        _association(protocol, candidates) if protocol.association else None,
    )


def _candidates(
    dataset: DatasetConfig,
    protocol: Protocol,
    source: ResolvedSource,
    similarity_name: str,
    name: DistanceName,
    splits: tuple[Splits, ...],
) -> list[MethodEntries]:
    """One distance, under each transform."""
    features, cache, learner = source.features, source.features.cache, protocol.learner
    metric = protocol.metrics[name.metric]
    similarity = _structure(dataset, source, similarity_name, traits(metric).needs)
    label = " ".join(
        w for w in (similarity_name, *name) if w not in ("plain", "proportion", "none")
    )
    measure = () if name[1:] == ("proportion", "none") else name[1:]
    # A distance that learns from the samples belongs to a split, and so to the job of its CV.
    learns = measure not in ((), ("root", "none")) or traits(metric).learns
    learns |= bool(protocol.min_prevalence or dataset.source.texture)
    gram = None
    if learner.solver == "exact" and not learns:
        gram = Gram(cache, label, features, similarity, metric, name.representation)

    def cv(grid: Grid, split: Splits) -> CV:
        return CV(
            cache,
            label,
            features,
            similarity,
            gram,
            split,
            metric=metric,
            solver=learner.solver,
            penalties=grid.penalties,
            lambda_factors=grid.lambda_factors,
            scoring=protocol.scoring,
            class_weight=protocol.class_weight,
            representation=name.representation,
            bin_weights=name.bin_weights,
            min_prevalence=protocol.min_prevalence,
            learner=learner.name,
            smooth=learner.smooth,
        )

    return [
        MethodEntries(
            (similarity_name, name.metric, transform, *measure),
            metric,
            similarity,
            gram,
            tuple(cv(grid, split) for split in splits),
        )
        for transform, grid in protocol.grids.items()
    ]


def _structure(
    dataset: DatasetConfig, source: ResolvedSource, name: str, needs: str | None
) -> Similarity | None:
    """The similarity of that name or, from it or the tree, what a metric `needs`."""
    features, cache = source.features, source.features.cache
    if needs == "tree":
        settings = {"branches": True, "path": dataset.tree}
        return Similarity(cache, "tree", features, settings, source.files["tree"])
    if name == "plain":
        return None
    settings = dataset.similarities[name]
    if needs == "ground_distance":
        # The ground distance is what the radius is applied to, so it has none itself.
        settings = {key: settings[key] for key in settings if key not in ("radius", "repair")}
        settings["ground_distance"] = True
    return Similarity(cache, name, features, settings, source.files.get(f"similarities.{name}"))


def _association(protocol: Protocol, candidates: tuple[MethodEntries, ...]) -> Association:
    """Bin weights are left out, since they may have seen the labels."""
    first = {(*each.method[:2], each.cv[0].representation): each.cv[0] for each in candidates}
    features = candidates[0].cv[0].features
    return Association(
        features.cache,
        "",
        features,
        similarity=tuple(entry.similarity for entry in first.values()),
        distances=tuple((name[0], name[1], name[2]) for name in first),
        metrics=tuple(entry.metric for entry in first.values()),
        min_prevalence=protocol.min_prevalence,
        seed=protocol.seed,
    )
