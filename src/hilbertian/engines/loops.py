"""A metric's formula, compiled into a few small vector loops.

The engines call these loops through a C pointer. So an engine is compiled once for all metrics,
and a metric once for all engines.

numba's disk cache watches only the file of the function that it compiles, and never hits for one
that closes over another. Each loop is therefore a copy of a template, with the formula among its
globals and a digest of the formula's source in its name.
"""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
from numba import cfunc, njit, types
from numpy.typing import NDArray

from hilbertian.engines.formula import Formula, Masses
from hilbertian.engines.logarithm import log1p
from hilbertian.engines.table import look_up, tabulate
from hilbertian.hardware import KEEP_COMPILED

Loop = Any
"""A C function, as ctypes wraps it."""

Pointer = Any

FUSED = 4
"""How many bins `Loops.fused_panel` puts over one denominator."""

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}

# Bound in each copy of a template.
formula: Any = None
squared: Any = None


class Loops:
    """The loops of one metric, for use on the given masses. Each is compiled on first use."""

    def __init__(self, metric: Formula, *masses: Masses) -> None:
        self.metric = metric
        if metric.compiles:
            self._formula: Callable = metric.formula
            self.table = metric.scalar([1], 0)
        else:
            self._formula = look_up
            self.table = tabulate(metric, np.concatenate(masses))

    def arguments(self, masses: Masses) -> NDArray[np.float64]:
        """What `kernel` takes for these masses: if k̂ has rank one, its factor."""
        return np.sqrt(self.metric.formula(masses, 0 * masses)) if self.metric.rank_one else masses

    @property
    def kernel(self) -> Loop:
        """(x, ys, count, out, table): out = k̂(x, ys), x > 0."""
        if self.metric.rank_one:
            return compiled(_product_loop, None).ctypes
        return compiled(_kernel_loop, self._formula).ctypes

    @property
    def panel(self) -> Loop:
        """(xs, bins, count, panel, width, out, table): out += Σ k̂(xs, panel[bins]), xs > 0."""
        return compiled(_panel_loop, self._formula).ctypes

    def fused_panel(self, xs: Masses) -> Loop:
        """`panel`, for these xs and a count that FUSED divides.

        Division is the slow step of a fraction, so FUSED of them share one, unless the product
        of their denominators could underflow.
        """
        if self.metric.is_fraction and (xs > 1e-60).all():
            return compiled(_fraction_loop, self._formula).ctypes
        return self.panel

    @property
    def distance(self) -> Loop:
        """(xs, ys, count, out, table): out = d²(xs, ys), xs + ys > 0."""
        return compiled(_distance_loop, self._formula).ctypes


def _kernel_loop(x: float, ys: Pointer, count: int, out: Pointer, table: Pointer) -> None:
    at_zero = table[0]  # d²(x, 0) = x·d²(1, 0)
    for i in range(count):
        out[i] = (at_zero * (x + ys[i]) - squared(x, ys[i], table)) / 2


def _product_loop(x: float, ys: Pointer, count: int, out: Pointer, table: Pointer) -> None:
    for i in range(count):
        out[i] = x * ys[i]


def _panel_loop(
    xs: Pointer, bins: Pointer, count: int, panel: Pointer, width: int, out: Pointer, table: Pointer
) -> None:
    at_zero = table[0]
    for e in range(count):
        x, first = xs[e], bins[e] * width
        for i in range(width):
            y = panel[first + i]
            twice = at_zero * (x + y) - squared(x, y, table)
            out[i] += (twice if y > 0 else 0.0) / 2


def _fraction_loop(
    xs: Pointer, bins: Pointer, count: int, panel: Pointer, width: int, out: Pointer, table: Pointer
) -> None:
    at_zero = table[0]
    for e in range(0, np.int64(count), FUSED):
        x0, x1, x2, x3 = xs[e], xs[e + 1], xs[e + 2], xs[e + 3]
        a0, a1, a2, a3 = bins[e], bins[e + 1], bins[e + 2], bins[e + 3]
        for i in range(width):
            y0, y1 = panel[a0 * width + i], panel[a1 * width + i]
            y2, y3 = panel[a2 * width + i], panel[a3 * width + i]
            (n0, d0), (n1, d1) = formula(x0, y0), formula(x1, y1)
            (n2, d2), (n3, d3) = formula(x2, y2), formula(x3, y3)
            numerator = (n0 * d1 + n1 * d0) * (d2 * d3) + (n2 * d3 + n3 * d2) * (d0 * d1)
            y = (y0 + y1) + (y2 + y3)
            twice = at_zero * (x0 + x1 + x2 + x3 + y) - numerator / ((d0 * d1) * (d2 * d3))
            out[i] += (twice if y > 0 else 0.0) / 2


def _distance_loop(xs: Pointer, ys: Pointer, count: int, out: Pointer, table: Pointer) -> None:
    for i in range(count):
        out[i] = squared(xs[i], ys[i], table)


def _closed_form(x: float, y: float, table: Pointer) -> float:
    return formula(x, y)


def _undivided(numerator: float, denominator: float) -> tuple[float, float]:
    return numerator, denominator


_FLOAT, _FLOATS, _COUNT = types.float64, types.CPointer(types.float64), types.uint64
_ARGUMENTS: dict[Callable, tuple] = {
    _kernel_loop: (_FLOAT, _FLOATS, _COUNT),
    _product_loop: (_FLOAT, _FLOATS, _COUNT),
    _panel_loop: (_FLOATS, types.CPointer(types.uint32), _COUNT, _FLOATS, _COUNT),
    _fraction_loop: (_FLOATS, types.CPointer(types.uint32), _COUNT, _FLOATS, _COUNT),
    _distance_loop: (_FLOATS, _FLOATS, _COUNT),
}


@cache
def compiled(template: Callable, source: Callable | None) -> Any:
    """The template as a C function, with `source` as its formula."""
    to_c = cfunc(
        types.void(*_ARGUMENTS[template], _FLOATS, _FLOATS), cache=KEEP_COMPILED, **_OPTIONS
    )
    if source is None:
        return to_c(template)
    text = "".join(inspect.getsource(inspect.getmodule(f) or f) for f in (source, log1p))
    tag = f"{source.__qualname__.split('.')[0]}_{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    inline = njit(forceinline=True, **_OPTIONS)

    def copy(function: Callable, **names: Callable) -> Callable:
        rebound = FunctionType(function.__code__, function.__globals__ | names)
        rebound.__qualname__ = f"{function.__name__}_{tag}"
        return rebound

    if template is _fraction_loop:
        return to_c(copy(template, formula=inline(copy(source, divide=inline(_undivided)))))
    inner = inline(copy(source, log1p=inline(log1p)))
    if source is not look_up:
        inner = inline(copy(_closed_form, formula=inner))
    return to_c(copy(template, squared=inner))
