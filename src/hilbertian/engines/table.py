"""Any ½-homogeneous metric as a piecewise polynomial, so that one compiled loop serves them all.

d²(x, y) = max(x, y)·F(s), with s = |x − y| / min(x, y). Pieces start as the octaves of s, which
keeps the relative accuracy of near-equal masses, and are halved until they fit.

A table is one flat array: d²(1, 0); then a guide, from the leading bits of s to the first piece
that may hold it; then for each piece its upper end, its centre, 2/width and its coefficients.
"""

import numpy as np
from numpy.typing import NDArray

from hilbertian.engines.formula import Formula, Masses
from hilbertian.errors import InputError

# Unequal floats have s > 2^-54. Past 2^112, k̂ ≤ √(xy)·d²(1, 0) is below the rounding of d².
_OCTAVES = 2.0 ** np.arange(-54, 113)
_LEAST, _GREATEST = float(_OCTAVES[0]), float(_OCTAVES[-1])
_SHIFT = 52 - 6  # the guide has 2^6 cells to an octave
_FIRST_CELL, _LAST_CELL = (int(bits) >> _SHIFT for bits in _OCTAVES[[0, -1]].view(np.int64))
_TERMS = 8
_MOST_PIECES = 2**17
_FEW_MASSES = 100


def tabulate(metric: Formula, masses: Masses) -> NDArray[np.float64]:
    """The table of a metric, for use on these masses."""
    at_zero = float(metric.scalar(1, 0))
    distinct = np.unique(masses[: 10 * _FEW_MASSES])
    if len(distinct) <= _FEW_MASSES and np.isin(masses, distinct).all():
        inner = _exact_pieces(metric, distinct)
    else:
        inner = _fitted_pieces(metric, at_zero)
    ends = _constant_pieces(np.array([_LEAST, np.inf]), np.array([0, at_zero]))
    pieces = np.concatenate([ends, inner])
    pieces = pieces[pieces[:, 0].argsort()]
    cells = (np.arange(_FIRST_CELL, _LAST_CELL + 1) << _SHIFT).view(np.float64)
    guide = 1 + len(cells) + pieces.shape[1] * np.searchsorted(pieces[:, 0], cells)
    return np.concatenate([[at_zero], guide, pieces.ravel()])


def look_up(x: float, y: float, table: NDArray[np.float64]) -> float:
    """d²(x, y), for x + y > 0."""
    s = min(max(abs(x - y) / min(x, y), _LEAST), _GREATEST * 1.01)
    piece = int(table[1 + (np.float64(s).view(np.int64) >> _SHIFT) - _FIRST_CELL])
    while s > table[piece]:
        piece += 3 + _TERMS
    u = (s - table[piece + 1]) * table[piece + 2]
    value = table[piece + 3]
    for term in range(1, _TERMS):
        value = value * u + table[piece + 3 + term]
    return max(x, y) * value


def _constant_pieces(ends: Masses, values: Masses) -> NDArray[np.float64]:
    return np.column_stack([ends, np.zeros((len(ends), 1 + _TERMS)), values])


def _exact_pieces(metric: Formula, distinct: Masses) -> NDArray[np.float64]:
    """One piece for each ratio that occurs: for a few masses, that is less work than a fit."""
    smaller, larger = distinct[np.array(np.triu_indices(len(distinct), 1))]
    with np.errstate(over="ignore"):
        s = np.unique((larger - smaller) / smaller)
    s = s[s <= _GREATEST]
    return _constant_pieces(s, metric.profile(np.log1p(s)) if len(s) else s)


def _fitted_pieces(metric: Formula, at_zero: float) -> NDArray[np.float64]:
    # Interpolate at Chebyshev's nodes, and check where the error peaks: between them.
    points = np.cos(np.linspace(0, np.pi, 2 * _TERMS + 1))
    fit, check = np.vander(points[1::2]), np.vander(points[::2], _TERMS)
    centres, radii = 1.5 * _OCTAVES[:-1], 0.5 * _OCTAVES[:-1]
    done: list[NDArray[np.float64]] = []
    while len(centres):
        if len(centres) + sum(map(len, done)) > _MOST_PIECES:
            raise InputError(
                "The metric varies too fast with the ratio of two masses to be computed "
                "accurately. Keep frequencies below 1000, and functions in float64."
            )
        s = centres[:, None] + radii[:, None] * points
        values = metric.profile(np.log1p(s.ravel())).reshape(s.shape)
        coefficients = np.linalg.solve(fit, values[:, 1::2].T).T
        error = np.abs(coefficients @ check.T - values[:, ::2]).max(axis=1)
        fits = error <= 5e-14 * np.abs(values).max(axis=1)
        # A narrow piece that still misses has met a kink, fast waves or the formula's own noise.
        fits |= (radii < centres / 2**8) & (error <= 1e-11 * at_zero)
        fits |= radii < centres / 2**48
        done.append(np.column_stack([centres + radii, centres, 1 / radii, coefficients])[fits])
        centres, radii = centres[~fits], radii[~fits] / 2
        centres, radii = np.append(centres - radii, centres + radii), np.tile(radii, 2)
    return np.concatenate(done)
