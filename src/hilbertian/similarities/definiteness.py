"""Theorem 4 needs a symmetric, positive semidefinite similarity: the check and the repair."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import sparse

from hilbertian.errors import InputError
from hilbertian.similarities.limits import require_dense_size

Similarity: TypeAlias = NDArray[np.float64] | sparse.csr_array

# A sparse matrix of up to this many bins is factorised as a dense one, which is a proof.
_MAX_FACTORISED_BINS = 5000
_ASYMMETRY = 1e-6  # of the largest entry: what float32 or a printed table can leave
_ROUNDING = 1e-10  # of the largest row sum, which bounds every eigenvalue


def check_similarity(
    matrix: Any,
    repair: str | None = None,
    *,
    names: Sequence[str] | None = None,
    remedy: str = "Correct the matrix",
) -> Similarity:
    """`matrix` in float64, once it is known to be symmetric and positive semidefinite.

    With `repair="clip"`, an indefinite matrix gives the nearest semidefinite one, which is
    dense. Otherwise sparse stays sparse. `names` (of the bins) and `remedy` word the errors.
    """
    check_repair(repair)
    precision = np.finfo(np.float32).eps if getattr(matrix, "dtype", None) == np.float32 else 0
    matrix = symmetric_matrix(matrix, "The similarity", names)
    if not matrix.diagonal().any():
        raise InputError(
            "The similarity is 0 between each bin and itself, as in a table of distances. Give "
            "similarities, such as exp(−distance/radius), which are largest on the diagonal."
        )
    row_sums = abs(matrix).sum(axis=1)
    tolerance = max(_ROUNDING, precision) * row_sums.max()
    dominant = (2 * matrix.diagonal() >= row_sums).all()  # enough, by Gershgorin's theorem
    least = None if dominant else _eigenvalue_below(-tolerance, matrix, row_sums.max())
    if least is None:
        return matrix
    if repair is None:
        raise InputError(
            f"The similarity is not positive definite: its least eigenvalue is {least:.3g}, so "
            f"squared distances could be negative. {remedy}, or set `repair: clip` "
            '(in Python, repair="clip") to use the nearest matrix that is.'
        )
    return _clipped(matrix)


def check_repair(repair: str | None) -> None:
    if repair not in (None, "clip"):
        raise InputError(f"Unknown repair {repair!r}. Expected 'clip', or none.")


def symmetric_matrix(matrix: Any, what: str, names: Sequence[str] | None = None) -> Similarity:
    """A square, finite matrix over the bins, made exactly symmetric if it is so up to rounding."""
    try:
        if sparse.issparse(matrix):
            matrix = sparse.csr_array(matrix, dtype=np.float64, copy=True)
            matrix.sum_duplicates()
        else:
            matrix = np.asarray(matrix, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be a bins × bins matrix of numbers: {error}.") from error
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
        raise InputError(f"{what} must be square, bins × bins, but its shape is {matrix.shape}.")

    def largest(entries: Similarity) -> tuple[int, int, str]:
        a, b = divmod(int(abs(entries).argmax()), matrix.shape[0])  # a NaN counts as largest
        return a, b, f"bins {names[a]!r} and {names[b]!r}" if names else f"bins {a} and {b}"

    if not np.isfinite(matrix.data if sparse.issparse(matrix) else matrix).all():
        a, b, place = largest((matrix != matrix) + (abs(matrix) == np.inf))
        raise InputError(f"{what} is {matrix[a, b]} between {place}. It must be finite.")
    skew = matrix - matrix.T
    asymmetry = skew.max()
    if asymmetry > _ASYMMETRY * max(matrix.max(), -matrix.min()):
        a, b, place = largest(skew)
        raise InputError(
            f"{what} is not symmetric: between {place} it is {matrix[a, b]:.7g} one way and "
            f"{matrix[b, a]:.7g} the other. Fill both triangles with the same values."
        )
    return (matrix + matrix.T) / 2 if asymmetry else matrix


def _eigenvalue_below(floor: float, matrix: Similarity, bound: float) -> float | None:
    """The least eigenvalue, if it is below `floor`. `bound` is at least the greatest."""
    bins = matrix.shape[0]
    if sparse.issparse(matrix) and bins > _MAX_FACTORISED_BINS:
        # ARPACK's tolerance is relative, so the end of the spectrum is moved away from 0.
        # Its answer is never too low: a negative one is a proof.
        flipped = bound * sparse.eye_array(bins) - matrix
        start = np.random.default_rng(0).standard_normal(bins)
        top = sparse.linalg.eigsh(
            flipped, 1, which="LA", v0=start, ncv=40, tol=1e-4, return_eigenvectors=False
        )
        least = bound - top[0]
    else:
        shifted = _dense_copy(matrix)
        shifted[np.diag_indices(bins)] -= floor
        if scipy.linalg.lapack.dpotrf(shifted, overwrite_a=True, clean=False)[1] == 0:
            return None
        del shifted
        least = scipy.linalg.eigvalsh(
            _dense_copy(matrix), subset_by_index=(0, 0), overwrite_a=True
        )[0]
    return float(least) if least < floor else None


def _clipped(matrix: Similarity) -> NDArray[np.float64]:
    """Negative eigenvalues set to 0: the nearest semidefinite matrix in Frobenius norm."""
    require_dense_size(matrix.shape[0], "`repair: clip`", "Give a positive definite similarity.")
    values, vectors = scipy.linalg.eigh(_dense_copy(matrix), overwrite_a=True, driver="evd")
    lift = vectors[:, values < 0] * np.sqrt(-values[values < 0])
    return matrix + lift @ lift.T


def _dense_copy(matrix: Similarity) -> NDArray[np.float64]:
    """In the column order that lets LAPACK work in place."""
    return np.array(matrix.T, order="F") if isinstance(matrix, np.ndarray) else matrix.toarray().T
