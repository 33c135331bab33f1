"""What every metric offers, and what a metric that sums over bins adds."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from scipy.sparse import csr_array

from hilbertian.engines.formula import Formula
from hilbertian.engines.layout import HEIGHT, Engine, Pairs
from hilbertian.errors import InputError
from hilbertian.metrics.parameters import TRAITS, Traits


class Metric(ABC):
    """A distance between histograms. Subclasses are frozen dataclasses."""

    greatest: ClassVar[float | None] = None  # d², for the paper's five; others scale by the data
    sigma: ClassVar[float] = 0.5  # the Gaussian transform has λ = lambda_factor / σ
    strip_height: ClassVar[int] = HEIGHT  # how many rows its engine is asked for at a time

    @property
    @abstractmethod
    def name(self) -> str:
        """What results call it."""

    @property
    def traits(self) -> Traits:
        return TRAITS[self.name]

    @property
    def bins(self) -> int | None:
        """How many bins it was made for. None if any will do, and an empty one changes nothing."""
        return None

    @property
    def bin_names(self) -> tuple[str, ...]:
        """The names of those bins, if it was given them."""
        return ()

    def fit(self, measures: csr_array) -> "Metric":
        """This metric, with what it learns from training samples. A fitted one stays as it is."""
        return self

    def known(self, counts: csr_array) -> csr_array:
        """New samples, without those of their further bins that this metric cannot place."""
        return counts if self.bins is None else counts[:, : self.bins]

    def spec(self) -> str | dict[str, Any]:
        """A JSON value from which `registry.resolve` rebuilds it."""
        return self.name

    @abstractmethod
    def distance_engine(self, pairs: Pairs) -> Engine:
        """What works out d². Engines are imported on first use, since numba is slow to load."""

    def kernel_engine(self, pairs: Pairs) -> Engine:
        raise InputError(
            f"The {self.name} distance has no positive definite kernel that sums over bins. "
            "Use squared_distances, or a metric such as 'hellinger'."
        )


class BinwiseMetric(Formula, Metric):
    """d²(P, Q) = Σ d²(p, q) over the bins, for a metric d on ℝ₊."""

    def distance_engine(self, pairs: Pairs) -> Engine:
        from hilbertian.engines.plain import plain_distances
        from hilbertian.engines.structural import structural_distances

        if pairs.similarity is None:
            return plain_distances(pairs.P, pairs.Q, self)
        return structural_distances(pairs.P, pairs.Q, self, pairs.similarity, pairs.threads)

    def kernel_engine(self, pairs: Pairs) -> Engine:
        from hilbertian.engines.plain import plain_kernel
        from hilbertian.engines.structural import structural_kernel

        if pairs.similarity is None:
            return plain_kernel(pairs.P, pairs.Q, self)
        return structural_kernel(pairs.P, pairs.Q, self, pairs.similarity)
