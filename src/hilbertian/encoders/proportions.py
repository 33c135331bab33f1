"""Counts as shares of their sample's total."""

from scipy.sparse import csr_array

from hilbertian.encoders.base import Encoder
from hilbertian.pairwise.histograms import scale_to_unit_mass


class Proportions(Encoder):
    def transform(self, counts: csr_array) -> csr_array:
        return scale_to_unit_mass(counts.copy())


class Roots(Encoder):
    """A ½-homogeneous metric is Hilbertian on any positive measure, so on these too."""

    def transform(self, counts: csr_array) -> csr_array:
        return Proportions().transform(counts).sqrt()
