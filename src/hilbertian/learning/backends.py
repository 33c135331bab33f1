"""A common interface to the solvers: SVM and ridge, each exact or approximate."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pkgutil import resolve_name
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.encoders.proportions import Proportions
from hilbertian.learning import ridge
from hilbertian.learning.additive.features import Features
from hilbertian.learning.additive.machine import AdditiveMachine, typical
from hilbertian.learning.distance import Distance
from hilbertian.learning.kernel_machine import KernelMachine, kernel_values
from hilbertian.learning.predictor import Machine, Member
from hilbertian.learning.settings import Learner
from hilbertian.learning.training import HeldOut, Indices, Split, Training
from hilbertian.pairwise.strips import one_blas_thread, place
from hilbertian.progress import counted
from hilbertian.threads import Pool, result

Gammas = Sequence[float | None]

_SPOOL_BYTES = 2**21


@dataclass(frozen=True)
class Gram:
    """d² among the training samples."""

    squared: NDArray[np.float32]
    largest: float  # before rounding

    @classmethod
    def of(cls, strips: Iterable[tuple[int, NDArray[np.float64]]], samples: int) -> "Gram":
        squared, largest = np.empty((samples, samples), np.float32), 0.0
        for start, strip in strips:
            place(squared, start, strip, mirror=True)
            largest = max(largest, float(strip.max()))
        return cls(squared, largest)


@dataclass(frozen=True)
class Problem:
    """What every backend is given."""

    learner: Learner
    distance: Distance
    training: Training
    gaussian: bool
    threads: int = 1

    @cached_property
    def measures(self) -> csr_array:
        return self.distance.measures(self.training.views)

    def units(self, largest: float, mean: float) -> tuple[float, float]:
        """The factor on d², and the σ of λ = lambda_factor/σ, from the training samples' d².

        They let one grid suit every distance. The paper's five metrics stay as they are, and their
        structural forms are stretched to the same range. Any other distance is scaled to 1.
        """
        metric = self.distance.metric
        if self.learner.unit == "mean":
            return (1 / mean if mean > 0 else 1.0), 1.0
        if metric.greatest is None or not isinstance(self.distance.encoders[-1], Proportions):
            greatest, sigma = 1.0, 0.5
        elif self.distance.similarity is not None:
            greatest, sigma = metric.greatest, metric.sigma
        else:
            return 1.0, metric.sigma
        return (greatest / largest if largest > 0 else 1.0), sigma


class Backend(ABC):
    """A solver for one problem, with the kernel −scale·d², or exp(−gamma·scale·d²)."""

    def __init__(self, problem: Problem, largest: float, mean: float) -> None:
        self.problem, self.training = problem, problem.training
        self.scale, self.sigma = problem.units(largest, mean)

    @abstractmethod
    def cross_validate(
        self, splits: Sequence[Split], penalties: Sequence[float], gammas: Gammas
    ) -> Iterator[HeldOut]:
        """The held-out decisions at all (ascending) penalties, for one gamma after another."""

    @abstractmethod
    def fit(self, penalty: float, gamma: float | None) -> Member:
        """Train on all the samples."""

    def _member(self, machine: Machine) -> Member:
        support = None if machine.support is None else self.problem.measures[machine.support]
        return Member(self.problem.distance, machine, support)


class Exact(Backend):
    def __init__(self, problem: Problem, gram: Gram | None = None) -> None:
        if gram is None:
            strips = problem.distance.strips(problem.measures, problem.threads)
            gram = Gram.of(strips, len(problem.training.y))
        needed = problem.learner.unit == "mean"
        mean = float(gram.squared.mean(dtype=np.float64)) if needed else np.nan
        super().__init__(problem, gram.largest, mean)
        self._input = self._squared = gram.squared


class Ridge(Backend):
    """Of two classes it fits one: the other's decisions are the same, negated."""

    @cached_property
    def _targets(self) -> NDArray[np.float64]:
        targets = self.training.task.targets()
        return targets[:, 1:] if targets.shape[1] == 2 else targets

    def _outputs(self, fitted: NDArray[np.float64]) -> NDArray[np.float64]:
        return fitted * [-1, 1] if len(self.training.task.outputs) == 2 else fitted


