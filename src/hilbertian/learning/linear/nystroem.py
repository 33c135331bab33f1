"""Nyström's features: each sample, projected on the span of a few landmarks in kernel space.

With g = exp(−λ‖φ‖²), the Gaussian kernel is g·g'·exp(2λ⟨φ, φ'⟩). The linear term of that series
has as many dimensions as φ, too many for a few landmarks, but φ is sparse and holds it whole. The
other terms are a definite kernel too, and the landmarks can be spent on that.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.kernel_machine import kernel_values
from hilbertian.pairwise.strips import one_blas_thread
from hilbertian.threads import Pool

LANDMARKS = 1024

_STRIP = 512
# Directions with a smaller share of the top eigenvalue hold little but float32's rounding.
_LEAST_EIGENVALUE = 1e-6

Doubles = NDArray[np.float64]


def linear_factors(norms: Doubles, gamma: float | None, scale: float) -> Doubles:
    """The f with which f·f'·⟨φ, φ'⟩ is the kernel's linear term, from ‖φ‖².

    It is all of the direct kernel, as far as a machine with an intercept can tell.
    """
    if gamma is None:
        return np.full(len(norms), np.sqrt(2 * scale))
    return np.sqrt(2 * gamma * scale) * np.exp(-gamma * scale * norms)


@dataclass(frozen=True)
class LandmarkKernel:
    """The kernel or, given the landmarks' ‖φ‖², the kernel less its linear term."""

    gamma: float | None
    scale: float
    norms: Doubles | None = None

    def __call__(self, squared: NDArray, norms: Doubles) -> NDArray[np.float32]:
        """From the samples' unscaled d² to the landmarks, and their ‖φ‖²."""
        squared = np.asarray(squared, dtype=np.float32)
        kernel = kernel_values(squared, self.gamma, self.scale)
        if self.norms is not None:
            products = (norms[:, None] + self.norms - squared) / 2
            products *= linear_factors(self.norms, self.gamma, self.scale)
            kernel -= linear_factors(norms, self.gamma, self.scale)[:, None] * products
        return kernel

    def diagonal(self, norms: Doubles) -> Doubles:
        if self.norms is None:
            return np.zeros(len(norms))
        return -(linear_factors(norms, self.gamma, self.scale) ** 2) * norms


@dataclass(frozen=True)
class Projection:
    """features = (kernel to the landmarks − mean) @ basis."""

    features: NDArray[np.float32]  # samples × directions
    residuals: Doubles  # each sample's squared distance from the span
    mean: Doubles
    basis: Doubles  # landmarks × directions

    def on_landmarks(self, normals: NDArray, intercepts: NDArray) -> tuple[Doubles, Doubles]:
        """A linear machine on the features, as coefficients and intercepts for the kernel."""
        # einsum, unlike BLAS, sums in one order on any number of threads.
        coefficients = np.einsum("ld,dc->cl", self.basis, normals)
        return coefficients, intercepts - np.einsum("cl,l->c", coefficients, self.mean)


def choose_landmarks(samples: int) -> NDArray[np.intp]:
    """Ascending row numbers: a seeded uniform draw, or all of a small set."""
    return np.sort(np.random.default_rng(0).permutation(samples)[:LANDMARKS])


def project(
    squared: NDArray[np.float32],
    landmarks: NDArray[np.intp],
    gamma: float | None,
    scale: float,
    norms: Doubles | None,
    threads: int,
) -> Projection:
    """From unscaled d², samples × landmarks. Given the samples' ‖φ‖², without the linear term.

    The kernel is only conditionally definite, so the origin is put at the landmarks' centroid.
    A metric that is not Hilbertian loses its negative directions. No bit depends on `threads`.
    """
    kernel = LandmarkKernel(gamma, scale, None if norms is None else norms[landmarks])
    own = np.zeros(len(squared)) if norms is None else norms
    among = kernel(squared[landmarks], own[landmarks]).astype(np.float64)
    mean = among.mean(axis=0)
    with one_blas_thread(), Pool(threads) as pool:
        values, vectors = np.linalg.eigh(among - mean - mean[:, None] + mean.mean())
        kept = values > _LEAST_EIGENVALUE * np.abs(values).max()
        basis = vectors[:, kept] / np.sqrt(values[kept])
        basis -= basis.mean(axis=0)
        single = basis.astype(np.float32)
        features = np.empty((len(squared), basis.shape[1]), np.float32)
        residuals = kernel.diagonal(own) - mean.mean()

        def fill(start: int) -> None:
            rows = slice(start, start + _STRIP)
            strip = kernel(squared[rows], own[rows])
            strip -= mean
            means = strip.mean(axis=1)
            strip -= means[:, None]  # the basis is blind to it; float32 is not
            np.matmul(strip, single, out=features[rows])
            residuals[rows] -= 2 * means + np.square(features[rows]).sum(axis=1)

        list(pool.map(fill, range(0, len(squared), _STRIP)))
    residuals[landmarks] = 0
    return Projection(features, residuals.clip(min=0), mean, basis)
