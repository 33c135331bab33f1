"""Schoenberg's test (Theorem 1): d is Hilbertian exactly when −d² is conditionally definite."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg, sparse

from hilbertian.errors import InputError

_MAX_EXACT_SAMPLES = 2000
_LANCZOS_WIDTH, _LANCZOS_STEPS = 16, 40
_STRIP = 256  # rows read at a time, so that the matrix is never copied whole
_ROUNDING = 1e-12  # the relative error that a float64 distance may carry


@dataclass(frozen=True)
class SchoenbergTest:
    """The extreme eigenvalues of −½·J·d²·J, where J centres the samples."""

    is_hilbertian: bool  # the least eigenvalue is negative by no more than rounding explains
    min_eigenvalue: float  # at most 0, the eigenvalue of the constant vector
    max_eigenvalue: float


def check_hilbertian(squared_distances: ArrayLike) -> SchoenbergTest:
    """Whether points of a Hilbert space can have these squared distances, (n, n).

    Up to 2000 samples the whole spectrum is computed. Past that, a seeded block Lanczos
    iteration finds its ends from within: a failure is still a proof, but a negative eigenvalue
    that is tiny beside the largest can be missed. The tolerance follows the input's precision.
    """
    d2 = _square_matrix(squared_distances)
    precision = max(_ROUNDING, float(np.finfo(d2.dtype).eps) if d2.dtype.kind == "f" else 0)
    # An error of `precision` in each entry moves no eigenvalue by more than this.
    tolerance = precision * _largest_row_sum(d2)
    if len(d2) <= _MAX_EXACT_SAMPLES:
        spectrum = linalg.eigvalsh(-0.5 * _centred(_centred(d2.astype(np.float64)).T))
    else:
        spectrum = _ritz_values(d2)
    least = min(float(spectrum[0]), 0.0)
    return SchoenbergTest(least >= -tolerance, least, max(float(spectrum[-1]), 0.0))


def _square_matrix(squared_distances: ArrayLike) -> NDArray:
    if sparse.issparse(squared_distances):
        raise InputError("Expected the squared distance of every pair, as a dense matrix.")
    d2 = np.asarray(squared_distances)
    if d2.ndim != 2 or d2.shape[0] != d2.shape[1] or not d2.size or d2.dtype.kind not in "fiu":
        raise InputError(
            f"Expected an n × n matrix of squared distances, not {d2.dtype} of shape {d2.shape}. "
            "squared_distances(X) makes one from histograms, and SciPy's squareform from pdist."
        )
    return d2


def _largest_row_sum(d2: NDArray) -> float:
    """Also refuses, in the same pass, what cannot be a matrix of squared distances."""
    slack = 1e-6 * abs(float(d2.max()))
    largest = 0.0
    for first in range(0, len(d2), _STRIP):
        rows = d2[first : first + _STRIP].astype(np.float64)
        faults = {
            "must be finite": ~np.isfinite(rows),
            "cannot be negative": rows < -slack,
            "are 0 on the diagonal": np.eye(len(rows), len(d2), first, dtype=bool) & (rows > slack),
            "must be symmetric": rows > d2[:, first : first + _STRIP].T + slack,
        }
        for rule, broken in faults.items():
            if broken.any():
                i, j = np.argwhere(broken)[0]
                raise InputError(
                    f"Row {first + i}, column {j} holds {rows[i, j]:g}, but squared distances "
                    f"{rule}. Pass squared_distances(X), not a kernel."
                )
        largest = max(largest, float(rows.sum(axis=1).max()))
    return largest


def _centred(columns: NDArray[np.float64]) -> NDArray[np.float64]:
    return columns - columns.mean(axis=0)


def _ritz_values(d2: NDArray) -> NDArray[np.float64]:
    """The eigenvalues of −½·J·d²·J within a block Krylov subspace, ascending."""
    size = _LANCZOS_WIDTH * _LANCZOS_STEPS
    basis = np.empty((len(d2), size), order="F")
    projected = np.zeros((size, size))
    block = np.random.default_rng(0).standard_normal((len(d2), _LANCZOS_WIDTH))
    for start in range(0, size, _LANCZOS_WIDTH):
        stop = start + _LANCZOS_WIDTH
        known = basis[:, :start]
        # A matrix of low rank leaves only rounding noise, which one pass cannot make orthogonal.
        for _ in range(3):
            block = np.linalg.qr(block - known @ (known.T @ block)).Q
        basis[:, start:stop] = block
        block = _centred(block).astype(np.result_type(d2, np.float32))
        strips = [d2[first : first + _STRIP] @ block for first in range(0, len(d2), _STRIP)]
        block = -0.5 * _centred(np.vstack(strips, dtype=np.float64))
        projected[:stop, start:stop] = basis[:, :stop].T @ block
    return linalg.eigvalsh(projected, lower=False)