class ExactRidge(Ridge, Exact):
    def cross_validate(
        self, splits: Sequence[Split], penalties: Sequence[float], gammas: Gammas
    ) -> Iterator[HeldOut]:
        def validate(gamma: float | None, split: Split) -> NDArray[np.float64]:
            support, path = self._path(split[0], penalties, gamma)
            across = self._kernel(split[1], support, gamma).astype(np.float64)
            return np.array([across @ beta + intercepts for beta, intercepts in path])

        for gamma in gammas:
            with one_blas_thread(), Pool(self.problem.threads) as pool:
                parts = list(pool.map(partial(validate, gamma), splits))
            yield HeldOut(self._outputs(np.concatenate(parts, axis=1)), 0)

    def fit(self, penalty: float, gamma: float | None) -> Member:
        with one_blas_thread(), Pool(1) as pool:
            everyone = np.arange(len(self._squared))
            support, (solution,) = result(pool.submit(self._path, everyone, [penalty], gamma))
        beta, intercepts = map(self._outputs, solution)
        return self._member(KernelMachine(support, beta.T.copy(), intercepts, gamma, self.scale, 0))

    def _path(self, train: Indices, penalties: Sequence[float], gamma: float | None) -> Any:
        weights = self.training.penalty_factors(train)
        support = np.flatnonzero(weights)
        kernel = self._kernel(support, support, gamma)
        return support, ridge.dual_path(kernel, self._targets[support], weights[support], penalties)

    def _kernel(self, rows: Indices, columns: Indices, gamma: float | None) -> NDArray[np.float32]:
        return kernel_values(self._squared[rows].take(columns, axis=1), gamma, self.scale)


class Approximate(Backend):
    """On the metric's feature map or on Nyström's, in memory that is linear in the samples."""

    def __init__(self, problem: Problem) -> None:
        from hilbertian.learning.linear.embedding import embed

        distance = problem.distance
        self._input = self._embedding = embed(
            problem.measures,
            distance.metric,
            distance.similarity,
            gaussian=problem.gaussian,
            dense=problem.learner.name == "ridge",
            threads=problem.threads,
        )
        super().__init__(problem, self._embedding.largest, self._embedding.mean)


class SVM(Backend):
    """Its two solvers take the same arguments, after d² or an embedding."""

    _input: Any
    _solvers: tuple[str, str]  # for a path and for a fit; they load numba, so only on first use

    def cross_validate(
        self, splits: Sequence[Split], penalties: Sequence[float], gammas: Gammas
    ) -> Iterator[HeldOut]:
        return self._solve(0, splits, penalties, gammas)

    def fit(self, penalty: float, gamma: float | None) -> Member:
        return self._member(self._solve(1, penalty, gamma))

    def _solve(self, which: int, *arguments: Any) -> Any:
        solver, training = resolve_name(f"{__package__}.{self._solvers[which]}"), self.training
        weights = {"class_weight": training.class_weight, "sample_weight": training.sample_weight}
        sizes = {"classes": len(training.task.classes), "threads": self.problem.threads}
        return solver(self._input, training.y, *arguments, scale=self.scale, **sizes, **weights)


class ExactSVM(SVM, Exact):
    _solvers = "svm.path:held_out_decisions", "svm.machine:fit_machine"


class ApproximateSVM(SVM, Approximate):
    _solvers = "linear.solver:held_out_decisions", "linear.solver:fit_approximate"


class ApproximateRidge(Approximate):
    def cross_validate(
        self, splits: Sequence[Split], penalties: Sequence[float], gammas: Gammas
    ) -> Iterator[HeldOut]:
        targets = self.training.task.targets()
        for gamma in gammas:
            features, parts = self._projection(gamma).features, []
            with one_blas_thread():
                for train, held_out in splits:
                    weights = self.training.penalty_factors(train)
                    path = ridge.primal_path(features, targets, weights, penalties)
                    parts.append([features[held_out] @ normals + b for normals, b in path])
            yield HeldOut(np.concatenate(parts, axis=1), 0)

    def fit(self, penalty: float, gamma: float | None) -> Member:
        projection, targets = self._projection(gamma), self.training.task.targets()
        weights = self.training.penalty_factors(np.arange(len(targets)))
        with one_blas_thread():
            (solution,) = ridge.primal_path(projection.features, targets, weights, [penalty])
        beta, intercepts = projection.on_landmarks(*solution)
        support = self._embedding.landmarks
        return self._member(KernelMachine(support, beta, intercepts, gamma, self.scale, 0))

    def _projection(self, gamma: float | None) -> Any:
        return self._embedding.project(gamma, self.scale, self.problem.threads)


