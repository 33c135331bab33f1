"""The experiment that a config asks for, as entries of the cache."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hilbertian import __version__
from hilbertian.cache.fingerprints import Fingerprints
from hilbertian.cache.keys import ALGORITHM_VERSIONS, stage_key
from hilbertian.cache.seal import read_seal
from hilbertian.config.protocol import Protocol
from hilbertian.config.settings import Config, DatasetConfig
from hilbertian.encoders.weights import Idf
from hilbertian.evaluation.keys import (
    BaselineKey,
)
from hilbertian.kinds import KINDS
from hilbertian.learning.method import Method
from hilbertian.learning.training import MAIN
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
    Model,
    Similarity,
    Splits,
    entries_in,
)


@dataclass(frozen=True)
class DatasetPlan:
    dataset: DatasetConfig
    protocol: Protocol
    splits: tuple[Splits, ...]
    candidates: dict[Method, tuple[CV, ...]]  # each on every repeat
    baselines: dict[BaselineKey, tuple[Baseline, ...]]
    panels: dict[int, tuple[CV, ...]]  # by size
    model: Model
    insight: Insight
    importance: Importance | None
    association: Association | None

    @cached_property
    def entries(self) -> list[Entry]:
        """Each once, and after its inputs."""
        found: dict[str, Entry] = {}

        def visit(entry: Entry) -> None:
            if entry.key not in found:
                for each in entry.inputs:
                    visit(each)
                found[entry.key] = entry

        for entry in entries_in([getattr(self, field.name) for field in fields(self)]):
            visit(entry)
        return list(found.values())

    def by_split(self) -> list[Entry]:
        """The CV entries, with those of one distance and split side by side."""
        searches = [entry for entry in self.entries if isinstance(entry, CV)]
        labels = list(dict.fromkeys(entry.label for entry in searches))
        searches.sort(key=lambda cv: (labels.index(cv.label), str(cv.splits)))
        return [*searches]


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
        # The same before and after the features exist, since they decide the rest.
        features = [source.features.key for source in self.sources.values()]
        given = [__version__, ALGORITHM_VERSIONS, config.values, list(self.sources)]
        self.key = stage_key("results", given, [features, self.fingerprints()])

    def extend(self, dataset: DatasetConfig) -> None:
        """Plan `dataset`, unless it has to wait for its features."""
        source, fixed = self.sources[dataset.name], self._fixed.get(dataset.name)
        facts = read_seal(source.features.path)
        if fixed and (facts or not may_be_cut(fixed.model.searches)):
            self._planned[dataset.name] = fixed
        elif facts is not None:
            if facts:
                facts = {**facts, "kinds": [[*KINDS][int(place)] for place in facts["kinds"]]}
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

    def fingerprints(self) -> dict[str, dict[str, str]]:
        return {
            name: {key: file.fingerprint for key, file in source.files.items()}
            for name, source in self.sources.items()
        }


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
            every_class=protocol.every_class,
            preparation=protocol.preparation,
            positive=dataset.positive,
            threshold=protocol.threshold,
        )
        for repeat in range(protocol.repeats)
    )
    candidates = {m: _searches(dataset, protocol, source, m, splits) for m in protocol.methods}
    shared = protocol.seed, protocol.scoring, protocol.class_weight
    baselines = {
        BaselineKey(name): tuple(
            Baseline(cache, name, features, split, name, *shared, protocol.min_prevalence)
            for split in splits
        )
        for name in protocol.baselines
    }
    panels = {
        size: tuple(
            CV(cache, f"panel of {size}", features, None, None, split, spec, *shared[1:])
            for split in splits
        )
        for size, spec in protocol.panels.items()
    }
    last = splits[0]
    if not dataset.source.fixes_test:
        last = replace(last, repeat=None, test_fraction=None, outer_folds=None)
    panel = replace(panels[max(panels)][0], splits=last, keeps_fit=True) if panels else None
    searched, first = candidates, splits[0]
    if protocol.ensemble:
        first = last
        searched = {m: (replace(cv[0], splits=last, keeps_fit=True),) for m, cv in searched.items()}
    selected = cache, "", features, first, searched, protocol.ensemble
    association = Association(
        cache, "", features, first, _unweighted(candidates), dataset.not_confounders, protocol.seed
    )
    return DatasetPlan(
        dataset,
        protocol,
        splits,
        candidates,
        baselines,
        panels,
        Model(*selected, protocol.search_again, protocol.threshold, dataset.positive, panel),
        Insight(cache, "", features, splits[0], candidates, False, not protocol.importance),
        Importance(*selected) if protocol.importance else None,
        association if protocol.association else None,
    )


def _searches(
    dataset: DatasetConfig,
    protocol: Protocol,
    source: ResolvedSource,
    method: Method,
    splits: tuple[Splits, ...],
) -> tuple[CV, ...]:
    spec, features = protocol.methods[method], source.features
    similarity = _structure(dataset, source, method.similarity, traits(spec.distance.spec).needs)
    words = (
        method.view,
        method.similarity,
        method.metric,
        method.representation,
        method.bin_weights,
    )
    label = " ".join(word for word in words if word not in ("plain", "proportion", "none", MAIN))
    shared = features.cache, label, features, similarity
    stored = spec.learner.solver == "exact" and not spec.distance.learns
    stored &= not protocol.preparation.derives(method.view)
    gram = Gram(*shared, spec.distance) if stored else None
    rest = protocol.scoring, protocol.class_weight, protocol.ensemble and dataset.source.fixes_test
    return tuple(CV(*shared, gram, split, spec, *rest) for split in splits)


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


def _unweighted(candidates: dict[Method, tuple[CV, ...]]) -> dict[Method, Any]:
    """The distances without their bin weights, which may have seen the labels."""
    distances = {}
    for method, (first, *_) in candidates.items():
        kept = tuple(e for e in first.distance.without_labels().encoders if not isinstance(e, Idf))
        name = replace(method, transform="", bin_weights="none")
        distances[name] = replace(first.distance, encoders=kept), first.similarity
    return distances
