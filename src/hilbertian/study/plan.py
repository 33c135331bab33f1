"""The studies that a config asks for, one for each data set."""

from collections.abc import Mapping
from typing import Any

from hilbertian import __version__
from hilbertian.cache.keys import ALGORITHM_VERSIONS, stage_key
from hilbertian.config.protocol import Protocol
from hilbertian.config.settings import Config, DatasetConfig
from hilbertian.learning.method import Method
from hilbertian.metrics.parameters import traits
from hilbertian.study.graph import build_graph
from hilbertian.study.sources import ResolvedSource, resolve
from hilbertian.study.step import Step, Store, in_order
from hilbertian.study.steps.data import Similarity
from hilbertian.study.steps.statistics import Statistics


class Plan:
    """The graph of steps for each data set of a config.

    A data set whose protocol depends on its features is planned once `store` has those.
    `objects` has data in memory that stand for files, by the config's key.
    """

    def __init__(
        self, config: Config, store: Store, objects: Mapping[str, Any] | None = None
    ) -> None:
        self.config = config
        self.sources = {
            dataset.name: resolve(dataset, config, store, objects or {})
            for dataset in config.datasets
        }
        self._studies: dict[str, Statistics] = {}
        self._steps: dict[str, list[Step]] = {}
        for dataset in config.datasets:
            self.extend(dataset, store)
        # The same before and after the features exist, since they decide the rest.
        features = [source.features.key for source in self.sources.values()]
        given = [__version__, ALGORITHM_VERSIONS, config.values, list(self.sources)]
        self.key = stage_key("results", given, [features, self.fingerprints()])

    def extend(self, dataset: DatasetConfig, store: Store) -> None:
        """Plan `dataset`, unless it has to wait for its features."""
        source = self.sources[dataset.name]
        if not dataset.adaptive:
            protocol = dataset.protocol
        elif facts := store.facts(source.features):
            protocol = dataset.protocol_for(facts)
        else:
            return
        self._studies[dataset.name] = study = plan_study(dataset, protocol, source)
        self._steps[dataset.name] = in_order([study])

    def postpone(self, name: str) -> None:
        """Take a data set out of the plan, but for its features, until it is extended again."""
        del self._studies[name], self._steps[name]

    @property
    def studies(self) -> dict[str, Statistics]:
        """The last step of each data set that is planned, in the config's order."""
        return {name: self._studies[name] for name in self.sources if name in self._studies}

    @property
    def is_complete(self) -> bool:
        return len(self._studies) == len(self.sources)

    def steps_of(self, name: str) -> list[Step]:
        """Return as many of a data set's steps as are planned, each after its inputs."""
        return self._steps.get(name, [self.sources[name].features])

    def steps(self) -> list[Step]:
        return in_order(step for name in self.sources for step in self.steps_of(name))

    def fingerprints(self) -> dict[str, dict[str, str]]:
        return {
            name: {key: file.fingerprint for key, file in source.files.items()}
            for name, source in self.sources.items()
        }


def plan_study(dataset: DatasetConfig, protocol: Protocol, source: ResolvedSource) -> Statistics:
    structures = {
        method: _structure(dataset, source, method, traits(spec.distance.spec).needs)
        for method, spec in protocol.methods.items()
    }
    return build_graph(
        source.features,
        protocol,
        structures=structures,
        positive=dataset.positive,
        not_confounders=dataset.not_confounders,
    )


def _structure(
    dataset: DatasetConfig, source: ResolvedSource, method: Method, needs: str | None
) -> Similarity | None:
    """Return the method's similarity or, made from that or the tree, what its metric `needs`."""
    name, features = method.similarity, source.features
    if needs == "tree":
        settings = {"branches": True, "path": dataset.tree}
        return Similarity("tree", features, settings, source.files["tree"])
    if name == "plain":
        return None
    settings = dataset.similarities[name]
    if needs == "ground_distance":
        # The ground distance is what the radius is applied to, so it has none itself.
        settings = {key: settings[key] for key in settings if key not in ("radius", "repair")}
        settings["ground_distance"] = True
    return Similarity(name, features, settings, source.files.get(f"similarities.{name}"))