class AdditiveRidge(Ridge):
    def __init__(self, problem: Problem) -> None:
        self._features = features = Features.of(problem.distance, problem.measures)
        self._cells = cells = features.cells(problem.measures)
        del vars(problem)["measures"]  # which are as large again
        centre, norms = features.normals(cells.mean(axis=0)[:, None]), features.squared_norms(cells)
        mean = 2 * max(norms.mean() - (centre**2).sum(), 0)
        super().__init__(problem, largest=2 * mean, mean=mean * (mean > 1e-12 * norms.mean()))

    def cross_validate(
        self, splits: Sequence[Split], penalties: Sequence[float], gammas: Gammas
    ) -> Iterator[HeldOut]:
        parts = []
        for train, held_out in counted(splits, "folds"):
            path, cells = self._path(train, penalties), self._cells[held_out]
            parts.append([cells @ curves + intercepts for curves, intercepts in path])
        yield HeldOut(np.concatenate(parts, axis=1), 0)

    def fit(self, penalty: float, gamma: float | None) -> Member:
        ((curves, intercepts),) = self._path(np.arange(len(self.training.y)), [penalty])
        usual = typical(self._features, self._cells)
        return self._member(AdditiveMachine(self._features, curves, intercepts, usual))

    def _path(self, train: Indices, penalties: Sequence[float]) -> list[tuple[Any, Any]]:
        from hilbertian.learning.additive.ridge import ridge_path  # which loads numba

        weights, threads = self.training.penalty_factors(train), self.problem.threads
        ridges = 1 / (2 * self.scale * np.array(penalties))  # as the kernel −scale·d² has them
        with one_blas_thread():
            path = ridge_path(self._features, self._cells, self._targets, weights, ridges, threads)
            return [(self._outputs(curves), self._outputs(b)) for curves, b in path]


class Refitted(Backend):
    """For a distance that learns from labels: each split gets its own, from its training part."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, largest=1.0, mean=1.0)  # `fit` sets the scale

    def cross_validate(
        self, splits: Sequence[Split], penalties: Sequence[float], gammas: Gammas
    ) -> Iterator[HeldOut]:
        # Splits come first here, so each λ's decisions wait in a file of their own.
        with ExitStack() as stack:
            files = [stack.enter_context(SpooledTemporaryFile(_SPOOL_BYTES)) for _ in gammas]
            for split in counted(splits, "folds"):
                backend = _fitted(self.problem, self.training[split[0]])
                paths = backend.cross_validate([split], penalties, gammas)
                for file, path in zip(files, paths, strict=True):
                    pickle.dump(path, file)
                del backend  # before the next one's matrix is made
            for file in files:
                file.seek(0)
                parts = [pickle.load(file) for _ in splits]
                decisions = np.concatenate([part.decisions for part in parts], axis=1)
                yield HeldOut(decisions, sum(part.unconverged for part in parts))

    def fit(self, penalty: float, gamma: float | None) -> Member:
        backend = _fitted(self.problem, self.training)
        self.scale = backend.scale
        return backend.fit(penalty, gamma)


_BACKENDS: dict[tuple[str, str], Any] = {
    ("svm", "exact"): ExactSVM,
    ("svm", "features"): ApproximateSVM,
    ("svm", "additive"): ApproximateSVM,  # whose feature map is exact for hellinger
    ("ridge", "additive"): AdditiveRidge,
    ("ridge", "exact"): ExactRidge,
    ("ridge", "features"): ApproximateRidge,
}


def make_backend(problem: Problem, gram: Gram | None = None) -> Backend:
    """`gram` spares an exact solver the distances, where they learn nothing and are known."""
    if gram:
        return _BACKENDS[problem.learner.name, "exact"](problem, gram)
    return Refitted(problem) if problem.distance.uses_labels else _fitted(problem, problem.training)


def _fitted(problem: Problem, part: Training) -> Backend:
    kind = _BACKENDS[problem.learner.name, problem.learner.solver]
    return kind(replace(problem, distance=problem.distance.fit(part)))
