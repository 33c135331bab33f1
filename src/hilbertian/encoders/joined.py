"""Encoders for samples that are more than one histogram, or no histogram."""

from dataclasses import field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from hilbertian.encoders.base import Encoder, Labels, encode, fit_chain, step_sizes


class Joined(Encoder):
    """Several views' steps side by side, so that their d² add up, each over its mean."""

    learns = ranks = stepped = True
    cost = 2e-7

    chains: dict[str, tuple[Encoder, ...]] = field(default_factory=dict)  # by view
    widths: tuple[int, ...] = ()
    factors: tuple[float, ...] = ()

    def fit(self, views: Any, labels: Labels) -> Self:
        chains = {name: fit_chain(each, views[name], labels) for name, each in self.chains.items()}
        parts = [encode(chain, views[name]) for name, chain in chains.items()]
        order = np.random.default_rng(0).permutation(parts[0].shape[0])
        means = [abs(part[order] - part[np.roll(order, 1)]).sum() / len(order) for part in parts]
        factors = tuple(float(1 / mean) if mean else 0.0 for mean in means)
        return type(self)(chains, tuple(int(part.shape[1]) for part in parts), factors)

    def transform(self, views: Any) -> csr_array:
        parts = zip(self.chains.items(), self.widths, self.factors, strict=True)
        joined = hstack([f * encode(c, views[v])[:, :w] for (v, c), w, f in parts], format="csr")
        joined.eliminate_zeros()
        return joined

    def step_sizes(self, before: NDArray | None) -> NDArray | None:
        sizes: list[Any] = [step_sizes(chain) for chain in self.chains.values()]
        return np.concatenate([f * each for f, each in zip(self.factors, sizes, strict=True)])


class Shifted(Encoder):
    """Vectors of length 1 at most, made positive. That changes no Euclidean distance."""

    def transform(self, vectors: csr_array) -> csr_array:
        return csr_array(vectors.toarray() + 1.25)


class Standardised(Encoder):
    """Measurements as rows of length 1, whose angles grow with their distance in z-scores."""

    learns = True

    means: Any = None
    spreads: Any = None

    def fit(self, values: csr_array, labels: Any = None) -> Self:
        known = np.ma.masked_invalid(values.toarray())
        spreads = known.std(axis=0).filled(0)
        spreads = np.where(spreads > 0, spreads, np.inf)
        return replace(self, means=known.mean(axis=0).filled(0), spreads=spreads)

    def transform(self, values: csr_array) -> csr_array:
        z = np.nan_to_num((values[:, : len(self.means)].toarray() - self.means) / self.spreads)
        rows = np.column_stack([np.arcsinh(z), np.full(len(z), np.sqrt(z.shape[1]))])
        return csr_array(rows / np.linalg.norm(rows, axis=1, keepdims=True))
