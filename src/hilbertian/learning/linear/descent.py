"""A two-class linear SVM, by coordinate descent on its dual, along rising C.

With β = y·α, minimise ½‖Σ β x‖² − Σ β y, with 0 ≤ α ≤ C·weight and Σ β = 0. The constraint is
what leaves the intercept unregularised. One β cannot move alone under it, so it is enforced by
an augmented Lagrangian, b·Σβ + ½ρ·(Σβ)², whose multiplier b is the intercept.

Centring the rows on their mean μ changes no solution and lengthens the steps. It would fill
sparse rows, so it is folded, with ρ, into one number for each row:

    ⟨x − μ, x' − μ⟩ + ρ = ⟨x, x'⟩ − shift(x) − shift(x'),   shift(x) = ⟨x, μ⟩ − (‖μ‖² + ρ)/2.

A row may also have a private feature, which no other row has. It adds to the diagonal of the
kernel, and leaves the decisions for all other rows as they are.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import bsr_array

from hilbertian.learning.linear import loops
from hilbertian.learning.linear.loops import Features, Floats, Indices, inner
from hilbertian.threads import checkpoint

MAX_PASSES = 2000  # the work after which a fit is given up, in passes over the training rows

_RUNG_TOLERANCE = 0.03  # for a C that is solved only as a start for the next
_SWEEPS_TO_LEAP = 4
_SLACK = 0.3  # a row is set aside if it is held at a bound by this share of the worst violation


@dataclass(frozen=True)
class Rows:
    """Feature vectors as the loops take them, and where they lie about their mean μ."""

    features: Features
    private: Floats  # the square of each row's private feature
    mean: Floats
    spreads: Floats  # ‖x − μ‖² + private
    shifts: Floats  # ⟨x, μ⟩ − ‖μ‖²/2

    @classmethod
    def of(
        cls, dense: Any = None, sparse: bsr_array | None = None, private: Floats | None = None
    ) -> "Rows":
        """Shares the memory of both parts: float32 and, if sparse, in blocks of one row."""
        samples = (dense if sparse is None else sparse).shape[0]
        dense = np.empty((samples, 0), np.float32) if dense is None else dense
        sparse = bsr_array((samples, 0), dtype=np.float32) if sparse is None else sparse
        private = np.zeros(samples) if private is None else private
        columns = sparse.indices.astype(np.uint32)
        columns *= sparse.blocksize[1]
        columns += dense.shape[1]
        x = Features(dense, sparse.data[:, 0], columns, sparse.indptr.astype(np.uint64))
        width = dense.shape[1] + sparse.shape[1]
        mean = loops.combination(x, np.arange(samples), np.full(samples, 1 / samples), width)
        shifts = loops.products(x, mean) - inner(mean, mean) / 2
        spreads = (loops.squared_norms(x) - 2 * shifts).clip(min=0)
        return cls(x, private, mean, spreads + private, shifts)


@dataclass(frozen=True)
class Hyperplane:
    normal: Floats
    coefficients: Floats  # the normal, as a sum of the rows
    intercept: float
    decisions: Floats  # of every row, trained on or not
    converged: bool


def solve_c_path(
    rows: Rows, signs: Floats, weights: Floats, penalties: Sequence[float], tolerance: float
) -> Iterator[Hyperplane]:
    """Solve for each ascending penalty. `weights` are factors on C, and 0 leaves a row out."""
    dual = _Dual(rows, signs, weights)
    for penalty in penalties:
        # From far below or from nothing, α would creep to a large C in steps of about 1/spread.
        start = max(dual.penalty, 0.1 / dual.spread)
        rungs = math.ceil(math.log10(penalty / start) - 1e-9)
        for below in range(rungs - 1, 0, -1):
            dual.solve(penalty / 10**below, max(tolerance, _RUNG_TOLERANCE))
        yield dual.hyperplane(converged=dual.solve(penalty, tolerance))


class _Dual:
    def __init__(self, rows: Rows, signs: Floats, weights: Floats) -> None:
        self.rows, self.signs, self.weights = rows, signs, weights
        self.train = np.flatnonzero(weights)
        self.spread = float(rows.spreads.mean()) or 1.0
        self.random = np.random.default_rng(0)
        self.penalty = 0.0
        self.bounds = np.zeros(len(signs))  # y·C·weight
        self.beta = np.zeros(len(signs))
        self.normal = np.zeros_like(rows.mean)  # Σ β x
        self.multiplier = 0.0
        # As of the last check: every row's decision without the intercept, and by how much each
        # training row's β is held at a bound. Below 0, that is a violation of optimality.
        self.decisions = np.zeros(len(signs))
        self.slacks = np.zeros(len(self.train))

    def solve(self, penalty: float, tolerance: float) -> bool:
        """Whether no decision was left further than `tolerance` from optimality."""
        self._raise_penalty(penalty)
        work, worst, enough = 0.0, 1.0, tolerance
        while work < MAX_PASSES:
            near = self.train[self.slacks <= _SLACK * worst]
            work += 1 + self._refine(near, worst, goal=max(0.5 * enough, 0.1 * worst))
            worst, deviation = self._check()
            # At a small C all decisions are nearly equal, and their differences pick the class.
            enough = tolerance * min(max(deviation, 1e-3), 1)
            if worst <= enough:
                return True
        return False

    def hyperplane(self, converged: bool) -> Hyperplane:
        """With the intercept of least hinge loss: the middle one if many tie, as in LIBSVM."""
        residuals = (self.signs - self.decisions)[self.train]
        order = np.argsort(residuals, kind="stable")
        # The loss falls until the residuals below b weigh as much as the positive samples.
        passed = np.cumsum(self.weights[self.train][order])
        positive = self.weights[self.signs > 0].sum()
        ends = np.searchsorted(passed, positive + np.array([-1e-9, 1e-9]) * passed[-1])
        intercept = float(residuals[order.take(ends, mode="clip")].mean())
        normal, coefficients = self._centred_normal(), self.beta - self.beta.mean()
        return Hyperplane(normal, coefficients, intercept, self.decisions + intercept, converged)

    def _centred_normal(self) -> Floats:
        return self.normal - self.beta.sum() * self.rows.mean

    def _check(self) -> tuple[float, float]:
        """The worst violation of optimality, and the standard deviation of the decisions.

        It reads the rows in order, which is several times as quick as a sweep of them all.
        """
        rows, train, normal = self.rows, self.train, self._centred_normal()
        self.decisions = loops.products(rows.features, normal) + self.beta * rows.private
        imbalance = self.rho * self.beta.sum()
        decisions = self.decisions[train] + (self.multiplier + imbalance - inner(normal, rows.mean))
        residuals, bounds = self.signs[train] - decisions, self.bounds[train]
        held = self.beta[train] == np.where(residuals * bounds > 0, bounds, 0)
        self.slacks = np.where(held, abs(residuals), -abs(residuals))
        return max(-self.slacks.min(), abs(imbalance)), decisions.std()

    def _raise_penalty(self, penalty: float) -> None:
        """Where any α is at C, all grow with it, so that those stay at the bound."""
        held = (self.beta == self.bounds) & (self.beta != 0)
        self.bounds = penalty * self.weights * self.signs
        if held.any():
            self.beta = np.where(held, self.bounds, self.beta * (penalty / self.penalty))
            self.normal *= penalty / self.penalty
        self.penalty = penalty
        # At a small C every β is tiny, and only a large ρ lets their sum move the intercept.
        self.rho = max(0.1 * self.spread, 0.05 / penalty)
        self.shifts = self.rows.shifts - self.rho / 2
        self.curvatures = self.rows.spreads + self.rho

    def _refine(self, active: Indices, worst: float, goal: float) -> float:
        """Sweep only the rows near the margin. Returns the work, in passes over all rows."""
        # These rows alone may be unable to balance β, and the multiplier would then run away.
        origin, reach = self.multiplier, worst / 2
        earlier = latest = self.beta.copy()
        passes, sweeps = 0.0, 0
        while worst > goal and passes < 30 and abs(self.multiplier - origin) < reach:
            passes, sweeps = passes + max(len(active) / len(self.train), 0.02), sweeps + 1
            active, worst = self._sweep(active, worst)
            if sweeps % _SWEEPS_TO_LEAP == 0:
                before = self.beta.copy()
                self._leap(active, earlier)
                earlier, latest = latest, before
        return passes

    def _sweep(self, active: Indices, last_worst: float) -> tuple[Indices, float]:
        checkpoint()
        active, worst = loops.sweep(
            self.rows.features,
            self.random.permutation(active),
            self.signs,
            self.bounds,
            self.curvatures,
            self.shifts,
            self.rows.private,
            self.beta,
            self.normal,
            self.multiplier - inner(self.beta, self.shifts),
            self.beta.sum(),
            _SLACK * last_worst,
        )
        imbalance = self.rho * self.beta.sum()
        self.multiplier += imbalance
        return active, max(worst, abs(imbalance))

    def _leap(self, active: Indices, earlier: Floats) -> None:
        """Carry on along the free β's way since `earlier`, as far as the objective falls.

        Overlapping classes make long, flat valleys, which single coordinates cross in tiny steps.
        """
        free = active[(self.beta[active] != 0) & (self.beta[active] != self.bounds[active])]
        beta, bounds = self.beta[free], self.bounds[free]
        way = beta - earlier[free]
        slope, curvature, _ = self._along(free, way)
        if slope <= 0.05 * curvature:
            return
        length = slope / max(curvature, 1e-6 * slope)
        for _ in range(4):
            moved = np.clip(beta + length * way, np.minimum(bounds, 0), np.maximum(bounds, 0))
            slope, curvature, change = self._along(free, moved - beta)
            if slope > curvature / 2:
                self.beta[free] = moved
                self.normal += change
                return
            length /= 4

    def _along(self, free: Indices, step: Floats) -> tuple[float, float, Floats]:
        """The objective falls by slope − curvature/2 with this step, and the normal changes."""
        change = loops.combination(self.rows.features, free, step, len(self.normal))
        total, shifted = step.sum(), inner(step, self.shifts[free])
        offset = self.multiplier - inner(self.beta, self.shifts)
        decided = inner(change, self.normal) - self.beta.sum() * shifted + offset * total
        private = step * self.rows.private[free]
        slope = inner(step, self.signs[free]) - decided - inner(private, self.beta[free])
        curvature = inner(change, change) + inner(private, step) - 2 * total * shifted
        return slope, max(curvature, 0.0), change
