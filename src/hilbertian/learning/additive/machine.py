"""A trained additive model: a small table, which holds no sample and needs no compiled code."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hilbertian.learning.additive.features import Doubles, Features
from hilbertian.learning.predictor import Member

_LARGEST_TABLE = 2**25  # numbers; beyond it, the support vectors are the smaller form


@dataclass(frozen=True)
class AdditiveMachine:
    features: Features
    curves: Doubles  # cells × outputs
    intercepts: Doubles
    typical: Any = None  # the mean of the training samples' cells, if bins are explained from it
    unconverged: int = 0

    support = None

    def decide(self, squared: None, measures: csr_array) -> Doubles:
        return self.features.cells(measures) @ self.curves + self.intercepts

    def contributions(self, measures: csr_array) -> Doubles:
        """Bins × outputs, for one sample. With `baseline`, they add up to its decisions."""
        cells = self.features.cells(measures).toarray()[0]
        terms = (cells if self.typical is None else cells - self.typical)[:, None] * self.curves
        return terms.reshape(len(self.features.bins), self.features.steps, -1).sum(axis=1)

    @property
    def baseline(self) -> Doubles:
        return self.intercepts + (0 if self.typical is None else self.typical @ self.curves)


def typical(features: Features, cells: csr_array) -> Any:
    """A word that is absent says nothing, where a taxon that is absent may."""
    return None if features.metric == "hellinger" else cells.mean(axis=0)


def as_additive(member: Member) -> Member:
    """The same function without its training samples, if it is a sum over the bins."""
    machine: Any = member.machine
    if isinstance(machine, AdditiveMachine) or machine.gamma or not member.distance.is_additive:
        return member
    if member.support is None:  # on a metric's own feature map, which is exact for these two
        features = Features(member.distance.metric.name, machine.bins)
    else:
        features = Features.of(member.distance, member.support)
    if len(features.bins) * features.steps * len(machine.intercepts) > _LARGEST_TABLE:
        return member
    if member.support is None:
        count = len(features.bins)
        probes = csr_array((np.ones(count), features.bins, np.arange(count + 1)))
        curves = (machine.decide(None, probes) - machine.intercepts) / features.cells(probes).data[
            0
        ]
        table = AdditiveMachine(features, curves, machine.intercepts)
    else:
        # Σβ = 0, so Σβ‖φ(x) − φ(s)‖² is linear in φ(x).
        cells, beta = features.cells(member.support), machine.scale * machine.coefficients.T
        curves = features.curves(features.normals(2 * (cells.T @ beta)))
        intercepts = machine.intercepts - features.squared_norms(cells) @ beta
        table = AdditiveMachine(features, curves, intercepts, typical(features, cells))
    return replace(member, machine=table, support=None)
