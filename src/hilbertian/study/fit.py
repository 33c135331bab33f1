"""The part of a study that gives its model, without the tests: what an estimator's `fit` runs."""

from dataclasses import dataclass

from hilbertian.config.protocol import Protocol
from hilbertian.evaluation.ranking import Runs
from hilbertian.evaluation.results import Importance
from hilbertian.learning.training import Indices
from hilbertian.model.trained import Trained
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source
from hilbertian.study.graph import build_graph
from hilbertian.study.steps.data import Features
from hilbertian.study.steps.statistics import Statistics
from hilbertian.study.store import MemoryStore


@dataclass(frozen=True)
class Fit:
    """A study that has been computed as far as its model."""

    study: Statistics
    store: MemoryStore

    @property
    def model(self) -> Trained:
        return self.store[self.study.model][""]

    @property
    def folds(self) -> Indices:
        return self.store[self.study.model.splits].folds

    @property
    def runs(self) -> Runs:
        """The searches that the model was chosen from."""
        return self.study.model.choose(self.store).runs

    def importance(self) -> Importance:
        return self.study.model.important_bins(self.store, self.runs)


def fit_protocol(samples: Samples, protocol: Protocol, threads: int = 1) -> Fit:
    """Train the model that a study of `samples` would save."""
    features = Features("", Source("npz"), {})
    store = MemoryStore(threads=threads)
    store[features] = samples
    study = build_graph(features, protocol, keeps_grams=False)
    store.run(store.missing([study.model]))
    return Fit(study, store)
