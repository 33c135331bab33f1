"""Nyström's features: each sample, projected on the span of a few landmarks in kernel space."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.kernel_machine import KernelMachine, kernel_values
from hilbertian.pairwise.strips import one_blas_thread
from hilbertian.threads import Pool

LANDMARKS = 1024

_STRIP = 512
# Directions with a smaller share of the top eigenvalue hold little but float32's rounding.
_LEAST_EIGENVALUE = 1e-6


@dataclass(frozen=True)
class Projection:
    """features = (kernel to the landmarks − mean) @ basis."""

    features: NDArray[np.float32]  # samples × directions
    mean: NDArray[np.float64]
    basis: NDArray[np.float64]  # landmarks × directions
    landmarks: NDArray[np.intp]
    gamma: float | None
    scale: float

    def machine(self, normals: NDArray, intercepts: NDArray, unconverged: int) -> KernelMachine:
        """A linear machine on the features, as a kernel machine on the landmarks."""
        # einsum, unlike BLAS, sums in one order on any number of threads.
        coefficients = np.einsum("ld,dc->cl", self.basis, normals)
        intercepts = intercepts - np.einsum("cl,l->c", coefficients, self.mean)
        return KernelMachine(
            self.landmarks, coefficients, intercepts, self.gamma, self.scale, unconverged
        )


def choose_landmarks(samples: int) -> NDArray[np.intp]:
    """Ascending row numbers: a seeded uniform draw, or all of a small set."""
    return np.sort(np.random.default_rng(0).permutation(samples)[:LANDMARKS])


def project(
    squared: NDArray[np.float32],
    landmarks: NDArray[np.intp],
    gamma: float | None,
    scale: float,
    threads: int,
) -> Projection:
    """From unscaled d², samples × landmarks. No bit depends on `threads`.

    The kernel is only conditionally definite, so the origin is put at the landmarks' centroid.
    A metric that is not Hilbertian loses its negative directions.
    """
    among = kernel_values(squared[landmarks], gamma, scale).astype(np.float64)
    mean = among.mean(axis=0)
    with one_blas_thread(), Pool(threads) as pool:
        values, vectors = np.linalg.eigh(among - mean - mean[:, None] + mean.mean())
        kept = values > _LEAST_EIGENVALUE * np.abs(values).max()
        basis = vectors[:, kept] / np.sqrt(values[kept])
        basis -= basis.mean(axis=0)
        single = basis.astype(np.float32)
        features = np.empty((len(squared), basis.shape[1]), np.float32)

        def fill(start: int) -> None:
            kernel = kernel_values(squared[start : start + _STRIP], gamma, scale)
            kernel -= mean
            kernel -= kernel.mean(axis=1, keepdims=True)  # the basis is blind to it; float32 is not
            np.matmul(kernel, single, out=features[start : start + _STRIP])

        list(pool.map(fill, range(0, len(squared), _STRIP)))
    return Projection(features, mean, basis, landmarks, gamma, scale)
